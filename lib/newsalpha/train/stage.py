"""The train stage. Under torchrun every process runs it, and the first publishes."""

import os

import numpy as np
import pyarrow as pa

from newsalpha.core import storage
from newsalpha.core.context import Context
from newsalpha.errors import InputError
from newsalpha.market.identifiers import Identifiers
from newsalpha.models.base import TextModel
from newsalpha.models.checkpoints import checkpoints_in
from newsalpha.models.corpus import Corpus
from newsalpha.models.saving import dump_model
from newsalpha.train.protocol import COLUMNS, Protocol


def run(context: Context) -> None:
    context.publishes = os.environ.get("WORLD_SIZE", "1") == "1" or os.environ.get("RANK") == "0"
    rows, source = context.read("features", COLUMNS), context.source("features")
    rows = rows.append_column("sector", _sectors(rows, context.read("companies")))
    if rows["sector"].null_count == len(rows) and any(spec.per_sector for spec in context.settings.models):
        raise InputError("models: per_sector needs a `sector` column in the companies file.")
    corpus = Corpus(rows, np.arange(len(rows)), [source.path(part) for part in source.parts("features")])

    def save(name: str, model: TextModel) -> None:
        if context.publishes:
            context.write_file(name, dump_model(model, context.settings.text))

    folder = storage.join(context.outputs.place.root, "checkpoints")
    with checkpoints_in(folder):
        training = Protocol(corpus, context.sessions(), context.settings, save).run()
    if context.publishes:
        context.write("predictions", training.predictions)
        context.facts["folds"] = training.folds
        for name in storage.names_in(folder):
            storage.delete(storage.join(folder, name))


def _sectors(rows: pa.Table, companies: pa.Table) -> pa.ChunkedArray:
    """As the companies file has them for each document's day."""
    identifiers = Identifiers(companies)
    listings = identifiers.listing_of_company(identifiers.numbers(rows["company"]), rows["session"].to_numpy())
    return companies["sector"].take(pa.array(listings, mask=listings < 0))
