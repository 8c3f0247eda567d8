"""Hugging Face encoders and their tokens. Only safetensors weights are loaded, and never a model's own code."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from itertools import islice
from typing import Any, cast

import numpy as np
import torch
import transformers
from tokenizers import Tokenizer

from newsalpha.errors import InputError
from newsalpha.models.spool import Spool

_LAID_OUT_AS_BERT = ("bert", "electra", "roberta", "xlm-roberta")
_TEXTS_AT_ONCE = 1000
_MAX_PIECE_TOKENS = 4096
_MAX_PIECE_PADDING = 256  # tokens; about what another pass through the encoder costs


def load_encoder(
    name: str, max_tokens: int, classes: int | None = None
) -> tuple[transformers.PreTrainedModel, Tokenizer]:
    """Load an encoder and its tokenizer from a folder or the hub. With `classes`, it gets a new classifying layer."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        model = _load_weights(name, classes)
        wrapper = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"encoder: cannot load '{name}', as a folder or from Hugging Face: {cause}") from None
    return model, truncating_tokenizer(wrapper, model.config, max_tokens)


def truncating_tokenizer(wrapper: Any, config: transformers.PreTrainedConfig, max_tokens: int) -> Tokenizer:
    """Take the fast tokenizer out of transformers' wrapper, and let it cut texts to what the encoder can read."""
    positions = getattr(config, "max_position_embeddings", max_tokens)
    tokenizer = Tokenizer.from_str(wrapper.backend_tokenizer.to_str())
    markers = tokenizer.num_special_tokens_to_add(is_pair=False)
    if max_tokens <= markers:
        raise InputError(f"max_tokens: {max_tokens} leaves no room for text beside the encoder's {markers} own tokens.")
    tokenizer.no_padding()
    tokenizer.enable_truncation(min(max_tokens, wrapper.model_max_length, positions))
    return tokenizer


def _load_weights(name: str, classes: int | None) -> transformers.PreTrainedModel:
    if classes is None:
        return transformers.AutoModel.from_pretrained(
            name, use_safetensors=True, trust_remote_code=False, dtype=torch.float32
        )
    return transformers.AutoModelForSequenceClassification.from_pretrained(
        name,
        use_safetensors=True,
        trust_remote_code=False,
        dtype=torch.float32,
        num_labels=classes,
        ignore_mismatched_sizes=True,  # the encoder may come with a layer for other classes
    )


def only_first_token_at_the_end(classifier: torch.nn.Module) -> AbstractContextManager[object]:
    """Let the last layer finish only the first token, in the kinds of classifier that are known to read no other.

    This holds from the call on, and ends when the result is left as a context.
    """
    model = cast(Any, classifier)
    kind = None if model.config.chunk_size_feed_forward else model.config.model_type  # one token makes no chunks
    if kind in _LAID_OUT_AS_BERT:
        after_attention = model.base_model.encoder.layer[-1].attention.output
    elif kind == "distilbert":
        after_attention = model.base_model.transformer.layer[-1].sa_layer_norm
    else:
        return nullcontext()
    hook: AbstractContextManager[object] = after_attention.register_forward_pre_hook(_first_tokens)
    return hook


def _first_tokens(_module: torch.nn.Module, inputs: tuple[torch.Tensor, ...]) -> tuple[torch.Tensor, ...]:
    return tuple(tokens[:, :1] for tokens in inputs)


@dataclass(frozen=True)
class Tokens:
    """The token ids of many texts, end to end."""

    ids: np.ndarray
    offsets: np.ndarray  # where each text starts, and the end
    padding_id: int

    @classmethod
    def of(cls, texts: Iterable[str], tokenizer: Tokenizer, config: transformers.PreTrainedConfig) -> "Tokens":
        ids = Spool(np.int32)
        lengths = [0]
        remaining = iter(texts)
        while batch := list(islice(remaining, _TEXTS_AT_ONCE)):
            encoded = [encoding.ids for encoding in tokenizer.encode_batch_fast(batch)]
            ids.append(np.concatenate(encoded))
            lengths += map(len, encoded)
        return cls(ids.array(), np.cumsum(lengths), padding_id=config.pad_token_id or 0)

    def arrays(self) -> tuple[np.ndarray, ...]:
        return self.ids, self.offsets

    def pieces(self, rows: np.ndarray, device: torch.device) -> Iterator[tuple[np.ndarray, dict[str, torch.Tensor]]]:
        """Yield a batch in pieces of like length, which need little padding: the rows, and the encoder's inputs."""
        lengths = self.offsets[rows + 1] - self.offsets[rows]
        longest_first = np.argsort(-lengths, kind="stable")
        rows = rows[longest_first]
        lengths = lengths[longest_first]
        while len(rows):
            count = _rows_in_one_piece(lengths)
            yield rows[:count], self._padded(rows[:count], device)
            rows = rows[count:]
            lengths = lengths[count:]

    def _padded(self, rows: np.ndarray, device: torch.device) -> dict[str, torch.Tensor]:
        starts = self.offsets[rows]
        ends = self.offsets[rows + 1]
        places = starts[:, None] + np.arange((ends - starts).max())
        is_token = places < ends[:, None]
        ids = np.full(places.shape, self.padding_id, np.int64)
        ids[is_token] = self.ids[places[is_token]]
        return {
            "input_ids": torch.as_tensor(ids, device=device),
            "attention_mask": torch.as_tensor(is_token.astype(np.int64), device=device),
        }


def _rows_in_one_piece(lengths: np.ndarray) -> int:
    """Return how many of the first texts, which are the longest, go into one piece. It is at least one."""
    longest = lengths[0]
    most_rows = max(1, _MAX_PIECE_TOKENS // max(longest, 1))
    padding_so_far = np.cumsum(longest - lengths[:most_rows])
    return int(np.searchsorted(padding_so_far, _MAX_PIECE_PADDING, side="right"))
