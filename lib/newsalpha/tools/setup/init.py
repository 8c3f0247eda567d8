"""Writing a study file for the data in some folders."""

import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from importlib.resources import files
from typing import NamedTuple

from newsalpha.errors import InputError
from newsalpha.inputs.market.notes import some
from newsalpha.inputs.market.symbols import HOME_VENUES
from newsalpha.inputs.news.formats import FORMATS, format_named
from newsalpha.settings import NewsSource
from newsalpha.storage import filesystem
from newsalpha.tools.setup.editors import SCHEMA_COMMENT, write_schema
from newsalpha.tools.setup.sniff import Kind, Sniffed
from newsalpha.tools.setup.survey import Survey, survey

_DEFAULT_FORMAT = NewsSource.model_fields["format"].default
_SINGLE_INPUTS: tuple[Kind, ...] = ("companies", "membership", "prices", "index", "rates", "factors")
_REQUIRED: dict[Kind, str] = {
    "news": "a vendor's files or saved replies, or a table with a time and a text",
    "companies": "a table with a symbol and a name",
    "prices": "daily closes",
    "index": "the index's daily closes",
}
_UNTAGGED_REMARK = "  # no symbols: a story is tagged by its file's name, or else by the companies that it names"
_UNKNOWN_FILES_SHOWN = 12


class WrittenStudy(NamedTuple):
    path: str
    to_do: list[str]  # what the user must still fill in


def write_study(
    paths: Sequence[str | os.PathLike[str]],
    study: str | os.PathLike[str] | None,
    exchange: str | None,
    timezone: str | None,
) -> WrittenStudy:
    """Write a study file for the data under `paths`, and never over one that exists.

    The file is `study`, or a YAML file among `paths`, or else study.yaml in the first folder. Without `exchange`, the
    symbols decide. `timezone` is given to each input whose times carry none.
    """
    study_path, roots = _study_and_roots([os.fspath(path) for path in paths], os.fspath(study or ""))
    if os.path.exists(study_path):
        raise InputError(f"{study_path}: exists already. Name another file with --study.")
    folder = os.path.dirname(study_path)
    for root in roots:
        if root != folder and not filesystem.find(root) and not filesystem.exists(root):
            raise InputError(f"{root}: no such file or folder.")

    writer = _InputWriter(survey(roots), folder, timezone)
    lines = [
        SCHEMA_COMMENT,
        "# Paths are relative to this file. `newsalpha check` says what it makes of them.",
        *writer.lines(exchange),
        "",
        (files("newsalpha.tools.setup") / "defaults.txt").read_text(encoding="utf-8"),
    ]
    try:
        write_schema(folder)
        filesystem.write_atomically(study_path, "\n".join(lines).encode())
    except OSError as error:
        raise InputError(f"{study_path}: cannot write it ({error}). Name another file with --study.") from None
    return WrittenStudy(study_path, writer.to_do)


def _study_and_roots(paths: Sequence[str], study: str) -> tuple[str, list[str]]:
    """Settle the path of the study file, and the places in which to look for data."""
    study = study or next((path for path in paths if path.endswith((".yaml", ".yml"))), "")
    roots = [filesystem.resolve(path, ".") for path in paths if path != study]
    if not roots:
        roots = [os.path.dirname(os.path.abspath(study))]
    if not study:
        folder = roots[0] if os.path.isdir(roots[0]) else "."
        study = os.path.join(folder, "study.yaml")
    return os.path.abspath(study), roots


class _InputWriter:
    """Words a study file's inputs, and notes in `to_do` what it has to leave open."""

    def __init__(self, found: Survey, folder: str, timezone: str | None) -> None:
        self._found = found
        self._folder = folder  # of the study file
        self._timezone = timezone
        self.to_do: list[str] = []

    def lines(self, exchange: str | None) -> Iterator[str]:
        found = self._found
        exchange = exchange or self._exchange()
        yield f"exchange: {exchange}  # its calendar decides each session and cut-off"
        news = self._news_entries()
        yield from _list_under("news", news)
        yield from _list_under("ticks", [self._entry(one.pattern, one.sniffed) for one in found.of_kind("ticks")])
        for key in _SINGLE_INPUTS:
            for rank, candidate in enumerate(found.of_kind(key)):
                line = f"{key}: {self._entry(candidate.pattern, candidate.sniffed)}"
                yield line if rank == 0 else f"# {line}  # another candidate"
        for candidate in found.of_kind("changes"):
            yield f"# membership: {{path: {self._shown(candidate.pattern)}, current: TODAYS_LIST.csv}}"
        for key, description in _REQUIRED.items():
            is_found = bool(news if key == "news" else found.of_kind(key))
            if not is_found:
                yield f"{key}: {{path: {key}.csv}}  # not found: {description}"
                self.to_do.append(f"no file was found for `{key}` ({description}). Name one in the study file.")
        if found.unknown:
            yield f"# Not recognised: {some([self._shown(path) for path in found.unknown], _UNKNOWN_FILES_SHOWN)}"

    def _exchange(self) -> str:
        """Take the exchange that the prices name, or else the one that the symbols suggest."""
        prices = next((one.sniffed for one in self._found.of_kind("prices")), None)
        if prices and prices.exchange:
            return prices.exchange
        symbols = _symbols(self._found)
        if prices and prices.hides_exchange and not symbols:
            self.to_do.append("the prices do not name their exchange. Check `exchange`.")
        return _likeliest_exchange(symbols)

    def _news_entries(self) -> list[str]:
        entries = []
        with_metadata = []
        for name in FORMATS.names():
            if "metadata" in format_named(name).required_keys:
                with_metadata.append(name)
                continue
            keys = [] if name == _DEFAULT_FORMAT else [f"format: {name}"]
            entries += [self._entry(one.pattern, one.sniffed, *keys) for one in self._found.of_kind("news", name)]
        for name in with_metadata:
            entries += self._entries_with_metadata(name)
        return entries

    def _entries_with_metadata(self, news_format: str) -> list[str]:
        """Give each set of pages the largest list. Lists without pages are tables of headlines."""
        pages = self._found.of_kind("news", news_format)
        listings = self._found.of_kind("metadata", news_format)
        if not (pages and listings):
            return [self._entry(listing.pattern, listing.sniffed) for listing in listings]
        listing = listings[0]
        keys = [f"format: {news_format}", f"metadata: {self._shown(listing.pattern)}"]
        return [self._entry(one.pattern, listing.sniffed, *keys) for one in pages]

    def _entry(self, pattern: str, sniffed: Sniffed, *more_keys: str) -> str:
        path = self._shown(pattern)
        keys = [f"path: {path}", *more_keys]
        if sniffed.records:
            keys.append(f"records: {_quoted(sniffed.records)}")
        if sniffed.body_column:
            keys.append(f"columns: {{body: {_quoted(sniffed.body_column)}}}")
        if sniffed.needs_zone:
            keys.append(f"timezone: {self._timezone or 'null'}")
            if not self._timezone:
                self.to_do.append(f"the times in {path} carry no zone. Add `timezone`, such as America/New_York.")
        return "{" + ", ".join(keys) + "}" + (_UNTAGGED_REMARK if sniffed.is_untagged else "")

    def _shown(self, pattern: str) -> str:
        return _quoted(os.path.relpath(pattern, self._folder) if filesystem.is_local(pattern) else pattern)


def _quoted(text: str) -> str:
    """Quote a text for YAML, which reads JSON's strings."""
    return json.dumps(text, ensure_ascii=False)


def _list_under(key: str, entries: Sequence[str]) -> list[str]:
    return [f"{key}:", *(f"  - {entry}" for entry in entries)] if entries else []


def _symbols(found: Survey) -> tuple[str, ...]:
    """Take the study's symbols from the names of its price files, if it has several, or else from its companies."""
    prices = found.of_kind("prices")
    if prices and len(prices[0].sniffed.symbols) > 1:
        return prices[0].sniffed.symbols
    companies = found.of_kind("companies")
    return companies[0].sniffed.symbols if companies else ()


def _likeliest_exchange(symbols: Sequence[str]) -> str:
    """Guess the exchange from the suffixes of RICs. Where few symbols have one, they are taken for American tickers."""
    suffixes = Counter(symbol.rpartition(".")[2] for symbol in symbols if "." in symbol)
    counts = Counter({exchange: sum(suffixes[venue] for venue in venues) for exchange, venues in HOME_VENUES.items()})
    [(likeliest, count)] = counts.most_common(1)
    return likeliest if count > len(symbols) / 3 else "XNYS"
