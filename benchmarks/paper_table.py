"""The OSI paper's table: eight swarm variants, TAN and Greedy Thick Thinning on its seven sets."""

import time
from itertools import permutations

import pandas as pd
from scipy.stats import ttest_rel

import skbnswarm as bn
from common import classification_sets, parser, show, target
from skbnswarm.baselines import GreedyThickThinning

SWARMS = {
    f"{name}-{fitness.upper()}": kind.as_published(fitness=fitness)
    for fitness in ("ll", "cmi", "bic", "err")
    for name, kind in (("OSI", bn.OSIBayesClassifier), ("PSO", bn.PSOBayesClassifier))
}
MODELS = {
    **SWARMS,
    "TAN": bn.TANClassifier.as_published(),
    "Greedy": GreedyThickThinning(fitness="k2", smoothing=1.0, missing="state", n_bins=5),
}
# Table II of Fortier, Sheppard and Strasser, in thousandths and in the order of MODELS.
PUBLISHED = {
    "vote": [908, 908, 929, 925, 921, 920, 916, 907, 934, 935],
    "tictactoe": [882, 856, 737, 721, 727, 745, 896, 881, 746, 755],
    "nursery": [952, 940, 910, 914, 911, 916, 958, 945, 909, 896],
    "car": [860, 849, 891, 870, 837, 849, 823, 788, 871, 867],
    "cmc": [473, 464, 517, 479, 510, 511, 473, 470, 506, 448],
    "spect": [758, 776, 815, 796, 793, 793, 779, 763, 801, 750],
    "ecoli": [734, 730, 809, 795, 813, 799, 713, 688, 760, 791],
}


def significant_wins(scores: pd.DataFrame) -> set[tuple[str, str]]:
    """The pairs in which the first model beats the second, by the paper's paired t-test at 5%."""
    return {
        (one, other)
        for one, other in permutations(scores, 2)
        if (scores[one] > scores[other]).any()
        and (test := ttest_rel(scores[one], scores[other])).pvalue < 0.05
        and test.statistic > 0
    }


if __name__ == "__main__":
    sets = classification_sets(parser(__doc__).parse_args().data, "paper")
    start = time.perf_counter()
    report = bn.compare(MODELS, sets, test="paired_t", random_state=0, n_jobs=2)
    minutes = (time.perf_counter() - start) / 60
    paper = pd.DataFrame.from_dict(PUBLISHED, orient="index", columns=list(MODELS)) / 1000
    ours = report.summary.pivot(index="dataset", columns="model", values="mean").reindex_like(paper)
    ours.loc["mean"], paper.loc["mean"] = ours.mean(skipna=False), paper.mean()
    ours_text, paper_text = (t.map(lambda value: f"{value:.3f}"[1:]) for t in (ours, paper))
    for name in sets:
        folds = report.scores[report.scores["dataset"] == name]
        wins = significant_wins(
            folds.pivot(index=["repeat", "fold"], columns="model", values="value")
        )
        best = [model for model in MODELS if (ours.loc[name].idxmax(), model) not in wins]
        ours_text.loc[name, best] = "**" + ours_text.loc[name, best] + "**"
        rivals = [pair for pair in sorted(wins) if pair[0][4:] == pair[1][4:] and pair[0] in SWARMS]
        print(f"{name}: tied for best {best}; wins at the same fitness {rivals}")
    title = "Mean accuracy, 5×2: ours (published); bold unless significantly below the best"
    show(title, ours_text + " (" + paper_text + ")")
    gap = (ours - paper).loc["mean"].min(skipna=False)
    target("the worst column's mean less the paper's >= -0.015", gap, gap >= -0.015)
    target("minutes on two cores < 5", minutes, minutes < 5)
