"""The keys that say how stories become cleaned and labelled documents."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from newsalpha.settings.inputs import Source
from newsalpha.settings.types import Amount, Location, Measure, Positive, Section, Words, listed

# The thresholds that a search among labelings tries by default.
_RETURN_THRESHOLDS = tuple(step / 200 for step in range(1, 10))  # 0.5% to 4.5%
_DEVIATION_THRESHOLDS = tuple(step / 4 for step in range(1, 10))  # 0.25 to 2.25

MAX_CUTOFF_MINUTES = 600  # any earlier, and the last session may not have closed


class Documents(Section):
    """Which stories count for a company, and how they are gathered into documents."""

    unit: Literal["session", "story", "first"] = "session"
    """A document is a company's news of one session, one story, or a story's first usable version."""
    cutoff_minutes: Annotated[float, Field(ge=0, le=MAX_CUTOFF_MINUTES)] = 15
    """News counts toward a session if it was known more than this many minutes before the entry."""
    relevance: Literal["name", "tags"] = "name"
    """Whether a story must name the company in its headline or often in its body, or its tags are trusted."""
    min_name_density: Amount = 2
    """The mentions in 100 words that a body must exceed, where the headline does not name the company."""
    max_companies: Positive = 10
    """A story that is tagged with more companies than this is left out."""
    overrides: Source | None = None
    """A table of `name` and `symbol` that settles which company an issuer is."""


class Text(Section):
    """The steps that clean a text. A saved model keeps them."""

    language: Annotated[str, Field(pattern="^[a-z]{2}$")] = "en"
    """The two-letter code of the news to keep, which also chooses the word lists and the stemmer."""
    boilerplate: bool = True
    """Removes datelines, bylines, sign-offs, contact details, links, HTML tags and legal notices."""
    lower_case: bool = True
    """Puts the text in lower case."""
    contractions: bool = True
    """Spells out English contractions, so that "won't" becomes "will not"."""
    letters_only: bool = True
    """Drops digits."""
    one_letter_words: bool = True
    """Drops words of one letter."""
    stop_words: bool = True
    """Drops stop words, apart from those of direction and negation."""
    wire_noise: bool = True
    """Drops words such as "inc" and "reuters", and notices of order imbalances."""
    dedup_window: Annotated[int, Field(ge=0, le=100)] = 5
    """Drops any run of this many words that occurred earlier in the document; 0 keeps them."""
    dedup_by_figures: bool = Field(default=True, exclude_if=lambda is_on: is_on)
    """A run counts as repeated only if its sentence has the same figures."""
    company_names: bool = True
    """Drops the mentions of the document's own company."""
    stem: bool = False
    """Reduces words to their Snowball stems."""
    drop_words: Words = ()
    """Further words to drop."""
    keep_words: Words = ()
    """Words to keep, though a list would drop them."""


class Novelty(Section):
    """How a story is compared with its company's earlier ones. `true` stands for the defaults."""

    stories: Annotated[int, Field(ge=1, le=1000)] = 10
    """How many of the company's earlier stories each one is compared with."""
    min_novelty: Annotated[float, Field(ge=0, le=1)] = 0
    """A story is left out if its novelty, which is one less its largest overlap, is below this."""
    max_staleness: Annotated[float, Field(ge=0, le=1)] = 1
    """A story is left out if its staleness, which is its mean overlap, is above this."""

    @classmethod
    def expand(cls, given: Any) -> Any:
        return {} if given is True else given


class Annotator(Section):
    """A Spark ML pipeline that annotates the documents. A bare name stands for that preset."""

    preset: Literal["sentences", "tokens", "lemmas", "stems"] | None = None
    """A ready-made Spark NLP pipeline."""
    lemmatizer: Location | None = None
    """A saved lemmatizer for the preset `lemmas`, which otherwise downloads the English one."""
    pipeline: Location | None = None
    """In place of `preset`, a saved PipelineModel, or a Pipeline with nothing to fit."""
    reads: Literal["text", "readable"] | None = None
    """Whether it gets the cleaned or the readable text; by default only the presets for words get the cleaned."""
    input_column: str = "text"
    """The column in which the pipeline expects the text."""
    outputs: dict[Literal["tokens", "sentences", "entities", "embedding"], str] = {}
    """The pipeline's column for each of `tokens`, `sentences`, `entities` and `embedding` that it gives."""
    jar: Location | None = None
    """Spark NLP's jar, which otherwise comes from Maven Central."""

    @classmethod
    def expand(cls, given: Any) -> Any:
        return {"preset": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _one_pipeline(self) -> Self:
        if (self.preset is None) == (self.pipeline is None):
            raise ValueError("give either `preset` or `pipeline`")
        if bool(self.pipeline) != bool(self.outputs):
            raise ValueError("a `pipeline`, and only a pipeline, needs `outputs`, such as {tokens: ITS_COLUMN}")
        return self


class Labels(Section):
    """Which return a document is judged by, and how large a move makes it `up` or `down`."""

    baseline: Measure = "market"
    """The measure of abnormal return."""
    window: Literal["daily", "event", "forward"] = "daily"
    """Whether the return starts with the document's session, at the last close before the news, or at the entry."""
    horizon: Annotated[int, Field(ge=1, le=1260)] = 1
    """The sessions that the return reaches ahead, over which the verdict also tests the score."""
    scale: Literal["volatility"] | None = None
    """Divides the return by the stock's volatility in the 60 sessions before."""
    threshold: Amount = 0.01
    """A return beyond this is labelled `up` or `down`; with `scale`, the default is 0.5."""
    thresholds: Annotated[tuple[Amount, ...], BeforeValidator(listed)] = _RETURN_THRESHOLDS
    """The thresholds that are reported and that `labelings` tries; with `scale`, by default 0.25 to 2.25."""

    @model_validator(mode="before")
    @classmethod
    def _scaled_thresholds_are_in_deviations(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("scale"):
            return {"threshold": 0.5, "thresholds": _DEVIATION_THRESHOLDS} | given
        return given

    @model_validator(mode="after")
    def _threshold_is_no_percentage(self) -> Self:
        largest = max((self.threshold, *self.thresholds))
        if not self.scale and largest >= 1:
            raise ValueError("a threshold is a return: write 0.01 for 1%")
        return self
