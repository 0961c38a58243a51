import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

import bayesind as bi
from tests.induction.oracles import named, names, square
from tests.induction.priors import oracles

N = 70
RNG = np.random.default_rng(0)
S, F = RNG.normal(size=(N, N)), RNG.random((N, 9))
GROUPS = {"most": list(range(60)), "few": list(range(25)), "other": list(range(20, N))}
MODELS = {
    "max": (
        lambda: bi.baselines.max_similarity(square(S)),
        lambda p, c: oracles.mean_score(max, S, p, c),
    ),
    "sum": (
        lambda: bi.baselines.sum_similarity(square(S)),
        lambda p, c: oracles.mean_score(sum, S, p, c),
    ),
    "coverage": (
        lambda: bi.baselines.similarity_coverage(square(S), 0.3),
        lambda p, c: oracles.coverage_score(S, 0.3, p, c, GROUPS.values()),
    ),
    "overlap": (
        lambda: bi.baselines.feature_overlap(pd.DataFrame(F, names(N))),
        lambda p, c: oracles.overlap_score(F, p, c),
    ),
}


@pytest.mark.parametrize("kind", MODELS)
def test_baselines_agree_with_their_formulas(kind):
    (model, formula), texts, expected = MODELS[kind], [], []
    for _ in range(150):
        *premises, category = RNG.choice(N, RNG.integers(2, 6), replace=False)
        conclusion = RNG.choice([f"c{category}"] * 4 + list(GROUPS))
        texts.append("; ".join(f"c{i}" for i in premises) + f" -> {conclusion}")
        expected.append(formula(premises, GROUPS.get(conclusion, [category])))
    result = bi.evaluate(model(), texts, groups=named(GROUPS) | {"elsewhere": ["x", "c1"]})
    np.testing.assert_allclose(result.strength, expected, atol=1e-12)
    assert list(result) == ["premises", "conclusion", "strength"]


def test_a_column_picks_each_rows_baseline_and_masks_work_too():
    frame = pd.DataFrame({"premises": "c0; c1", "conclusion": "c2", "kind": ["sum", "max"]})
    both = {kind: MODELS[kind][0]() for kind in ("max", "sum")}
    expected = [S[:2, 2].sum(), S[:2, 2].max()]
    np.testing.assert_allclose(bi.evaluate(both, frame, by="kind").strength, expected)
    masks = bi.Arguments.from_masks(names(3), 3, 0, 4)
    assert bi.evaluate(both["sum"], masks).strength.tolist() == expected[:1]
    with pytest.raises(bi.InputError, match="Evaluate them apart"):
        bi.evaluate(both | {"max": bi.priors.tree("(c0,c1,c2);")}, frame, by="kind")


@pytest.mark.parametrize(
    ("argument", "options", "message"),
    [
        ("c0; not c1 -> c2", {}, r"arguments\[1\] has a negative premise"),
        ("-> c2", {}, "no premise"),
        ("c0 -> not c2", {}, "negative conclusion"),
        ("c0 -> some few", {"groups": named(GROUPS)}, "'some'"),
        ("c0 -> c2", {"sampling": "strong"}, "no sampling"),
        ("c0 -> c2", {"groups": {"g": ["c0", "c2", "c300"]}}, "'c300', which is not a category"),
    ],
)
def test_what_a_baseline_cannot_score_is_refused(argument, options, message):
    with pytest.raises(bi.InputError, match=message):
        bi.evaluate(MODELS["coverage"][0](), ["c0 -> c1", argument], **options)


def spearmans(data, constructor, **options):
    models = {domain: constructor(square) for domain, square in data.similarity.items()}
    result = bi.evaluate(models, data.ratings, groups=data.groups, by="domain", **options)
    cells = result.groupby(["domain", "type", "premise_count"])
    return [spearmanr(cell.strength.round(12), cell.rating).statistic for _, cell in cells]


@pytest.mark.parametrize(
    ("kind", "recomputed", "published"),
    [("max", [0.865, 0.907], [0.87, 0.91]), ("sum", [-0.331, 0.869], [-0.33, 0.87])],
)
def test_sanjana_and_tenenbaums_baselines(public_data, kind, recomputed, published):
    found = spearmans(bi.datasets.osherson1990(), getattr(bi.baselines, f"{kind}_similarity"))
    np.testing.assert_allclose(found, recomputed, atol=0.001)
    np.testing.assert_allclose(found, published, atol=0.005)


def test_similarity_coverage_on_hans_twelve_cells(public_data):
    found = spearmans(bi.datasets.han2024(), bi.baselines.similarity_coverage)
    assert len(found) == 12
    assert np.mean(found) == pytest.approx(0.601, abs=0.005)
