"""A prompt put to a Hugging Face language model on this machine, and answered by its next token's probabilities."""

import copy
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import torch
import transformers

from newsalpha.errors import InputError
from newsalpha.models.language import prompts
from newsalpha.models.language.question import TRIAL_TEXT, Budget, Question, Replies, answered
from newsalpha.models.language.weights import Weights, dtype_for, in_full_precision
from newsalpha.models.pytorch.devices import device_for_predicting
from newsalpha.storage.parts import digest_of

_TOKENS_AT_ONCE = 8192


@dataclass(frozen=True, kw_only=True)
class LocalPrompt(Question):
    """The probability of each of `answers` as the first word of the reply. Nothing is generated."""

    weights: Weights
    answers: tuple[str, ...]
    precision: str
    device: str
    limits: Budget

    @property
    def model_name(self) -> str:
        return self.weights.name

    @property
    def digest(self) -> str:
        return digest_of("LocalPrompt", self.weights.revision, prompts.PREAMBLE, self.answers, self.precision)

    @property
    def budget(self) -> Budget:
        return self.limits

    def expected_tokens(self, text: str) -> int:
        return super().expected_tokens(prompts.PREAMBLE + text)

    def try_out(self) -> str:
        self.ask([TRIAL_TEXT, f"{TRIAL_TEXT}!"])
        return self.weights.describe(self.load().model)

    def load(self) -> "_Speaker":
        """Load the model, unless this process has done so lately."""
        return _speaker(self.weights, self.answers, self.precision, self.device)

    def ask(self, texts: Sequence[str]) -> Replies:
        speaker = self.load()
        ids = speaker.encode(texts)
        values = np.full((len(texts), len(self.answers)), np.nan, np.float32)
        fitting = np.flatnonzero([len(one) <= speaker.most_tokens for one in ids])
        if len(fitting):
            values[fitting] = speaker.probabilities([ids[place] for place in fitting])
        values[values.sum(axis=1) < prompts.LEAST_PROBABILITY] = np.nan
        replies = answered(texts, values, tokens=sum(map(len, ids)))
        are_too_long = (len(one) > speaker.most_tokens for one in ids)
        causes = [
            "too long" if is_long else cause for is_long, cause in zip(are_too_long, replies.failures, strict=True)
        ]
        return replies._replace(failures=causes)


class _Speaker:
    """A loaded language model: a decoder such as Llama, or an encoder and decoder such as Flan-T5."""

    def __init__(self, weights: Weights, answers: tuple[str, ...], precision: str, device: str) -> None:
        config = weights.config()
        auto_class = (
            transformers.AutoModelForSeq2SeqLM if config.is_encoder_decoder else transformers.AutoModelForCausalLM
        )
        self._device = device_for_predicting(device)
        self.model = weights.model(auto_class, dtype_for(precision, self._device))
        head = copy.deepcopy(self.model.get_output_embeddings())  # which may share the embeddings' weights
        in_full_precision(head)
        self.model.set_output_embeddings(head)
        torch.nn.Module.to(self.model, self._device)
        self._tokenizer = weights.tokenizer()
        self._tokens_by_answer = _first_tokens(self._tokenizer, answers)
        self.most_tokens: float = getattr(config, "max_position_embeddings", np.inf)

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        chats = [prompts.messages(text) for text in texts]
        if not self._tokenizer.chat_template:
            return self._tokenizer([f"{chat[0]['content']}\nAnswer:" for chat in chats])["input_ids"]
        return self._tokenizer.apply_chat_template(
            chats,
            add_generation_prompt=True,
            enable_thinking=False,
            # Some templates tell the model today's date, which would change the answer from day to day.
            strftime_now=lambda _: "",
            return_dict=False,
        )

    @torch.inference_mode()
    def probabilities(self, ids: list[list[int]]) -> np.ndarray:
        """Return a row for each prompt, and a column for each answer."""
        shared = 0 if self.model.config.is_encoder_decoder else _shared_length(ids)
        # All prompts begin with the same instructions, so the model reads those once.
        cache = self.model(self._tensor([ids[0][:shared]]), use_cache=True).get("cache") if shared else None
        if cache is None:
            shared = 0
        values = np.empty((len(ids), len(self._tokens_by_answer)), np.float32)
        for places in _of_equal_length(ids):
            logits = self._next_logits(self._tensor([ids[place][shared:] for place in places]), cache)
            by_token = logits.softmax(dim=1)
            by_answer = [by_token[:, tokens].sum(dim=1) for tokens in self._tokens_by_answer]
            values[places] = torch.stack(by_answer, dim=1).cpu().numpy()
        return values

    def _next_logits(self, ids: torch.Tensor, cache: Any) -> torch.Tensor:
        config = self.model.config
        if config.is_encoder_decoder:
            starts = torch.full_like(ids[:, :1], config.decoder_start_token_id)
            return self.model(ids, decoder_input_ids=starts, use_cache=False).logits[:, -1].float()
        if cache is not None:
            cache = copy.deepcopy(cache)
            cache.reorder_cache(torch.zeros_like(ids[:, 0]))  # a copy of its only row for each prompt
        return self.model(ids, cache=cache, logits_to_keep=1).logits[:, -1].float()

    def _tensor(self, ids: list[list[int]]) -> torch.Tensor:
        return torch.tensor(ids, device=self._device)


_speaker = lru_cache(maxsize=1)(_Speaker)


def _first_tokens(tokenizer: Any, answers: tuple[str, ...]) -> list[list[int]]:
    """List the tokens with which each answer can begin, in any usual case and with or without a space before it."""
    by_answer = []
    for number, answer in enumerate(answers):
        spellings = [space + word for space in ("", " ") for word in (answer, answer.capitalize(), answer.upper())]
        firsts = {ids[0] for ids in tokenizer(spellings, add_special_tokens=False)["input_ids"]}
        telling = [token for token in firsts if prompts.answer_begun_by(tokenizer.decode(token), answers) == number]
        if not telling:
            raise InputError(f"answers: the model has no token that tells '{answer}' apart. Choose a commoner word.")
        by_answer.append(sorted(telling))
    return by_answer


def _shared_length(ids: list[list[int]]) -> int:
    """Count the tokens that all prompts begin with, but leave each at least one of its own."""
    return min(len(os.path.commonprefix(ids)), min(map(len, ids)) - 1)


def _of_equal_length(ids: list[list[int]]) -> Iterator[list[int]]:
    """Yield batches that need no padding."""
    by_length = defaultdict(list)
    for place, one in enumerate(ids):
        by_length[len(one)].append(place)
    for length, places in by_length.items():
        at_once = max(_TOKENS_AT_ONCE // length, 1)
        for start in range(0, len(places), at_once):
            yield places[start : start + at_once]
