"""Texts as rows of word ids, for the networks with an embedding."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch

from newsalpha.models.networks.compiled import sent
from newsalpha.models.vectorizers.sequences import Sequences, SequenceWriter

PADDING_ID = 0
FIRST_BLOCK_PLACES = 16
_SPARE_DEVIATIONS = 5  # by which a batch may have more long texts than the average one, and keep the usual shape
_ROWS_IN_A_TILE = 8  # a GPU multiplies rows in such groups


class PaddedBatch(NamedTuple):
    ids: torch.Tensor  # a row for each text, the longest first
    reach: tuple[int, ...]  # for each block of places, a number of rows after which it holds only padding


def block_spans(length: int) -> list[tuple[int, int]]:
    """Cut a row into blocks of places, which meet at these distances from the text's end: 16, 32, 64 and so on."""
    bounds = [0]
    bound = FIRST_BLOCK_PLACES
    while bound < length:
        bounds.append(bound)
        bound *= 2
    return list(pairwise([*bounds, length]))


def _reach(lengths: np.ndarray, length: int) -> np.ndarray:
    """Count for each block the texts that reach into it."""
    return np.array([np.count_nonzero(lengths > near) for near, _ in block_spans(length)])


@dataclass(frozen=True)
class TokenRows:
    """Each text's last `length` known words, numbered from 1, and padded on the left."""

    ids: np.ndarray  # of all texts end to end, and then one padding
    offsets: np.ndarray  # where each text starts, and the end
    length: int

    @classmethod
    def of(cls, texts: Sequences, length: int) -> "TokenRows":
        writer = SequenceWriter()
        for offsets in texts.pieces():
            symbols = texts.symbols_in(offsets)
            known_places = np.flatnonzero(symbols >= 0)
            known_per_text = np.diff(np.searchsorted(known_places, offsets - offsets[0]))
            writer.append(symbols[known_places] + 1, known_per_text)
        writer.append(np.array([PADDING_ID]), lengths=np.empty(0, np.int64))  # in no text; index -1 finds it
        known = writer.finish()
        return cls(known.symbols, known.offsets, length)

    def arrays(self) -> tuple[np.ndarray, ...]:
        return self.ids, self.offsets

    def pieces(self, rows: np.ndarray, device: torch.device) -> Iterator[tuple[np.ndarray, PaddedBatch]]:
        lengths = self.offsets[rows + 1] - self.offsets[rows]
        longest_first = np.argsort(-lengths, kind="stable")
        rows = rows[longest_first]
        places = self.offsets[rows + 1, None] + np.arange(-self.length, 0)
        is_word = places >= self.offsets[rows, None]
        ids = self.ids[np.where(is_word, places, -1)]
        yield rows, PaddedBatch(sent(ids, device), tuple(_reach(lengths, self.length).tolist()))

    def on_device(self, device: torch.device) -> "DeviceTokenRows":
        return DeviceTokenRows(self, device)


class DeviceTokenRows:
    """Token rows on a device. A batch has one of two shapes: one that nearly all fit into, or else the fully padded."""

    def __init__(self, texts: TokenRows, device: torch.device) -> None:
        lengths = np.diff(texts.offsets)
        self.lengths = np.append(lengths, 0)
        self.width = texts.length
        self._shares = _reach(lengths, texts.length) / len(lengths)
        self._starts = texts.offsets
        self._ids = sent(texts.ids, device)

    def batches(self, rows: np.ndarray) -> Sequence[PaddedBatch]:
        device = self._ids.device
        starts = sent(self._starts[rows], device)[..., None]
        ends = starts + sent(self.lengths[rows], device)[..., None]
        places = ends + torch.arange(-self.width, 0, device=device)
        ids = self._ids[torch.where(places >= starts, places, -1)]

        size = rows.shape[1]
        usual = self._usual_reach(size)
        batches = []
        for of_batch, lengths in zip(ids, self.lengths[rows], strict=True):
            fits = (_reach(lengths, self.width) <= usual).all()
            reach = usual.tolist() if fits else [size] * len(usual)
            batches.append(PaddedBatch(of_batch, tuple(reach)))
        return batches

    def _usual_reach(self, size: int) -> np.ndarray:
        """Batches are drawn at random, so the number of their texts that reach a block is binomial."""
        expected = size * self._shares
        deviation = np.sqrt(expected * (1 - self._shares))
        tiles = (expected + _SPARE_DEVIATIONS * deviation) // _ROWS_IN_A_TILE + 1
        return np.minimum(tiles.astype(int) * _ROWS_IN_A_TILE, size)
