"""Check the compiled path on this machine's GPU, and time it beside plain PyTorch. It needs no Java and no data.

    python -m tests.benchmarks.gpu [dnn_4] [nn_e_2] [--device cuda:1]
    python -m tests.benchmarks.gpu --device cpu --documents 1024

The texts are synthetic, with the lengths of the Vienna thesis. The status is 1 if a check fails or a GPU misses a target.
"""

import argparse
import sys

import numpy as np
import torch

from newsalpha import InputError
from newsalpha.models.networks import compiled
from newsalpha.models.pytorch.devices import choose_device
from tests.benchmarks.plain_networks import Pair
from tests.models.conftest import model_from

TARGETS = {"dnn_4": 10, "nn_e_2": 5}  # times the speed of plain PyTorch
SETTINGS = {"dnn_4": {}, "nn_e_2": {"vector_epochs": 1}}
MEDIAN_WORDS = 14
MEAN_WORDS = 79
MOST_WORDS = 8983
VOCABULARY = 50_000
FITTED_DOCUMENTS = 8192


def synthetic_texts(documents):
    """Return texts with log-normal lengths and Zipf's frequencies, and their classes, which the last words give away."""
    rng = np.random.default_rng(0)
    spread = np.sqrt(2 * np.log(MEAN_WORDS / MEDIAN_WORDS))
    lengths = rng.lognormal(np.log(MEDIAN_WORDS), spread, documents).clip(1, MOST_WORDS).astype(int)
    ranks = (VOCABULARY ** rng.random(lengths.sum())).astype(int)
    words = np.array([f"w{rank}" for rank in range(VOCABULARY)], object)[ranks]
    labels = rng.choice(["down", "stable", "up"], documents)
    bodies = np.split(words, np.cumsum(lengths)[:-1])
    return [" ".join([*body, *[label] * 3]) for body, label in zip(bodies, labels, strict=True)], labels


def checks(spec, pair, texts, labels):
    """Yield what is checked, the gap that is found, and the most that is allowed."""
    # The gap is mostly near 1e-6. But where rounding switches a ReLU, Adam magnifies that to a few percent.
    yield "compiled steps are plain PyTorch's", pair.disagreement(pair.batches(3), np.mean, compile=True), 0.05

    def fit(**parameters):
        return model_from(**spec, epochs=2, patience=None, **parameters).fit(texts, labels)

    model = fit(compile=True)
    uncompiled = fit(compile=False)
    scores = model.predict_proba(texts)
    yield "a compiled fit repeats", np.abs(fit(compile=True).predict_proba(texts) - scores).max(), 0
    again = fit(compile=False).predict_proba(texts)
    yield "an uncompiled fit repeats", np.abs(uncompiled.predict_proba(texts) - again).max(), 0
    two_errors = 2 * np.sqrt(0.5 / (len(texts) / 5))  # of a difference of accuracies on the fifth that is held back
    yield "compiling costs no accuracy", uncompiled.accuracies_[-1] - model.accuracies_[-1], two_errors
    yield "a prediction ignores its batch", np.abs(model.predict_proba(texts[::7]) - scores[::7]).max(), 1e-5
    on_cpu = model.set_params(device="cpu").predict_proba(texts[:256])
    yield "a CPU predicts the same", np.abs(on_cpu - scores[:256]).max(), 1e-5


def run(name, device, texts, labels):
    """Print one network's checks and speeds, and return whether all is well."""
    spec = {"name": name, "device": device, **SETTINGS[name]}
    pair = Pair(spec, texts)
    is_well = True
    for check, gap, allowed in checks(spec, pair, texts[:FITTED_DOCUMENTS], labels[:FITTED_DOCUMENTS]):
        is_well &= gap <= allowed
        print(f"{'passed' if gap <= allowed else 'FAILED'} {name}: {check} (gap {gap:.1e})", flush=True)

    batches = pair.batches(len(texts) // pair.model.batch_size)
    on_gpu = pair.device.type != "cpu"
    warm_up = len(batches) if on_gpu else 1  # on a GPU, every shape is to be compiled and recorded before the timing
    plain = pair.plain_speed(batches, warm_up)
    uncompiled = pair.our_speed(batches, warm_up, compile=False)
    ours = pair.our_speed(batches, warm_up, compile=True)
    print(f"{name}, documents a second: plain {plain:,.0f}, uncompiled {uncompiled:,.0f}, compiled {ours:,.0f}")
    is_met = ours / plain >= TARGETS[name]
    outcome = ("is met" if is_met else "is MISSED") if on_gpu else "holds only for a GPU"
    print(f"{name}: {ours / plain:.1f}x plain PyTorch; the target of {TARGETS[name]}x {outcome}", flush=True)
    return is_well and (is_met or not on_gpu)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", default=list(TARGETS))
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--backend", default=compiled.BACKEND, help="for torch.compile")
    parser.add_argument("--documents", type=int, default=51_200, help="at least 768")
    options = parser.parse_args()
    try:
        device = choose_device(options.device)
    except InputError as error:
        sys.exit(f"error: {error}")
    compiled.BACKEND = options.backend
    hardware = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
    print(f"{hardware}, torch {torch.__version__}, {options.backend}, {options.documents:,} synthetic documents")
    texts, labels = synthetic_texts(options.documents)
    outcomes = [run(name, options.device, texts, labels) for name in options.names]
    sys.exit(0 if all(outcomes) else 1)


if __name__ == "__main__":
    main()
