import io
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayesind as bi
from experiments.ratings import phenomena
from tests.induction.oracles import names
from tests.induction.priors import oracles

ROOT = Path(__file__).parents[3]
SIMILARITY = oracles.random_similarity(np.random.default_rng(0), 5)
FEATURES = pd.DataFrame(np.random.default_rng(0).random((5, 4)), names(5), list("wxyz"))
WEB = pd.DataFrame({"prey": names(4), "predator": names(5)[1:]})
INPUTS = {
    "causal": WEB,
    "clusters": SIMILARITY,
    "gaussian": SIMILARITY,
    "threshold": FEATURES[["x"]],
    "feature_overlap": FEATURES,
    "similarity_coverage": SIMILARITY,
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SIMILARITY.to_csv("similarity.csv")
    FEATURES.to_csv("features.csv")
    arguments = bi.generate_arguments(names(5), [1, 2])
    parts = [bi.priors.clusters(SIMILARITY, 2, 3.0), bi.priors.threshold(FEATURES[["x"]])]
    strength = bi.evaluate(bi.priors.mix(parts, [3, 1]), arguments, 0.4).strength
    arguments.assign(rating=100 * strength).to_csv("ratings.csv", index=False)
    return tmp_path


@pytest.mark.parametrize("kind", INPUTS)
def test_the_command_gives_the_librarys_strength(cli, tmp_path, kind):
    INPUTS[kind].to_csv(tmp_path / "input.csv")
    done = cli("evaluate", "c0; c3 -> c2", "--prior", kind, "--data", tmp_path / "input.csv")
    model = (getattr(bi.priors, kind, None) or getattr(bi.baselines, kind))(INPUTS[kind])
    expected = bi.evaluate(model, "c0; c3 -> c2")
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(done.out)), expected, check_dtype=False)


def test_a_config_nests_mixes_and_conversions(folder):
    similarity = {"kind": "similarity_from_features", "frame": "features.csv", "measure": "cosine"}
    covariance = {"kind": "covariance_from_similarity", "similarity": similarity, "scale": 2}
    web = {"kind": "causal", "edges": WEB.to_numpy().tolist()}
    inner = {"kind": "mix", "priors": [web, {"kind": "gaussian", "covariance": covariance}]}
    near = {"kind": "clusters", "similarity": "similarity.csv"}
    prior = {"kind": "mix", "priors": {"a": inner, "b": near}, "weights": {"b": 1, "a": 3}}
    config = {"model": "induction", "prior": prior, "arguments": ["c0; c3 -> c2"]}
    run = bi.run_config(config, "run", figures=False)
    square = bi.covariance_from_similarity(bi.similarity_from_features(FEATURES, "cosine"), 2)
    parts = [bi.priors.causal(WEB), bi.priors.gaussian(square), bi.priors.clusters(SIMILARITY)]
    expected = bi.evaluate(bi.priors.mix(parts, [1.5, 1.5, 1]), "c0; c3 -> c2")
    assert run.table.strength[0] == pytest.approx(expected.strength[0])
    covariance["scale"] = -1
    with pytest.raises(bi.InputError, match="scale must be"):
        bi.run_config(config, "other")


def study(**changes):
    parts = {
        "near": {"kind": "clusters", "unions": 2},
        "scale": {"kind": "threshold", "positions": FEATURES["x"].to_dict()},
    }
    mix = {
        "prior": {"kind": "mix", "priors": parts},
        "fit": ["weights", "priors.near.phi", "theta"],
    }
    models = {"max": {"prior": {"kind": "max_similarity"}}, "mix": mix}
    files = {"ratings": "ratings.csv", "similarity": "similarity.csv"}
    return {"model": "ratings", "models": models, "folds": 2, **files, **changes}


def test_a_config_fits_and_compares_on_a_users_file(folder):
    run = bi.run_config(study(), "run")
    assert run.table.set_index("model").pearson["mix"] > 0.9999 > run.table.pearson[0]
    fitted = run.tables["parameters"].query("model == 'mix' and held_out == 'nothing'")
    first, second, phi, theta, _ = fitted.value
    assert [first / second, phi, theta] == pytest.approx([3, 3, 0.4], rel=1e-2)
    assert len(run.manifest["figures"]) == 3


def test_each_domain_gets_its_own_similarity_and_shares_the_parameters(folder):
    squares = {"land": SIMILARITY, "sea": oracles.random_similarity(np.random.default_rng(1), 5)}
    squares["sea"].to_csv("sea.csv")
    frame = pd.concat([bi.generate_arguments(names(5), 2).assign(domain=name) for name in squares])
    planted = {name: bi.baselines.similarity_coverage(s, 0.2) for name, s in squares.items()}
    frame["rating"] = bi.evaluate(planted, frame, by="domain").strength.to_numpy()
    frame.to_csv("ratings.csv", index=False)
    priors = {name: {"kind": "similarity_coverage"} for name in squares}
    config = study(
        models={"coverage": {"priors": priors, "fit": ["alpha"]}},
        similarity={"Sea": "sea.csv", "Land": "similarity.csv"},
        by="domain",
        holdout="domain",
    )
    fitted = bi.run_config(config, "run", figures=False).tables["parameters"]
    assert fitted.query("parameter == 'alpha'").value.tolist() == pytest.approx([0.2] * 3, rel=1e-3)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"dataset": "han2024"}, "either `ratings`"),
        ({"similarity": None}, "models.max: the prior has no `similarity`"),
        ({"models": {"m": {"prior": {"kind": "clusters"}, "fit": ["phy"]}}}, "Did you mean 'phi'"),
        ({"models": {"m": {"prior": {"kind": "clusters"}, "fit": ["unions"]}}}, "not one of"),
        ({"models": {"m": {"prior": {"kind": "clusters", "phi": 0}}}}, "models.m: phi must"),
        ({"models": {"m": {"prior": {"kind": "clusters", "fi": 1}}}}, "models.m.prior.fi"),
        ({"models": {"m": {}}}, "either `prior`"),
        ({"select": ["mux"]}, "Did you mean"),
    ],
)
def test_a_bad_config_is_refused_before_any_work(folder, changes, message):
    with pytest.raises(bi.InputError, match=message):
        bi.run_config(study(**changes), "run")
    assert not (folder / "run").exists()


def test_the_comparisons_config_runs_scaled_down(public_data, tmp_path):
    path = ROOT / "configs" / "experiments" / "ratings-comparison.toml"
    config = tomllib.loads(path.read_text(encoding="utf-8"))
    config["models"] = {name: config["models"][name] for name in ("max-similarity", "clusters")}
    config["models"]["clusters"]["fit"] = []
    run = bi.run_config(config | {"select": [], "resamples": 50}, tmp_path, figures=False)
    assert run.tables["cells"].groupby("case").size().to_dict() == {"han": 24, "osherson": 4}
    assert run.claims.dropna(subset="computed").verdict.tolist() == ["agrees"] * 2 + ["differs"] * 2


def test_the_phenomena_that_follow_from_a_models_form(public_data):
    pairs = bi.datasets.osherson_phenomena()
    similarity = bi.similarity_from_features(phenomena.FEATURES, "cosine")
    typicality, specificity, asymmetry, non_monotonicity, fallacy = 1, 3, 8, 9, 11
    coverage = phenomena.verdicts(pairs, bi.baselines.similarity_coverage(similarity))
    assert set(coverage[[typicality, specificity, non_monotonicity, fallacy]]) == {"yes"}
    tree = phenomena.verdicts(pairs, bi.priors.tree_from_similarity(similarity))
    assert tree[[typicality, specificity, asymmetry, fallacy]].tolist() == [
        "tie",
        "yes",
        "tie",
        "no",
    ]
