"""Hugging Face encoders and their tokens. Only safetensors weights are loaded, and never a model's own code."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import torch
import transformers
from tokenizers import Tokenizer

from newsalpha.errors import InputError
from newsalpha.models.spool import Spool

_PIECE_TOKENS = 4096
_PADDING_ALLOWED = 256  # tokens in one piece; about what another pass through the encoder costs


def load_encoder(name: str, max_tokens: int, classes: int | None = None) -> tuple[Any, Tokenizer]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    kind, more = (
        (transformers.AutoModelForSequenceClassification, {"num_labels": classes})
        if classes
        else (transformers.AutoModel, {})
    )
    try:
        model = kind.from_pretrained(
            name,
            use_safetensors=True,
            trust_remote_code=False,
            dtype=torch.float32,
            ignore_mismatched_sizes=bool(classes),
            **more,
        )
        wrapper = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"encoder: cannot load '{name}', as a folder or from Hugging Face: {str(error).splitlines()[0]}"
        ) from None
    tokenizer = Tokenizer.from_str(wrapper.backend_tokenizer.to_str())
    tokenizer.no_padding()
    tokenizer.enable_truncation(
        min(max_tokens, wrapper.model_max_length, getattr(model.config, "max_position_embeddings", max_tokens))
    )
    return model, tokenizer


@dataclass(frozen=True)
class Tokens:
    ids: np.ndarray
    offsets: np.ndarray
    padding: int

    @classmethod
    def of(cls, texts: Iterable[str], tokenizer: Tokenizer, config: Any) -> "Tokens":
        ids, lengths, remaining = Spool(np.int32), [0], iter(texts)
        while some := list(islice(remaining, 1000)):
            encoded = [one.ids for one in tokenizer.encode_batch_fast(some)]
            ids.append(np.concatenate(encoded))
            lengths += map(len, encoded)
        return cls(ids.array(), np.cumsum(lengths), config.pad_token_id or 0)

    def arrays(self) -> tuple[np.ndarray, ...]:
        return self.ids, self.offsets

    def of_like_length(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """The rows in pieces that need little padding."""
        lengths = self.offsets[rows + 1] - self.offsets[rows]
        rows, lengths = rows[np.argsort(-lengths, kind="stable")], -np.sort(-lengths)
        while len(rows):
            most = max(1, _PIECE_TOKENS // max(lengths[0], 1))
            count = int(np.searchsorted(np.cumsum(lengths[0] - lengths[:most]), _PADDING_ALLOWED, side="right"))
            yield rows[:count]
            rows, lengths = rows[count:], lengths[count:]

    def padded(self, rows: np.ndarray, device: torch.device) -> dict[str, torch.Tensor]:
        starts, ends = self.offsets[rows], self.offsets[rows + 1]
        places = starts[:, None] + np.arange((ends - starts).max())
        mask = places < ends[:, None]
        ids = np.where(mask, self.ids[places * mask], self.padding)
        return {
            name: torch.as_tensor(array.astype(np.int64), device=device)
            for name, array in (("input_ids", ids), ("attention_mask", mask))
        }

    def pieces(self, rows: np.ndarray, device: torch.device) -> Iterator[tuple[np.ndarray, dict[str, torch.Tensor]]]:
        """The batch stays as it was drawn, and its gradient is summed over the pieces."""
        return ((some, self.padded(some, device)) for some in self.of_like_length(rows))
