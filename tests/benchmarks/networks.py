"""Training DNN_4, NN_E, CNN_2 and BERT beside plain PyTorch, on real text.

    python -m tests.benchmarks.networks [dnn_4] [nn_e_2] [cnn_2] [bert] [--encoder NAME] [--batches N]

Both sides start from the same weights and see the same documents. The peer pads to our default length, and for BERT it
groups its batches by length. Where the hardware has bfloat16, it is timed again with that and fused Adam.
"""

import argparse

import numpy as np

from newsalpha.models.pytorch.devices import has_fast_bfloat16
from tests.benchmarks import real_text
from tests.benchmarks.plain_networks import Pair

BATCHES_SORTED_TOGETHER = 50  # as in transformers' LengthGroupedSampler


def grouped_by_length(pair, count):
    """Return batches of like length, evenly spaced from the shortest to the longest."""
    lengths = np.diff(pair.inputs.offsets)[: BATCHES_SORTED_TOGETHER * pair.model.batch_size]
    grouped = np.split(np.argsort(lengths), BATCHES_SORTED_TOGETHER)
    return [grouped[int((number + 0.5) * len(grouped) / count)] for number in range(count)]


def compare(name, pair, count):
    ours = theirs = pair.batches(count)
    if name == "bert":
        theirs = grouped_by_length(pair, count)
        ours = np.split(np.random.default_rng(0).permutation(np.concatenate(theirs)), count)
    disagreement = pair.disagreement(theirs[:1])
    our_speed = pair.our_speed(ours, warm_up=1)
    print(f"{name} on {pair.device}: {our_speed:,.1f} documents a second")
    peers = {"plain": {}}
    if has_fast_bfloat16(pair.device):
        peers["in bfloat16, with fused Adam"] = {"is_tuned": True}
        if name == "bert":  # on a CPU, the default attention goes back to float32 for its dropout
            peers["the same, with eager attention"] = {"is_tuned": True, "attention": "eager"}
    for peer, options in peers.items():
        their_speed = pair.plain_speed(theirs, warm_up=1, **options)
        print(f"  {peer}: {their_speed:,.1f}, so {our_speed / their_speed:.1f}x")
    print(f"  in float32, the outputs differ by {disagreement:.0e} of what a step changes", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["dnn_4", "nn_e_2", "cnn_2", "bert"])
    parser.add_argument("--encoder", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--batches", type=int, help="how many to time; the default takes about a minute in all")
    options = parser.parse_args()
    cases = {
        "dnn_4": ({}, real_text.company_days, 12),
        "nn_e_2": ({"vector_epochs": 1}, real_text.company_days, 8),
        "cnn_2": ({"vector_epochs": 1}, real_text.company_days, 2),
        "bert": ({"encoder": options.encoder}, real_text.wire_stories, 3),
    }
    for name in options.names:
        settings, load, count = cases[name]
        compare(name, Pair({"name": name, **settings}, load()), options.batches or count)


if __name__ == "__main__":
    main()
