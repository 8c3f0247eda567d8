"""The ingest stage: read the files whose rows are not stored yet, and lose none that cannot be read again."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, replace

import pyarrow as pa

from newsalpha.engine import tasks
from newsalpha.engine.context import Context
from newsalpha.inputs.news import ledger, safeguards
from newsalpha.inputs.news.facts import IngestFacts, Tally
from newsalpha.inputs.news.files import Digests, files_by_path, news_files, read_items
from newsalpha.inputs.news.formats import format_named
from newsalpha.inputs.news.items import STRAY_DATE, outdated_notes
from newsalpha.inputs.news.large_files import ingest_by_span
from newsalpha.inputs.news.ledger import Entry, Pairing
from newsalpha.inputs.news.news_file import NewsFile
from newsalpha.inputs.news.salvage import Ingested, ingested
from newsalpha.inputs.news.strays import PossibleTimes
from newsalpha.inputs.news.tally import set_aside_notes, total_of
from newsalpha.inputs.news.task import DueFile, Ingester, job_bytes, jobs_of
from newsalpha.storage.filesystem import FileStat
from newsalpha.storage.globbing import would_match
from newsalpha.storage.keys import key_rank
from newsalpha.storage.parts import Part
from newsalpha.storage.schemas import SCHEMAS


def run(context: Context) -> None:
    symbols = context.read("symbols")["symbol"].to_pylist()
    exchange_zone = context.sessions().zone
    digests = Digests(context.settings.news, symbols, exchange_zone)
    files = files_by_path(file for source in context.settings.news for file in news_files(source, context.input_files))

    earlier = ingested(context)
    homes = (earlier.home or context.home, context.home)
    pairing = ledger.pair(earlier.entries, files, patterns=context.input_files, homes=homes)
    unchanged = _unchanged(pairing, files, earlier, digests)
    gone_but_kept = safeguards.gone_but_kept(context, pairing, earlier)
    entries = unchanged + gone_but_kept
    safeguards.refuse_inputs_without_files(context, entries)
    safeguards.refuse_a_smaller_folder(context, earlier.entries, files)

    kept_sources = {entry.row.source for entry in entries}
    context.add(part for part in earlier.parts if part.key in kept_sources)
    up_to_date = {entry.seen.path for entry in unchanged}
    due = [DueFile(file, _free_name(path, kept_sources)) for path, file in files.items() if path not in up_to_date]
    entries += _ingest(context, due, frozenset(symbols), exchange_zone, digests)

    entries.sort(key=lambda entry: key_rank(entry.row.source))
    rows = [entry.row for entry in entries]
    tallies = {entry.row.source: entry.tally for entry in entries if entry.tally != Tally()}
    tally = total_of(tallies.values())
    safeguards.refuse_broken(entries, context.settings.ingest.max_broken_share)
    safeguards.refuse_empty(rows, tally, [source.path for source in context.settings.news], symbols)
    context.write("files", pa.Table.from_pylist([asdict(row) for row in rows], SCHEMAS["files"]))
    facts = IngestFacts(
        files=len(rows),
        files_read=len(due),
        outdated=_outdated(context, gone_but_kept, digests),
        home=context.home,
        sightings=ledger.sightings_of(entries),
        tallies=tallies,
        tally=tally,
    )
    context.write_facts(facts)
    context.notices += outdated_notes(facts.outdated)
    context.notices += set_aside_notes(tallies)


def _unchanged(pairing: Pairing, files: Mapping[str, NewsFile], earlier: Ingested, digests: Digests) -> list[Entry]:
    """Find the files whose stored rows are intact, and are what reading them again would give."""
    damaged = set().union(*earlier.damaged.values())
    stories = {part.key: part for part in earlier.parts if part.table == "stories"}
    unchanged = []
    for path, entry in pairing.pairs.items():
        file = files[path]
        is_same = entry.row.source not in damaged and entry.has_content_of(file) and entry.was_read_like(file, digests)
        if is_same and not _may_have_other_strays(entry, file, stories.get(entry.row.source)):
            unchanged.append(replace(entry, seen=digests.sighting(file, known_mark=entry.seen.mark)))
    return unchanged


def _may_have_other_strays(entry: Entry, file: NewsFile, stories: Part | None) -> bool:
    """Tell whether a file's dates might be judged otherwise than they were, since its own time has a say in that."""
    if STRAY_DATE in entry.tally.set_aside and entry.seen.stamp != file.stamp():
        return True
    if stories is None or stories.first_known is None or stories.last_known is None:
        return False
    possible = PossibleTimes.of(file.stat)
    return stories.first_known < possible.first or stories.last_known > possible.last


def _free_name(path: str, taken: Collection[str]) -> str:
    """Name a file's rows by its path, with a number added if the rows of a file that moved away have that name."""
    name = path
    number = 1
    while name in taken:
        number += 1
        name = f"{path} ({number})"
    return name


def _ingest(
    context: Context, due: Sequence[DueFile], wanted: frozenset[str], exchange_zone: str, digests: Digests
) -> list[Entry]:
    """Read these files into the stage's output, and return their entries."""
    to_try = {file.source.path: file for file, _ in due if format_named(file.source.format).is_tried_first}
    for file in to_try.values():  # one of each input, so that a wrong column or zone shows before Spark starts
        next(read_items(file, wanted, exchange_zone), None)
    ingester = Ingester(wanted, exchange_zone, context.outputs, digests)
    engine = context.engine
    if all(_suits_threads(file) for file, _ in due):
        engine = engine.suiting_threads(tasks.READING_WORTH_MORE_CORES)
    by_span = ingest_by_span(engine, ingester, due)
    done = {entry.row.source for result in by_span for entry in result.entries}
    whole = engine.run(ingester.ingest, jobs_of([one for one in due if one.name not in done]), size=job_bytes)
    entries = []
    for result in by_span + whole:
        entries += result.entries
        context.add(result.parts)
    return entries


def _suits_threads(file: NewsFile) -> bool:
    """Tell whether a file is read mostly outside Python, which JSON, HTML and workbooks are not."""
    is_csv_or_parquet = file.stat.path.lower().removesuffix(".gz").endswith((".csv", ".tsv", ".parquet"))
    return file.source.format == "mrn" or (file.source.format == "table" and is_csv_or_parquet)


def _outdated(context: Context, gone: Sequence[Entry], digests: Digests) -> list[str]:
    """List those of the vanished files whose rows would come out differently if they could be read again."""
    outdated = []
    for entry in gone:
        stat = FileStat(entry.seen.path, size=0, modified_ns=0)
        naming = [
            one for one in context.settings.news if one.path == entry.row.pattern or would_match(one.path, stat.path)
        ]
        stand_in = files_by_path(NewsFile(source, stat) for source in naming)[stat.path]
        if not entry.was_read_like(stand_in, digests):
            outdated.append(entry.seen.path)
    return outdated
