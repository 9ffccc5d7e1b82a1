from itertools import product

import numpy as np
import pytest
from mlxtend.evaluate import combined_ftest_5x2cv, paired_ttest_5x2cv
from scipy import stats
from sklearn.datasets import make_classification
from sklearn.model_selection import KFold, train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from skbnswarm import FiveByTwoCV, compare
from skbnswarm._evaluation.inputs import check_dataset
from skbnswarm._evaluation.significance import TESTS, Design, holm, wilcoxon
from skbnswarm._evaluation.splits import design_of, make_splits

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

X, y = make_classification(200, 6, flip_y=0.1, random_state=0)
PAIR = {"a": GaussianNB(), "b": DecisionTreeClassifier(random_state=0)}
THREE = {**PAIR, "c": KNeighborsClassifier(1)}


def folds(report, model):
    return report.scores.query("model == @model")["value"].to_numpy()


def test_paired_t_agrees_with_scipy():
    report = compare(PAIR, X, y, alpha=0.1, test="paired_t")
    expected = stats.ttest_rel(folds(report, "a"), folds(report, "b"))
    found = report.p_values.loc[0, ["statistic", "p_value", "ci_low", "ci_high"]].tolist()
    assert found == pytest.approx([*expected, *expected.confidence_interval(0.9)])


@pytest.mark.parametrize(
    ("cv", "test"), [(None, "5x2cv_f"), (FiveByTwoCV(), "5x2cv_f"), (5, "corrected_t")]
)
@pytest.mark.parametrize("correction", [None, "holm"])
@pytest.mark.slow
def test_the_default_suits_the_splits_and_the_papers_test_stands_beside_it(cv, test, correction):
    default, named, paired = (
        compare(THREE, X, y, cv=cv, correction=correction, **options)
        for options in ({}, {"test": test}, {"test": "paired_t"})
    )
    assert str(default) == str(named)
    assert default.p_values["paired_t_p_value"].tolist() == paired.p_values["p_value"].tolist()
    assert default.summary["tied_by_paired_t"].tolist() == paired.summary["tied_for_best"].tolist()
    assert "paired_t_p_value" not in paired.p_values and "tied_by_paired_t" not in paired.summary


def test_the_papers_test_does_not_decide_the_verdict():
    report = compare({"a": GaussianNB(), "c": KNeighborsClassifier(1)}, X, y, random_state=2)
    assert report.p_values["paired_t_p_value"][0] < 0.05 < report.p_values["p_value"][0]
    assert "not significantly ahead" in report.verdict


def design_for(groups, seed=0):
    dataset = check_dataset(groups[:, None], None, groups)
    splits = make_splits(FiveByTwoCV(stratify=False, random_state=seed), dataset)
    return splits, design_of(splits, groups)


@pytest.mark.parametrize(("sizes", "degrees"), [([2] * 900, 5), ([900, 900] + [1] * 50, 1.4)])
def test_a_few_large_groups_give_fewer_degrees_of_freedom(sizes, degrees):
    _, design = design_for(np.repeat(np.arange(len(sizes)), sizes))
    assert design.degrees == pytest.approx(degrees, abs=0.1)


@pytest.mark.parametrize("sizes", [[40, 60], [5, 8, 12, 18, 27, 40, 60, 90], [10] * 30])
def test_models_that_differ_only_by_group_are_seldom_called_different(sizes):
    """Each group favours one model or the other at random."""
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(len(sizes)), sizes)
    rejections = []
    for seed in range(40):
        splits, design = design_for(groups, seed)
        for advantage in rng.normal(size=(15, len(sizes))):
            differences = np.array([advantage[groups[split.test]].mean() for split in splits])
            rejections.append(TESTS["5x2cv_f"].run(differences, design, 0.05).p_value < 0.05)
    assert 0.01 < np.mean(rejections) < 0.07


def test_the_report_allows_for_few_groups_and_says_so():
    report = compare(PAIR, X, y, groups=np.argsort(np.argsort(y)) % 4)
    # Four equal groups have three halvings. Two of them come twice, so 5² / (2² + 2² + 1²) remain.
    degrees = np.sqrt(3 * 25 / 9)
    assert report.p_values["p_value"][0] == pytest.approx(
        stats.f.sf(report.p_values["statistic"][0], 2 * degrees, degrees)
    )
    assert "2.9 degrees of freedom in place of 5" in str(report)


def test_corrected_t_is_the_plain_one_with_more_variance():
    report = compare(PAIR, X, y, cv=5, test="corrected_t")
    t = stats.ttest_rel(folds(report, "a"), folds(report, "b")).statistic / np.sqrt(1 + 5 / 4)
    found = report.p_values.loc[0, ["statistic", "p_value"]].tolist()
    assert found == pytest.approx([t, 2 * stats.t.sf(abs(t), 4)])


class MlxtendHalves(FiveByTwoCV):
    """The halves that mlxtend draws for a seed."""

    def split(self, X, y=None, groups=None):
        rng = np.random.RandomState(self.random_state)
        for _ in range(5):
            seed = rng.randint(low=0, high=32767)
            first, second = train_test_split(np.arange(len(y)), test_size=0.5, random_state=seed)
            yield from [(first, second), (second, first)]


@pytest.mark.parametrize(
    ("test", "peer"), [("5x2cv_t", paired_ttest_5x2cv), ("5x2cv_f", combined_ftest_5x2cv)]
)
def test_five_by_two_agrees_with_mlxtend(test, peer):
    report = compare(PAIR, X, y, cv=MlxtendHalves(random_state=3), test=test)
    expected = peer(*PAIR.values(), X, y, random_seed=3)
    assert report.p_values.loc[0, ["statistic", "p_value"]].tolist() == pytest.approx(expected)
    with pytest.raises(ValueError, match="only for FiveByTwoCV"):
        compare(PAIR, X, y, cv=KFold(10), test=test)


@pytest.mark.parametrize("test", TESTS)
def test_an_interval_ends_where_the_test_starts_to_reject(test):
    differences = np.random.default_rng(0).normal(0.02, 0.03, 10)
    result = TESTS[test].run(differences, Design(1.0), 0.05)
    assert result.ci_low < result.ci_high
    for end in (result.ci_low, result.ci_high):
        assert TESTS[test].run(differences - end, Design(1.0), 0.05).p_value == pytest.approx(0.05)


@pytest.mark.parametrize("test", TESTS)
def test_identical_models_have_p_one(test):
    report = compare({"a": GaussianNB(), "b": GaussianNB()}, X, y, test=test)
    assert report.p_values.loc[0, "difference":"ci_high"].tolist() == [0, 0, 1, 0, 0]
    assert report.summary["tied_for_best"].all()


@pytest.mark.parametrize("test", TESTS)
def test_a_constant_difference_has_p_zero(test):
    scores = np.linspace(0.3, 0.9, 10)
    result = TESTS[test].run((scores + 0.1) - scores, Design(1.0), 0.05)
    assert result == pytest.approx((np.inf, 0, 0.1, 0.1))


def test_holm():
    adjusted = holm(np.array([0.04, np.nan, 0.01, 0.03, 0.6, 0.9]))
    np.testing.assert_allclose(adjusted, [0.12, np.nan, 0.05, 0.12, 1, 1])
    plain, corrected = (compare(THREE, X, y, correction=c).p_values for c in (None, "holm"))
    np.testing.assert_allclose(corrected["p_value"], holm(plain["p_value"].to_numpy()))
    assert (corrected["p_value"] > plain["p_value"]).any()


def test_tests_across_data_sets_agree_with_scipy():
    sets = {f"set {s}": make_classification(90, 6, flip_y=0.2, random_state=s) for s in range(6)}
    report = compare(THREE, sets, cv=3)
    means = report.summary.pivot(index="dataset", columns="model", values="mean").round(12)
    expected = stats.friedmanchisquare(*means.to_numpy().T)
    assert report.friedman.loc[0, ["statistic", "p_value"]].tolist() == pytest.approx(expected)
    ranks = stats.rankdata(-means, axis=1).mean(axis=0)
    assert report.ranks["mean_rank"].tolist() == pytest.approx(ranks)
    assert len(report.wilcoxon) == 3
    for row in report.wilcoxon.itertuples():
        expected = stats.wilcoxon((means[row.model_a] - means[row.model_b]).round(10))
        assert (row.statistic, row.p_value) == pytest.approx(tuple(expected))


def test_wilcoxon_drops_zeros_and_is_exact():
    assert wilcoxon(np.arange(6) / 100)[:2] == (0, 0.0625)
    differences = np.random.default_rng(0).normal(0.2, 1, 60)
    expected = stats.wilcoxon(differences, method="exact")
    assert wilcoxon(differences)[:2] == pytest.approx(tuple(expected))


@pytest.mark.parametrize("seed", range(5))
def test_wilcoxon_with_ties_counts_every_choice_of_signs(seed):
    differences = np.random.default_rng(seed).integers(-2, 5, 12) / 10
    nonzero = differences[differences != 0]
    ranks = stats.rankdata(np.abs(nonzero))
    sums = np.array(list(product([-1, 1], repeat=len(ranks)))) @ ranks
    expected = np.mean(np.abs(sums) >= abs(np.sign(nonzero) @ ranks))
    assert wilcoxon((differences + 0.7) - 0.7).p_value == pytest.approx(expected)


def test_identical_models_across_data_sets():
    report = compare(dict.fromkeys("abc", GaussianNB()), {"p": (X, y), "q": (-X, y)}, cv=2)
    assert [*report.friedman["p_value"], *report.wilcoxon["p_value"]] == [1, 1, 1, 1]
    assert report.verdict.startswith("a, b and c share the best mean rank")
