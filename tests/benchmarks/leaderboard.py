"""Every model on a public data set, as a Markdown table.

    python -m tests.benchmarks.leaderboard NAME OUT

NAME is a study in conf/. The encoders are small and the texts short, so that it runs on two cores.
"""

import sys

from newsalpha import Study
from newsalpha.models.catalogue import BASELINES
from newsalpha.models.kind import KINDS
from tests.helpers import ROOT

SMALLER = {
    "bert": {"encoder": "google/bert_uncased_L-2_H-128_A-2", "max_tokens": 128, "knowledge_cutoff": "2020-03-11"},
    "ridge": {"max_tokens": 64},
    "cnn_1": {"max_tokens": 64},
    "cnn_2": {"max_tokens": 64},
}
TRAINED = [name for name, kind in KINDS.all().items() if name not in BASELINES and not kind.needs_no_training]
MODELS = [
    *({"name": name, **SMALLER.get(name, {})} for name in TRAINED),
    *(
        {"name": "logistic", "label": f"logistic_{features}", "features": features}
        for features in ("characters", "word2vec", "doc2vec")
    ),
]


def shown(value, bounds, scale, digits):
    if value is None:
        return ""
    text = f"{value * scale:+.{digits}f}"
    if None in bounds:
        return text
    low, high = bounds
    return f"{text} ({low * scale:+.{digits}f}, {high * scale:+.{digits}f})"


if __name__ == "__main__":
    name, out = sys.argv[1:]
    study = Study.load(ROOT / "conf" / f"{name}.yaml", out, {"models": MODELS})
    summary = study.run(progress=True).summary()
    print(f"Headline: {summary['folds'][-1]['headline']}. {summary['verdict']['text']}\n")
    print("| model | validation loss | accuracy, % | macro F1 | over ZeroR | over company | forward correlation |")
    print("|---|---|---|---|---|---|---|")
    for row in summary["leaderboard"]["models"]:
        leads = [
            "" if row["model"] == rival else shown(row[key], row[f"{key}_interval"], 100, 1)
            for key, rival in (("leverage", "zero_r"), ("over_company", "company"))
        ]
        figures = f"{row['validation_log_loss']:.3f} | {100 * row['accuracy']:.1f} | {row['macro_f1']:.3f}"
        print(
            f"| `{row['model']}` | {figures} | {' | '.join(leads)} | "
            f"{shown(row['forward_ic'], row['forward_ic_interval'], 1, 3)} |"
        )
