"""Models that need no training. Their score is traded as it is, and only their probabilities are calibrated."""

from collections.abc import Mapping
from functools import partial
from typing import Self

import numpy as np
from scipy import special

from newsalpha.errors import InputError
from newsalpha.models.base import FitData, TextModel
from newsalpha.models.corpus import Corpus
from newsalpha.models.kind import explaining_missing_library
from newsalpha.models.kinds.llm import ANSWERS, SERVER_CALLS, LlmParameters
from newsalpha.models.kinds.pretrained import ClassifierParameters
from newsalpha.models.language.prompts import write_prompt
from newsalpha.models.language.question import Budget, Question
from newsalpha.models.parameters import FrozenParameters
from newsalpha.models.pretrained import PretrainedSource, pretrained_sources
from newsalpha.models.reading import Reading

_USUAL_LABELS = {"positive": 1.0, "negative": -1.0, "neutral": 0.0}


class Untrained(FrozenParameters, TextModel):
    """A subclass supplies `pin`, `_reading` and `_score_of`."""

    revision_: str | None = None

    def pin(self) -> Self:
        """Fix the revision of the model, so that later texts are scored by the same one. That is all of a fit."""
        raise NotImplementedError

    def raw_scores(self, corpus: Corpus) -> np.ndarray:
        """Return each document's score, which is NaN where the model failed to answer."""
        batches = [self._score_of(values.astype(float)) for values in self._reading().values(corpus)]
        return np.concatenate([np.empty(0), *batches])

    def readings(self) -> list[Reading]:
        return [self._reading()]

    def forecasts(self) -> bool:
        return self.has_learnt_

    def _reading(self) -> Reading:
        raise NotImplementedError

    def _score_of(self, values: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _fit(self, data: FitData) -> None:
        self.pin()

    def _scores(self, corpus: Corpus) -> np.ndarray:
        return self.raw_scores(corpus)

    def _scores_and_forecast(self, corpus: Corpus) -> tuple[np.ndarray, np.ndarray]:
        scores = self.raw_scores(corpus)
        return scores, scores


class Pretrained(ClassifierParameters, Untrained):
    """Score a text by a Hugging Face text classifier: the sum over its labels of probability × value.

    Parameters
    ----------
    encoder : str or Path, default="ProsusAI/finbert"
        A name on huggingface.co, or a folder. It must have safetensors weights.
    labels : dict, optional
        A value for each label that counts. Labels named positive, negative and neutral need none.
    max_tokens : int, default=512
        A longer text is cut off.
    revision : str, optional
        A branch, tag or commit on the hub. The fitted model keeps to the commit that it found, in `revision_`.
    precision : "auto" or "float32", default="auto"
        "auto" is bfloat16 on hardware that has it.
    device : str, default="auto"
        "cpu", "cuda", "cuda:N" or "mps". "auto" takes a CUDA GPU if there is one.
    masked, twin : bool
        In a study, whether the company's name is hidden, and whether test rows are also scored the other way.
    knowledge_cutoff : date, optional
        The last day that the classifier can know of.
    seed, class_weight, calibrate
        As for every `TextModel`.

    Examples
    --------
    The classifier is fetched by `fit`. Unless its age is stated, it may know anything up to today:

    >>> Pretrained().pretrained_on()
    [PretrainedSource(name='ProsusAI/finbert', knowledge_cutoff=None)]
    """

    def pretrained_on(self) -> list[PretrainedSource]:
        return pretrained_sources(self.encoder, self.knowledge_cutoff)

    def pin(self) -> Self:
        with explaining_missing_library(needed_by="Pretrained"):
            from newsalpha.models.language.weights import Weights

        weights = Weights.current(self.encoder, self.revision)
        config = weights.config()
        names = [str(name) for _, name in sorted((config.id2label or {}).items())]
        self.revision_ = weights.revision
        self.label_values_ = _label_values(names, self.labels)
        self.problem_type_: str | None = config.problem_type
        return self

    def _reading(self) -> Reading:
        with explaining_missing_library(needed_by="Pretrained"):
            from newsalpha.models.language.encoders import Logits
            from newsalpha.models.language.weights import Weights

        weights = Weights.pinned(self.encoder, self.revision, self.revision_)
        question = Logits(weights, self.max_tokens, self.precision, self.device)
        return Reading(question=question, is_masked=self.masked, has_twin=self.twin, reads_training_rows=False)

    def _score_of(self, values: np.ndarray) -> np.ndarray:
        """Turn logits into probabilities by the rule of transformers' pipeline, and weigh those."""
        if self.problem_type_ == "regression":
            by_label = values
        elif self.problem_type_ == "multi_label_classification" or values.shape[1] == 1:
            by_label = special.expit(values)
        else:
            by_label = special.softmax(values, axis=1)
        return (by_label * self.label_values_).sum(axis=1)


def _label_values(names: list[str], given: Mapping[str, float] | None) -> np.ndarray:
    """Return the value of each of a classifier's labels. Case makes no difference."""
    own = [name.lower() for name in names]
    if given is None:
        if not {"positive", "negative"} <= set(own) <= _USUAL_LABELS.keys():
            raise InputError(
                f"labels: the classifier's are {', '.join(names)}. Say what each is worth, as in "
                f"`labels: {{{names[0]}: -1, {names[-1]}: 1}}`."
            )
        given = _USUAL_LABELS
    elif unknown := [label for label in given if label.lower() not in own]:
        raise InputError(f"labels: the classifier has no '{unknown[0]}'. Choose from: {', '.join(names)}.")
    by_label = {label.lower(): value for label, value in given.items()}
    values = np.array([by_label.get(name, 0.0) for name in own], float)
    if not values.any():
        raise InputError("labels: give at least one a value other than 0.")
    return values


class Llm(LlmParameters, Untrained):
    """Score a text by a language model's reply to a prompt: the mean of the answers' values, by their probabilities.

    A text that the model fails to answer has a score of NaN.

    Parameters
    ----------
    model : str or Path, default="Qwen/Qwen2.5-1.5B-Instruct"
        A name on huggingface.co or a folder, with safetensors weights. With `server`, what the server calls it.
    prompt : str
        The question, in which `{company}` and `{text}` are filled in.
    answers : dict, default={"positive": 1, "negative": -1, "neutral": 0}
        The words that the reply may begin with, and the value of each.
    max_characters : int, default=2000
        A longer text is cut off.
    server : str, optional
        The address of an OpenAI-compatible server. Its key is read from the variable NEWSALPHA_LLM_KEY.
    request, concurrency, retries, timeout_seconds
        How the server is called.
    budget_calls, budget_tokens, max_failed_share
        What stops a run.
    revision, precision, device, masked, twin, knowledge_cutoff, seed, class_weight, calibrate
        As in `Pretrained`. For a server, `revision` is any text: change it to have all texts asked again.

    Examples
    --------
    >>> from datetime import date
    >>> Llm(model="mine", knowledge_cutoff=date(2023, 12, 31)).pretrained_on()[0].knowledge_cutoff
    datetime.date(2023, 12, 31)
    """

    def pretrained_on(self) -> list[PretrainedSource]:
        return pretrained_sources(self.model, self.knowledge_cutoff)

    def pin(self) -> Self:
        if self.server is None:
            with explaining_missing_library(needed_by="Llm"):
                from newsalpha.models.language.weights import Weights

            self.revision_ = Weights.current(self.model, self.revision).revision
        return self

    def _reading(self) -> Reading:
        with explaining_missing_library(needed_by="Llm"):
            question = self._local_question() if self.server is None else self._server_question(self.server)
        return Reading(
            question=question,
            is_masked=self.masked,
            has_twin=self.twin,
            reads_training_rows=False,
            write=partial(write_prompt, template=self.prompt, max_characters=self.max_characters),
            max_failed_share=self.max_failed_share,
        )

    def _local_question(self) -> Question:
        from newsalpha.models.language.local_llm import LocalPrompt
        from newsalpha.models.language.weights import Weights

        return LocalPrompt(
            weights=Weights.pinned(self.model, self.revision, self.revision_),
            answers=tuple(self._value_by_answer()),
            precision=self.precision,
            device=self.device,
            limits=Budget(self.budget_calls, self.budget_tokens),
        )

    def _server_question(self, server: str) -> Question:
        from newsalpha.models.language.server import ServerPrompt

        return ServerPrompt(
            server=server,
            model=self.model,
            revision=self.revision,
            answers=tuple(self._value_by_answer()),
            request=self.request or {},
            concurrency=self.concurrency,
            retries=self.retries,
            timeout_seconds=self.timeout_seconds,
            limits=Budget(SERVER_CALLS if self.budget_calls is None else self.budget_calls, self.budget_tokens),
        )

    def _value_by_answer(self) -> dict[str, float]:
        return dict(sorted((answer.lower(), value) for answer, value in (self.answers or ANSWERS).items()))

    def _score_of(self, values: np.ndarray) -> np.ndarray:
        return (values * list(self._value_by_answer().values())).sum(axis=1) / values.sum(axis=1)
