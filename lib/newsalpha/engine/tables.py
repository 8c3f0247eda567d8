"""Reading a study's published tables."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING

import pyarrow as pa

from newsalpha.engine.published import Facts, Published
from newsalpha.storage.sessions import Sessions

if TYPE_CHECKING:
    import pandas as pd


class Tables(ABC):
    """Whatever can read a study's tables: the study itself, or a stage's context."""

    answers_folder: str  # where pretrained models' answers are kept, for all runs and all studies of a store

    @abstractmethod
    def source(self, table: str) -> Published:
        """Open the output of the stage that writes this table."""

    @abstractmethod
    def has(self, table: str) -> bool:
        """Tell whether there is such a table to read. A study of signals has no documents, for instance."""

    def read(self, table: str, columns: Sequence[str] | None = None) -> pa.Table:
        """Read all of a table's rows, in the order in which they were written."""
        return self.source(table).read(table, columns)

    def frame(self, table: str, columns: Sequence[str] | None = None) -> "pd.DataFrame":
        """Read a table into pandas."""
        return self.read(table, columns).to_pandas()

    def facts_of(self, table: str, kind: type[Facts]) -> Facts:
        """Read the record that the stage which writes this table has left for later ones."""
        return self.source(table).facts(kind)

    def sessions(self) -> Sessions:
        """Read the exchange's calendar."""
        return Sessions.from_table(self.read("sessions"))
