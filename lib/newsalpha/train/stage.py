"""The train stage."""

from newsalpha.core.context import Context
from newsalpha.train.protocol import COLUMNS, train
from newsalpha.train.saving import dump_model


def run(context: Context) -> None:
    settings = context.settings
    training = train(context.read("features", COLUMNS), context.sessions(), settings.split, settings.models)
    context.write("predictions", training.predictions)
    for name, model in training.models.items():
        context.write_file(name, dump_model(model, settings.text))
    context.facts["folds"] = training.folds
