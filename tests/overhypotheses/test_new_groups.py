"""Theta, and groups that were not fitted, against lists of all partitions and closed forms."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import beta

import bayesind as bi
from tests.overhypotheses import oracles

TABLES = {"a": np.array([[6, 0, 0], [0, 5, 0], [2, 2, 1], [1, 2, 2]])}
TABLES["b"] = np.array([[2, 2], [1, 3], [4, 0], [0, 0]])
NEW = {"a": np.array([[0, 0, 4], [1, 1, 1], [0, 0, 0]]), "b": np.array([[1, 1], [0, 0], [0, 0]])}


def with_new(row, more=(0, 0, 0)):
    added = NEW["a"][row] + more, NEW["b"][row]
    return oracles.kinds([np.vstack(pair) for pair in zip(TABLES.values(), added, strict=True)])


def test_scores_predictions_and_kinds_of_new_groups():
    kinds, evidence = bi.fit_kinds(TABLES, rate=1), sum(oracles.kinds([*TABLES.values()]).values())
    partition = kinds.partition.to_numpy()
    for row in range(3):
        joint = with_new(row)
        total = sum(joint.values())
        assert_allclose(kinds.log_score(NEW).iloc[row], np.log(total / evidence), 0, 1e-9)
        following = [sum(with_new(row, one).values()) / total for one in np.eye(3, dtype=int)]
        assert_allclose(kinds.predictive("a", NEW).iloc[row], following, 1e-9)
        joining = np.zeros(partition.max() + 2)
        for labels, weight in joint.items():
            mates = partition[np.equal(labels[:-1], labels[-1])].tolist() or [-1]
            np.add.at(joining, mates, weight / total / len(mates))
        assert_allclose(kinds.classify(NEW).iloc[row], joining, 1e-9)


def test_one_kind_scores_a_group_as_a_ratio_of_evidences():
    before, both = TABLES["a"], np.vstack([TABLES["a"], NEW["a"][:1]])
    expected = oracles.log_evidence(both) - oracles.log_evidence(before)
    assert bi.fit_overhypothesis(before, rate=1).log_score(NEW["a"]).iloc[0] == pytest.approx(
        expected
    )


def test_a_sampler_agrees_with_the_exact_route():
    exact, sampled = (bi.fit_kinds(TABLES, rate=1, method=method) for method in ("exact", "gibbs"))
    # With an effective size of 400 or more, a probability has a standard error of at most 0.025.
    assert_allclose(sampled.classify(NEW), exact.classify(NEW), 0, 0.075)
    assert_allclose(np.exp(sampled.log_score(NEW)), np.exp(exact.log_score(NEW)), 0.15)
    assert_allclose(sampled.theta("a"), exact.theta("a"), 0, 0.075)


def test_members_say_how_surely_each_belongs():
    table = np.array([[9, 0], [10, 0], [8, 0], [5, 5]])
    joint = oracles.kinds([table], concentration=2.0)
    total, together, _ = oracles.summary(joint)
    members = bi.fit_kinds(table, rate=1, concentration=2.0).members
    assert members["kind"].tolist() == [0, 0, 0, 1] and members["group"].tolist() == [1, 0, 2, 3]
    alone = sum(weight for labels, weight in joint.items() if labels.count(labels[3]) == 1) / total
    assert_allclose(members["probability"][[0, 3]], [together[1, [0, 2]].mean(), alone], 1e-9)


def test_theta_with_known_parameters_is_a_beta_distribution():
    theta = bi.fit_overhypothesis([[30, 10], [1, 3]], rate=1, alpha=4, beta=[1, 3]).theta()
    for group, (a, b) in enumerate([(31, 13), (2, 6)]):
        mean, *ends = theta.loc[group, 0]
        assert mean == pytest.approx(a / (a + b))
        # A level's standard error is sqrt(0.025 * 0.975 / 4000) = 0.0025.
        assert_allclose(beta.cdf(ends, a, b), [0.025, 0.975], 0, 0.01)


def test_new_counts_are_matched_by_name():
    fit = bi.fit_overhypothesis(pd.DataFrame(TABLES["a"], columns=["red", "green", "blue"]), rate=1)
    whole = fit.log_score(pd.DataFrame({"red": [1], "green": [0], "blue": [3]}))
    assert_allclose(fit.log_score(pd.DataFrame({"Blue": [3], "red": [1]})), whole)
    with pytest.raises(bi.InputError, match="has no value 'pink'"):
        fit.log_score(pd.DataFrame({"red": [1], "pink": [2]}))
    with pytest.raises(bi.InputError, match="several dimensions"):
        bi.fit_kinds(TABLES, rate=1).classify(NEW["a"])


def test_the_command_scores_new_groups_and_draws_shrinkage(cli, tmp_path):
    (tmp_path / "seen.csv").write_text(
        "group,colour\na,red\na,red\nb,blue\nb,blue\nc,red\nc,blue\n"
    )
    (tmp_path / "new.csv").write_text("group,colour\nx,blue\nx,blue\n")
    words = (
        "overhypothesis",
        tmp_path / "seen.csv",
        "--observations",
        "--kinds",
        "--theta",
        "--rate",
        1,
    )
    assert cli(*words, "--new", tmp_path / "new.csv", "--out", tmp_path / "run").code == 0
    run = bi.load_run(tmp_path / "run")
    expected = bi.fit_kinds([[2, 0], [0, 2], [1, 1]], rate=1).log_score([[0, 2]])
    assert_allclose(run.tables["new_groups"]["log_score"], expected)
    assert run.tables["new_kinds"]["probability"].sum() == pytest.approx(1)
    assert any("Shrinkage" in str(figure) for figure in run.manifest["figures"])


def test_a_vast_new_group_is_refused_at_once():
    with pytest.raises(bi.InputError, match="Give fewer, or fit with a `rate`"):
        bi.fit_kinds([[9, 0], [0, 8], [10, 0], [0, 9], [5, 4], [4, 5]]).log_score([[10**5, 10**5]])


def test_one_new_object_is_classified_by_its_known_label():
    animals = pd.DataFrame(
        {"coat": ["fur"] * 3 + ["scales"] * 3, "legs": [4, 4, 2, 0, 0, 0]}, list("abcdef")
    )
    kinds = bi.fit_kinds(bi.Counts.from_observations(animals), known={"a": "mammal", "e": "fish"})
    assert kinds.members["label"].tolist() == ["mammal"] * 3 + ["fish"] * 3
    one, both = (bi.Counts.from_observations(animals.iloc[rows]) for rows in ([3], [3, 0]))
    joining = kinds.classify(one).rename(columns=kinds.labels)
    assert joining.idxmax(axis=1).tolist() == ["fish"]
    assert joining.iloc[0].tolist() == pytest.approx(kinds.classify(both).iloc[0].tolist())
    with pytest.raises(bi.InputError, match="'coat' has fewer than two values"):
        bi.fit_kinds(one)


def test_a_labelled_kind_has_the_probability_of_its_label(tmp_path):
    seen, known = [[9, 0], [0, 9]] + [[5, 5]] * 4, {0: 1, 1: 2}
    kinds, refit = (bi.fit_kinds(rows, known=known) for rows in (seen, [*seen, [3, 1]]))
    (tmp_path / "new.csv").write_text("bag,0,1\nz,3,1\n")
    joining = kinds.classify(bi.Declared(tmp_path / "new.csv", header_rows=1))
    assert joining.sum(axis=1).tolist() == pytest.approx([1])
    by_label = joining.iloc[0][list(kinds.labels)]
    assert by_label.tolist() == pytest.approx(refit.coassignment.iloc[-1, :2].tolist())
    members = kinds.members.dropna()
    with_label = kinds.coassignment.to_numpy()[members["group"], members["label"].astype(int) - 1]
    assert members["probability"].tolist() == pytest.approx(with_label)
    assert kinds.log_score(pd.DataFrame({1: [3]})).item() == kinds.log_score([[0, 3]]).item()
