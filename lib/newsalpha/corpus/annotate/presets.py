"""The Spark NLP presets, as plain data, so that they can be checked against its Python classes without its jar."""

from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple

from newsalpha.errors import InputError
from newsalpha.settings import Annotator

if TYPE_CHECKING:
    from pyspark.ml import Estimator, Transformer

RESULT = "result"  # the column that a preset ends in, a list of strings


class Step(NamedTuple):
    kind: str  # a class of sparknlp.base or sparknlp.annotator
    parameters: dict[str, str | bool | list[str]]  # each is set by its setter: inputCols by setInputCols


def steps_of(preset: str) -> list[Step]:
    """List the steps from the column `text` to RESULT. The last but one writes a column named as the preset."""
    steps = [
        Step("DocumentAssembler", {"inputCol": "text", "outputCol": "document", "cleanupMode": "shrink"}),
        Step("SentenceDetector", {"inputCols": ["document"], "outputCol": "sentences"}),
    ]
    if preset != "sentences":
        steps.append(Step("Tokenizer", {"inputCols": ["sentences"], "outputCol": "tokens"}))
    if preset == "lemmas":
        steps.append(Step("LemmatizerModel", {"inputCols": ["tokens"], "outputCol": "lemmas"}))
    if preset == "stems":
        steps.append(Step("Stemmer", {"inputCols": ["tokens"], "outputCol": "stems"}))
    steps.append(Step("Finisher", {"inputCols": [preset], "outputCols": [RESULT], "outputAsArray": True}))
    return steps


def build(settings: Annotator) -> "list[Estimator | Transformer]":
    """Make the stages of the study's preset, in the running Spark."""
    assert settings.preset
    sparknlp = _import_spark_nlp()
    stages = []
    for kind, parameters in steps_of(settings.preset):
        stage_class = getattr(sparknlp.base, kind, None) or getattr(sparknlp.annotator, kind)
        if kind != "LemmatizerModel":
            stage = stage_class()
        elif settings.lemmatizer:
            stage = stage_class.load(settings.lemmatizer)
        else:
            stage = stage_class.pretrained()
        for name, value in parameters.items():
            setter = getattr(stage, f"set{name[0].upper()}{name[1:]}")
            setter(value)
        stages.append(stage)
    return stages


def require_jar() -> None:
    """Refuse a running Spark that lacks Spark NLP's jar, which shows when the simplest of its stages is made."""
    from pyspark.sql import is_remote

    if is_remote():
        raise InputError("annotator: Spark NLP does not run through Spark Connect. Use `newsalpha submit`.")
    sparknlp = _import_spark_nlp()
    try:
        sparknlp.DocumentAssembler()
    except TypeError as error:
        # py4j takes a class that it cannot find for a package, and a package cannot be called.
        if "JavaPackage" in str(error):
            raise missing_jar() from None
        raise


def missing_jar() -> InputError:
    return InputError(
        f"annotator: Spark NLP's jar ({maven_coordinate()}) is not in Spark. If Maven Central cannot be reached, "
        "download the assembly jar for Scala 2.13 and name it as annotator.jar. With spark-submit, add it with "
        "--packages or --jars. It must be there when Spark starts."
    )


def maven_coordinate() -> str:
    """Name the jar that fits the installed Spark NLP and Spark."""
    import pyspark

    sparknlp = _import_spark_nlp()
    return str(sparknlp.resolve_spark_nlp_coordinate(pyspark.__version__, sparknlp.__version__))


def _import_spark_nlp() -> ModuleType:
    try:
        import sparknlp
    except ImportError:
        raise InputError(
            "annotator: this needs Spark NLP. Install it with: pip install '.[nlp]' in newsalpha's folder."
        ) from None
    return sparknlp
