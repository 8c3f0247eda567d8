"""A model is one safetensors file: numbers and JSON. Loading it runs no code."""

import json
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from newsalpha.core import storage
from newsalpha.core.schemas import FORMAT_VERSION
from newsalpha.errors import InputError
from newsalpha.settings import Text
from newsalpha.train.logistic import Logistic
from newsalpha.train.tfidf import WordTfidf


def dump_model(model: Logistic, text: Text) -> bytes:
    about = {
        "format_version": FORMAT_VERSION,
        "kind": "logistic",
        "parameters": model.get_params(),
        "text": text.model_dump(),
        "classes": model.classes_.tolist(),
        "C": model.C_,
        "terms": model.tfidf_.terms_,
    }
    arrays = {"idf": model.tfidf_.idf_, "coef": model.coef_, "intercept": model.intercept_}
    arrays["about"] = np.frombuffer(json.dumps(about).encode(), np.uint8)
    return bytes(safetensors.numpy.save({name: np.ascontiguousarray(array) for name, array in arrays.items()}))


def load_model(path: str) -> Logistic:
    """The model, with the settings that its training text was cleaned by as `text_settings_`."""
    try:
        arrays = safetensors.numpy.load(storage.read_bytes(path))
        about: dict[str, Any] = json.loads(arrays["about"].tobytes())
        if about["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path}: format {about['format_version']} comes from a later newsalpha. Upgrade to it.")
        model = Logistic(**about["parameters"])
        model.tfidf_ = WordTfidf(model.ngrams, model.max_features, model.min_df, model.max_df)
        model.tfidf_.terms_, model.tfidf_.idf_ = about["terms"], arrays["idf"]
        model.classes_, model.C_ = np.array(about["classes"]), about["C"]
        model.coef_, model.intercept_ = arrays["coef"], arrays["intercept"]
        model.text_settings_ = Text(**about["text"])
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: not a newsalpha model ({error}).") from None
    return model
