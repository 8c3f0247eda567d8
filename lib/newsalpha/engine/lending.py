"""Taking a stage's output from another study, so that it is not made twice.

The taker gets a copy of its own, which on a local disk consists of hard links. So either study may change or go later.
"""

import posixpath
import uuid
from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations

from newsalpha.engine.context import Context
from newsalpha.engine.links import copy_tables
from newsalpha.engine.manifest import Manifest, Place
from newsalpha.engine.output import StudyOutput
from newsalpha.engine.published import Published
from newsalpha.engine.stage import Stage
from newsalpha.settings.changes import differences, paths_in
from newsalpha.storage import delta, filesystem
from newsalpha.storage.owned import Owned


class Lenders:
    """The outputs of some studies that are up to date. Nothing else may write to them while they are lent."""

    def __init__(self) -> None:
        self._outputs: dict[str, dict[str, Published]] = defaultdict(dict)  # by stage and fingerprint

    def add(self, study: StudyOutput, stages: list[Stage]) -> None:
        """Offer the output of these stages of a study."""
        for stage in stages:
            published = study.published(stage)
            self._outputs[stage.name].setdefault(published.manifest.fingerprint, published)

    def have_read(self, paths: Iterable[str]) -> bool:
        """Tell whether each of these is an input of some output on offer."""
        offers = (offer for of_stage in self._outputs.values() for offer in of_stage.values())
        return set(paths) <= {path for offer in offers for path in paths_in(offer.manifest.settings)}

    def lend_to(self, context: Context) -> bool:
        """Give a stage the very output that it would make, or else one to go on from. Tell whether it got any."""
        offers = self._outputs[context.stage.name]
        chosen = offers.get(context.fingerprint)
        if chosen is None and context.previous is None:
            chosen = _best_start(context, list(offers.values()))
        place = context.outputs.place
        if chosen is None or chosen.place.root == place.root or _would_lose_rows(context, chosen):
            return False
        _clear(context.stage, place)
        _copy_files(chosen, place)
        copy_tables(context.stage, chosen.place, place)
        return True


def _best_start(context: Context, offers: list[Published]) -> Published | None:
    """Choose the output of which a stage can keep the most, such as the news that was read or the baselines' fits."""
    stage = context.stage
    if stage.is_irreplaceable:  # rows of quite other files could pass for those of ours, moved and gone
        offers = [offer for offer in offers if paths_in(offer.manifest.settings) & context.input_files.keys()]
    elif stage.shared:  # under other settings, these keep next to nothing
        return None
    else:
        offers = [offer for offer in offers if _has_same_inputs(context, offer.manifest)]
    harmless_keys = _keys_without_effect([offer.manifest for offer in offers])

    def distance(offer: Published) -> int:
        return len(differences(offer.manifest.settings, context.declared).keys() - harmless_keys)

    return min(offers, key=distance, default=None)


def _has_same_inputs(context: Context, manifest: Manifest) -> bool:
    inputs = {table: context.source(table).manifest.written[table].digest for table in context.stage.reads}
    return inputs == {table: version.digest for table, version in manifest.read.items()}


def _keys_without_effect(manifests: list[Manifest]) -> set[str]:
    """Find the settings in which two runs differed that wrote the same tables all the same."""
    settings_by_output = defaultdict(list)
    for manifest in manifests:
        digests = tuple(table.digest for table in manifest.written.values())
        settings_by_output[digests].append(manifest.settings)
    pairs = (pair for settings in settings_by_output.values() for pair in combinations(settings, 2))
    return {key for one, other in pairs for key in differences(one, other)}


def _would_lose_rows(context: Context, offer: Published) -> bool:
    """Tell whether a stage holds rows that the offer lacks, and that may be the only copy."""
    stage = context.stage
    if not stage.is_irreplaceable:
        return False
    table = stage.writes[0]
    if context.previous is None:
        return bool(delta.versions_in(context.outputs.place.folder(table)))
    own_sources = {part.key for part in context.previous.parts(table)}
    return not own_sources <= {part.key for part in offer.parts(table)}


def _clear(stage: Stage, place: Place) -> None:
    """Withdraw a stage's output. Its tables' files stay until `clean`, as replaced ones do."""
    manifest = place.load()
    filesystem.delete(place.manifest_path)
    for name in manifest.files if manifest else ():
        Owned(place.root).delete(name)
    for table in stage.writes:
        log = filesystem.join(place.folder(table), delta.LOG)
        for name in sorted(filesystem.sizes_in(log), reverse=True):  # so that what a kill leaves is a log still
            filesystem.delete(filesystem.join(log, name))


def _copy_files(source: Published, place: Place) -> None:
    """Copy the files beside the tables, such as models."""
    owned = Owned(place.root)
    for name in source.manifest.files:
        folder, base_name = posixpath.split(owned.path(name))
        draft = filesystem.join(folder, f".{base_name}.{uuid.uuid4().hex}")
        filesystem.copy(source.file(name), draft)
        owned.put(name, draft)
