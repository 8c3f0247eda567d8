"""The writers with which a stage, or one of its tasks, adds files to the stage's tables."""

import uuid

from newsalpha.engine.manifest import Place
from newsalpha.storage.parts import MonthWriter, PartWriter


class Outputs:
    """Where one run of a stage writes its parts. It is small enough to send to every task."""

    def __init__(self, place: Place) -> None:
        self.place = place
        self.run_id = uuid.uuid4().hex[:8]  # in each file's name, so that a failed run can remove its own

    def part(self, table: str, key: str, prefix: str = "part", turn: int = 0) -> PartWriter:
        """Open a writer for the rows of one key. `turn` orders it among other writers of that key."""
        return PartWriter(table, self.place.folder(table), key, self.run_id, prefix, turn)

    def months(self, table: str, digests: dict[str, str]) -> MonthWriter:
        """Open a writer for rows that come in order of session, which makes a part of each month."""
        return MonthWriter(table, self.place.folder(table), digests, self.run_id)
