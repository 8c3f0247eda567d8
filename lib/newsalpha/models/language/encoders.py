"""Questions to an encoder: a classifier's logits, or a text's embedding."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
import transformers
from tokenizers import Tokenizer

from newsalpha.errors import InputError
from newsalpha.models.language.question import TRIAL_TEXT, Question, Replies, answered
from newsalpha.models.language.weights import Weights, dtype_for, in_full_precision
from newsalpha.models.pytorch.devices import device_for_predicting, device_of
from newsalpha.models.pytorch.encoders import Tokens, only_first_token_at_the_end, truncating_tokenizer
from newsalpha.storage.parts import digest_of


class _Loaded(NamedTuple):
    model: transformers.PreTrainedModel
    tokenizer: Tokenizer


@dataclass(frozen=True)
class _EncoderQuestion(Question):
    weights: Weights
    max_tokens: int
    precision: str
    device: str

    @property
    def model_name(self) -> str:
        return self.weights.name

    @property
    def digest(self) -> str:
        return digest_of(type(self).__name__, self.weights.revision, self.max_tokens, self.precision)

    def try_out(self) -> str:
        self.ask([TRIAL_TEXT])
        return self.weights.describe(_loaded(self).model)

    def ask(self, texts: Sequence[str]) -> Replies:
        model, tokenizer = _loaded(self)
        # Some tokenizers add no tokens of their own, and a model cannot read none.
        tokens = Tokens.of((text or " " for text in texts), tokenizer, model.config)
        order = []
        pieces = []
        with torch.inference_mode():
            for rows, inputs in tokens.pieces(np.arange(len(texts)), device_of(model)):
                order.append(rows)
                pieces.append(self._values(model, inputs))
        values = torch.cat(pieces).cpu().numpy()[np.argsort(np.concatenate(order))]
        return answered(texts, values, tokens=len(tokens.ids))

    def _model(self, dtype: torch.dtype) -> transformers.PreTrainedModel:
        raise NotImplementedError

    def _values(self, model: transformers.PreTrainedModel, inputs: dict[str, torch.Tensor]) -> torch.Tensor:
        raise NotImplementedError


class Logits(_EncoderQuestion):
    """A text classifier's logit for each of its labels."""

    def _model(self, dtype: torch.dtype) -> transformers.PreTrainedModel:
        model = self.weights.model(transformers.AutoModelForSequenceClassification, dtype)
        for part in model.children():
            if part is not model.base_model:
                in_full_precision(part)
        only_first_token_at_the_end(model)
        return model

    def _values(self, model: transformers.PreTrainedModel, inputs: dict[str, torch.Tensor]) -> torch.Tensor:
        return model(**inputs).logits


class Embedding(_EncoderQuestion):
    """The mean of an encoder's last layer."""

    def _model(self, dtype: torch.dtype) -> transformers.PreTrainedModel:
        return self.weights.model(transformers.AutoModel, dtype, must_be_whole=False)  # its pooler is not used

    def _values(self, model: transformers.PreTrainedModel, inputs: dict[str, torch.Tensor]) -> torch.Tensor:
        mask = inputs["attention_mask"][..., None]
        last_layer = model(**inputs).last_hidden_state.float()
        return (last_layer * mask).sum(1) / mask.sum(1)


@lru_cache(maxsize=2)
def _loaded(question: _EncoderQuestion) -> _Loaded:
    device = device_for_predicting(question.device)
    model = question._model(dtype_for(question.precision, device))
    torch.nn.Module.to(model, device)
    wrapper = question.weights.tokenizer()
    if any(wrapper.backend_tokenizer.encode("text").type_ids):
        raise InputError(f"'{question.model_name}' marks its tokens with types, as XLNet does, which is not supported.")
    if model.config.pad_token_id is None:  # a decoder finds each text's last token by the padding after it
        model.config.pad_token_id = wrapper.pad_token_id or wrapper.eos_token_id or 0
    tokenizer = truncating_tokenizer(wrapper, model.config, question.max_tokens)
    tokenizer.encode_special_tokens = True  # so that "[SEP]" in a story is text
    return _Loaded(model, tokenizer)
