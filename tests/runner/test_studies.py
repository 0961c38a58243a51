"""The project's own configs, with the real models."""

import re
import tomllib
from pathlib import Path

import jax
import numpy as np
import pytest

import bayesind as bi
from bayesind.runner.config.reading import read_config
from bayesind.runner.config.sweep import plan_cells
from experiments import reproduce
from tests.runner.reference import PAGE, SECTION, reference

CONFIGS = Path(__file__).parents[2] / "configs"
SAMPLERS = ("nuts", "enumerate", "gibbs")
TREE = "((cow:0.2,horse:0.2):0.5,ferret:0.7);"


def scaled_down(path):
    """Few simulated data sets; and, as each takes seconds to compile, one config's samplers."""
    config = tomllib.loads(path.read_text(encoding="utf-8"))
    if config["model"] == "curve-simulation":
        config["sets"] = 20
        config["sweep"] = {key: values[:2] for key, values in config.get("sweep", {}).items()}
    if config["model"] == "profile":  # tests/runner/profiling checks every workload
        config["cases"] = {"points": config["cases"]["points"] | {"sweep": {"size": [100]}}}
    if path.stem != "kemp-marbles":
        cases = config.get("cases", {}).items()
        config["cases"] = {name: case for name, case in cases if case.get("method") not in SAMPLERS}
    return config


@pytest.mark.parametrize("path", sorted(CONFIGS.rglob("*.toml")), ids=lambda path: path.stem)
def test_every_config_is_valid_and_runs(path, tmp_path, monkeypatch):
    if path.stem == "kinds-dative":
        pytest.skip("it needs public data; tests/overhypotheses/test_real_data.py runs it")
    assert plan_cells(read_config(path)).cells
    if path.stem.startswith("ratings-"):
        pytest.skip("it needs public data; tests/runner/jobs runs it")
    monkeypatch.chdir(path.parent)
    run = bi.run_config(scaled_down(path), tmp_path)
    assert len(run.table)
    assert run.manifest["figures"]
    assert run.manifest["question"]
    if run.manifest["model"] != "curve-simulation":
        assert "fails" not in set(run.claims.dropna(subset="computed")["verdict"])
    for cell in run.manifest["draws"]:
        assert run.draws(int(cell)).sizes["chain"] > 1


def test_the_manuals_example_gives_the_librarys_numbers(tmp_path):
    sweep, _, claim = re.findall(r"```toml\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    run = bi.run_config(tomllib.loads(sweep + claim), tmp_path, figures=False)
    looped = [
        bi.evaluate(bi.priors.tree(TREE, rate), ["cow -> horse", "cow -> ferret"], sampling)
        for rate in (0.1, 1, 10)
        for sampling in ("weak", "strong")
    ]
    np.testing.assert_array_equal(run.table["strength"], np.ravel([t["strength"] for t in looped]))
    assert run.claims["verdict"].tolist() == ["agrees"]


def test_cells_of_one_shape_share_their_compilation(tmp_path, compilations):
    def compiled_by(rates):
        jax.clear_caches()
        prior = {"kind": "pairwise", "similarity": bi.examples.FOLDER / "mammals/similarity.csv"}
        config = {"model": "induction", "prior": prior, "arguments": {"size": 500}}
        with compilations() as compiled:
            sweep = {"prior.coupling": rates}
            bi.run_config(config | {"sweep": sweep}, tmp_path / str(len(rates)), figures=False)
        return len(compiled)

    assert 0 < compiled_by([1]) == compiled_by([1, 2, 3])


def test_the_reference_is_the_schemas():
    written = SECTION.search(PAGE.read_text(encoding="utf-8"))[0]
    assert written == reference(), "Run: python -m tests.runner.reference"


@pytest.mark.parametrize(("stated", "code", "verdict"), [(0.64, 0, "agrees"), (0.7, 1, "fails")])
def test_reproduce_shows_each_claim_and_fails_with_one(study, capsys, stated, code, verdict):
    config = study(
        "names.size = 1\n[[claim]]\nsays = 'So it is.'\ntable = 'totals'\ncolumn = 'total'\n"
        f"stated = {stated}\ntolerance = 0.005\nreconstructed = true"
    )
    assert reproduce.main([str(config), "--no-figures"]) == code
    assert re.search(rf"{verdict} +{stated} ± 0.005 +0.636962 \* So it", capsys.readouterr().out)
