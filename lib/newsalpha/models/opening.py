"""A study's documents as models get them."""

import numpy as np
import pyarrow as pa

from newsalpha.engine.tables import Tables
from newsalpha.inputs.market.identifiers import with_sectors
from newsalpha.models.corpus import Corpus
from newsalpha.models.language.answers import Answers
from newsalpha.models.language.masking import CompanyNames


def corpus_of(rows: pa.Table, tables: Tables, answers: Answers | None = None) -> Corpus:
    """Give documents their companies' sectors and names, and the study's table of pretrained models' answers."""
    if "text" in rows.column_names and "tokens" not in rows.column_names:  # rows of the documents table
        rows = rows.rename_columns({"text": "tokens"})
    companies = tables.read("companies")
    return Corpus(
        table=with_sectors(rows, companies),
        rows=np.arange(len(rows)),
        names=CompanyNames(companies),
        answers=answers or Answers(tables.answers_folder),
    )
