"""The heavy-tailed prior on alpha, known labels, and observations with no groups."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import gammaln

import bayesind as bi
from tests.overhypotheses import cases, oracles

HITS = np.array([18, 17, 16, 15, 14, 14, 13, 12, 11, 11, 10, 10, 10, 10, 10, 9, 8, 7])
LATER = [346, 298, 276, 222, 273, 270, 263, 210, 269, 230, 264, 256, 303, 264, 226, 285, 316, 200]
BATTERS = np.column_stack([HITS, 45 - HITS])  # Efron and Morris (1975)
# counts; alpha's 2.5%, median and 97.5% points; the last group's next draw; the log evidence
TABLE = [
    (cases.UNIFORM_BAGS, [0.0007, 0.0190, 0.104], 0.9874525, -19.470033),
    (cases.MIXED_BAGS, [38.7, 242, 6880], 0.5045306, -285.885227),
    ([[1, 0]], [1 / 39, 1, 39], 5 / 6, -0.693147),
    (BATTERS, [21.8, 99.7, 2070], 0.2315947, -475.903416),
    ("rats", [8.03, 14.9, 30.2], 0.2124695, -736.813068),
]


@pytest.mark.parametrize(("counts", "alpha", "following", "log_evidence"), TABLE)
def test_known_answers(counts, alpha, following, log_evidence, request):
    if isinstance(counts, str):
        counts = cases.rats(request.getfixturevalue("public_data"))
    fit = bi.fit_overhypothesis(counts)
    assert fit.method == "exact"
    # The quantiles are known to three digits, or to four decimals.
    assert_allclose(fit.alpha[["lower", "median", "upper"]].iloc[0], alpha, 4e-3, 5e-5)
    assert_allclose(
        [fit.predictive().iloc[-1, 0], fit.log_evidence], [following, log_evidence], 0, 1e-6
    )
    sampled = bi.fit_overhypothesis(counts, method="nuts")
    error = 1 / np.sqrt(sampled.diagnostics["ess"].min())
    below = (sampled.draws["alpha"].to_numpy() < fit.alpha["median"].item()).mean()
    assert below == pytest.approx(0.5, abs=4 * 0.5 * error)
    assert sampled.predictive().iloc[-1, 0] == pytest.approx(following, abs=4 * 0.15 * error)


def test_the_batters_are_predicted_as_well_as_by_pooling():
    def error(**prior):
        predicted = bi.fit_overhypothesis(BATTERS, **prior).predictive().iloc[:, 0]
        return ((predicted - np.divide(LATER, 1000)) ** 2).sum()

    assert_allclose([error(), error(rate=1)], [0.0227, 0.0582], 0, 5e-5)


def test_the_mean_of_the_prior_is_that_of_its_cut_off():
    assert bi.fit_overhypothesis([[1, 0]]).alpha["mean"].item() == pytest.approx(np.log(1e9) - 1)


def test_the_papers_orderings_hold():
    uniform, mixed = map(bi.fit_overhypothesis, (cases.UNIFORM_BAGS, cases.MIXED_BAGS))
    assert uniform.predictive().iloc[-1, 0] > 0.75 > mixed.predictive().iloc[-1, 0]
    shapes = bi.fit_overhypothesis(cases.shape_bias())
    new, trained = (shapes.choose(*asked).iloc[0] for asked, _ in cases.SHAPE_CHOICES)
    assert trained > new > 0.5


def test_exact_kinds_agree_with_separate_fits_of_each_kind():
    counts = np.array([[40, 0], [1, 0], [200, 190], [95, 105], [3, 30]])

    def weight(kind):
        return np.log(0.5) + gammaln(len(kind)) + bi.fit_overhypothesis(counts[kind]).log_evidence

    each = [sum(map(weight, partition)) for partition in oracles.partitions(list(range(5)))]
    expected = np.logaddexp.reduce(each) - np.log(0.5 + np.arange(5)).sum()
    assert bi.fit_kinds(counts).log_evidence == pytest.approx(expected, abs=1e-8)


def test_known_labels_condition_on_the_partitions_that_agree():
    def agreeing(table):
        joint = oracles.kinds([table])
        return {at: weight for at, weight in joint.items() if at[0] == at[3] != at[2]}

    table = np.array(cases.SIX[:5])
    kinds = bi.fit_kinds(table, 1, known={0: "x", 3: "X", 2: "y", 4: None})
    evidence, together, _ = oracles.summary(agreeing(table))
    assert_allclose(kinds.coassignment, together, 0, 1e-10)
    assert kinds.log_evidence == pytest.approx(np.log(evidence / sum(agreeing(0 * table).values())))
    assert kinds.n_kinds[1] == 0 and kinds.n_kinds.sum() == pytest.approx(1)
    drawn = kinds.sample(200)["partition"].to_numpy()
    assert (drawn[:, 0] == drawn[:, 3]).all() and (drawn[:, 0] != drawn[:, 2]).all()
    with pytest.raises(bi.InputError, match="There is no group '9'"):
        bi.fit_kinds(table, known={9: "x"})
    with pytest.raises(bi.InputError, match="no known labels"):
        bi.fit_kinds(table, method="enumerate", known={0: "x"})


def test_observations_with_no_groups_are_clustered(cli, tmp_path):
    rows = pd.DataFrame([["a"] * 6] * 3 + [["b"] * 6] * 3, list("uvwxyz"), list("ABCDEF"))
    counts = bi.Counts.from_observations(rows)
    assert bi.fit_kinds(counts).partition.to_dict() == dict(
        zip("uvwxyz", [0, 0, 0, 1, 1, 1], strict=True)
    )
    with pytest.raises(bi.InputError, match="which column names the groups"):
        bi.fit_overhypothesis(counts)
    rows.to_csv(tmp_path / "rows.csv", index=False)
    done = cli("overhypothesis", tmp_path / "rows.csv", "--observations", "--kinds")
    assert done.code == 0 and done.out.split()[-1] == "6,1" and "each row was a group" in done.err
