import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesind as bi
from bayesind.ratings.comparison import _correlation_tables
from bayesind.ratings.correlations import correlations
from bayesind.ratings.folds import HeldOut
from bayesind.ratings.reading import read_ratings
from tests.induction.oracles import names
from tests.induction.priors import oracles

RNG = np.random.default_rng(0)
SIMILARITY = {domain: oracles.random_similarity(RNG, 6) for domain in ("air", "land", "sea")}


def coverage(p):
    return {name: bi.baselines.similarity_coverage(s, **p) for name, s in SIMILARITY.items()}


MODELS = {
    "sum": {name: bi.baselines.sum_similarity(s) for name, s in SIMILARITY.items()},
    "coverage": (coverage, {"alpha": 0.5}),
}
RATINGS = pd.concat(
    [bi.generate_arguments(names(6), 2).assign(domain=name) for name in SIMILARITY],
    ignore_index=True,
)
RATINGS["rating"] = bi.evaluate(coverage({"alpha": 0.3}), RATINGS, by="domain").strength
RATINGS["rating"] += RNG.normal(0, 0.01, len(RATINGS))


def compared(ratings=RATINGS, **options):
    return bi.compare(MODELS, ratings, "domain", select=list(MODELS), resamples=400, **options)


@pytest.fixture(scope="module")
def random_folds():
    return compared()


def test_resampled_correlations_are_scipys_with_ties():
    x, y = RNG.integers(6, size=(2, 30)).astype(float)
    copies = RNG.multinomial(30, np.full(30, 1 / 30), 5)
    expected = [
        [measure(x.repeat(each), y.repeat(each)).statistic for each in copies]
        for measure in (stats.pearsonr, stats.spearmanr)
    ]
    np.testing.assert_allclose(correlations(x, x, y, copies.astype(float)), expected)


def test_the_planted_model_wins_and_is_selected(random_folds):
    table, fitted = random_folds.table.set_index("model"), random_folds.parameters
    assert table.gain_lower["coverage"] > 0 == table.gain["sum"]
    assert table.loc["selected"].equals(table.loc["coverage"])
    assert fitted.query("parameter == 'model'").choice.tolist() == ["coverage"] * 5
    np.testing.assert_allclose(fitted.query("parameter == 'alpha'").value, 0.3, atol=0.03)
    sizes = random_folds.predictions.query("model == 'sum'").groupby(["domain", "fold"]).size()
    assert set(sizes) == {12}


def test_a_model_with_nothing_to_fit_gets_its_plain_spearman_and_bootstrap(random_folds):
    rows = bi.evaluate(MODELS["sum"], RATINGS, by="domain").query("domain == 'sea'")
    pair = rows.strength.round(12).to_numpy(), rows.rating.to_numpy()
    cell = random_folds.cells.query("model == 'sum' and domain == 'sea'").iloc[0]
    assert cell.spearman == pytest.approx(stats.spearmanr(*pair).statistic)
    picks = RNG.integers(len(rows), size=(4000, len(rows)))
    resampled = stats.pearsonr(*(stats.rankdata(v[picks], axis=1) for v in pair), axis=1).statistic
    # The 2.5% point of 400 draws has a standard error of about 0.15 standard deviations.
    np.testing.assert_allclose(
        [cell.spearman_lower, cell.spearman_upper],
        np.quantile(resampled, [0.025, 0.975]),
        atol=0.6 * resampled.std(),
    )


@pytest.mark.parametrize("holdout", [None, "domain"])
def test_held_out_ratings_reach_neither_the_fit_nor_the_choice(random_folds, holdout):
    before = compared(holdout=holdout) if holdout else random_folds
    fold = before.predictions.fold[0]
    unseen = (before.predictions.fold == fold).to_numpy()
    misleading = 50 * bi.evaluate(MODELS["sum"], RATINGS, by="domain").strength
    changed = RATINGS.assign(rating=RATINGS.rating.mask(unseen[: len(RATINGS)], misleading))
    after = compared(changed, holdout=holdout)
    held, held_after = (each.predictions[["strength", "score", "rank"]] for each in (before, after))
    np.testing.assert_allclose(held[unseen], held_after[unseen], atol=1e-5)
    assert np.abs(held - held_after)[~unseen].max(axis=None) > 0.01


def test_a_held_out_domain_cannot_tip_an_even_choice():
    models = {name: bi.baselines.sum_similarity(SIMILARITY[name]) for name in ("air", "sea")}
    noise, choices = np.random.default_rng(1).random(len(RATINGS)), set()
    for favoured in models.values():
        strength = bi.evaluate(favoured, RATINGS).strength
        ratings = RATINGS.assign(rating=strength.where(RATINGS.domain == "land", noise))
        result = bi.compare(models, ratings, "domain", holdout="domain", select=list(models))
        choices |= set(result.parameters.query("model == 'selected' and held_out == 'land'").choice)
    assert len(choices) == 1


def test_more_folds_compile_nothing_more(random_folds, compilations):
    counts = []
    for folds in (2, 9):
        with compilations() as compiled:
            bi.compare(MODELS, RATINGS, "domain", folds=folds)
        counts.append(len(compiled))
    assert counts == [len(MODELS)] * 2


def test_strengths_that_differ_only_by_rounding_predict_nothing():
    """With weak sampling and "all", a tree gives every single premise the same strength."""
    model = bi.RatingModel(bi.priors.tree_from_similarity(SIMILARITY["sea"]), general="all")
    ratings = pd.DataFrame({"premises": names(6), "conclusion": "g", "rating": range(6)})
    result = bi.compare({"tree": model}, ratings, groups={"g": names(6)})
    assert not result.table.drop(columns="model").any(axis=None)
    assert "equally strong" in result.notes[0]


def test_a_fit_that_ends_where_its_constructor_refuses_is_not_scored():
    most, mean = (bi.evaluate(coverage({"alpha": a}), RATINGS, by="domain") for a in (1, 0))
    beyond = RATINGS.assign(rating=1.5 * most.strength - 0.5 * mean.strength)
    model = (lambda p: coverage({"alpha": p["percent"] / 100}), {"percent": 50})
    with pytest.raises(bi.InputError, match=r"alpha must be.*`bounds` that keep 'percent'"):
        bi.compare({"coverage": model}, beyond, "domain", folds=2)


def test_a_reversed_scale_and_an_argument_in_two_folds_are_noted(random_folds):
    twice = pd.concat([RATINGS.assign(person=name, rating=-RATINGS.rating) for name in "ab"])
    notes = bi.compare({"sum": MODELS["sum"]}, twice, "domain", holdout="person").notes
    assert "more than one person" in notes[0]
    assert "negate the ratings" in notes[1]
    assert not random_folds.notes


def test_the_bootstrap_keeps_one_cells_resamples_at_a_time():
    held = {"model": HeldOut(*RNG.random((3, len(RATINGS))))}
    read = read_ratings(RATINGS.assign(cell=RATINGS.index // 3), "rating", "cell")
    tracemalloc.start()
    _correlation_tables(held, read, 2000, 0.95, np.random.default_rng(0))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(read.cells) * 2 * 2000 * 8


def test_a_plot_names_the_table_that_it_takes(random_folds):
    with pytest.raises(bi.InputError, match=r"`\.table`"):
        bi.plots.ratings.correlations(random_folds)
    with pytest.raises(bi.InputError, match=r"`\.predictions`"):
        bi.plots.ratings.scatter(random_folds.table)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"models": {}}, "one or more"),
        ({"models": {"odd": 3}}, "The model 'odd'"),
        ({"by": None}, "mapping of priors and `by`"),
        ({"select": ["covrage"]}, "Did you mean 'coverage'"),
        ({"select": ["sum"], "folds": 2}, "three or more"),
        ({"holdout": ["domain"]}, "one column"),
        (
            {
                "ratings": pd.concat([RATINGS.assign(lab=lab) for lab in range(100)]),
                "holdout": "lab",
                "select": ["sum"],
            },
            "5,152 fits of 18,000 arguments",
        ),
        ({"folds": 1}, "folds must"),
        ({"holdout": "lab", "ratings": RATINGS.assign(lab="ours")}, "1 different values"),
        ({"ratings": RATINGS.replace("sea", "see")}, "row 120, column 'domain'"),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises(bi.InputError, match=message):
        bi.compare(**{"models": MODELS, "ratings": RATINGS, "by": "domain"} | changes)
