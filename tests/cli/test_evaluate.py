import io

import numpy as np
import pandas as pd
import pytest

import bayesind as bi


@pytest.fixture
def arguments(tmp_path):
    path = tmp_path / "arguments.csv"
    path.write_text("item,premises,conclusion\n007,cow; not wolf,horse\n8,lion,carnivore\n")
    return path


@pytest.mark.parametrize(
    ("kind", "data", "settings"),
    [
        ("tree", bi.examples.mammal_tree, {"rate": 2.0, "base_rate": 0.3}),
        ("features", bi.examples.mammal_features, {"noise": 0.1}),
        ("pairwise", bi.examples.mammal_similarity, {"coupling": 5}),
    ],
)
def test_the_command_gives_what_python_gives(cli, arguments, kind, data, settings):
    groups = bi.examples.mammal_groups
    words = [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]
    words += ["--prior", kind, "--data", data, "--groups", groups, "--general", "share"]
    done = cli("evaluate", arguments, *words)
    prior = getattr(bi.priors, kind)(data, **settings)
    expected = bi.evaluate(prior, arguments, groups=groups, general="share")
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(done.out), dtype={"item": str}), expected)


def test_a_table_comes_from_a_npz_file(cli, tmp_path):
    weights = np.log([0.2, 0.05, 0.05, 0.7])
    np.savez(tmp_path / "p.npz", categories=["cow", "horse"], log_weights=weights)
    words = ["--data", tmp_path / "p.npz", "--sampling", "0.5", "--out", tmp_path / "out.xlsx"]
    assert cli("evaluate", "cow -> horse", "--prior", "table", *words).code == 0
    assert bi.read_table(tmp_path / "out.xlsx").strength.item() == pytest.approx(28 / 31)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--prior", "tree", "--data", bi.examples.mammal_tree], "row 3: 'carnivore' is not"),
        (["--prior", "tre", "--data", "x"], "Did you mean 'tree'"),
        (["--prior", "tree", "--data", "((a,b);"], "not one whole tree"),
        (["--prior", "tree", "--data", "(a,b);", "--set", "rat=1"], "Did you mean 'rate'"),
        (["--prior", "table", "--data", bi.examples.mammal_tree], "np.savez"),
        (["--prior", "features", "--data", "nowhere.csv"], "no file nowhere.csv"),
    ],
)
def test_bad_input_leaves_the_output_as_it_was(cli, arguments, tmp_path, words, message):
    (tmp_path / "out.csv").write_text("mine")
    done = cli("evaluate", arguments, *words, "--out", tmp_path / "out.csv")
    assert (done.code, done.out, (tmp_path / "out.csv").read_text()) == (2, "", "mine")
    assert message in done.err and done.err.count("\n") == 1


def test_the_quickstart_shows_heits_three_effects(cli, tmp_path):
    done = cli(
        "run", bi.examples.FOLDER / "quickstart.toml", "--out", tmp_path / "r", "--no-figures"
    )
    assert all(effect in done.out for effect in ("Similarity", "Typicality", "Diversity"))
    result = bi.load_run(tmp_path / "r").tables["arguments"]
    strength = result.set_index(["premises", "conclusion"]).strength.sort_index()
    assert len(strength) > 10_000
    assert strength["cow", "sheep"] > strength["cow", "ferret"]
    assert strength["cow", "mammal"] > strength["dolphin", "mammal"]
    assert strength["cow; ferret", "mammal"] > strength["cow; horse", "mammal"]


def test_the_plots_label_their_axes():
    import matplotlib.pyplot as plt

    prior = bi.priors.features(bi.examples.mammal_features, noise=0.1)
    result = bi.evaluate(prior, bi.generate_arguments(prior.categories, 1))
    plots = bi.plots.induction
    assert plots.strengths(result).get_ylabel() == "arguments"
    assert len(plots.strengths(result[:5]).patches) == 5
    assert plots.projection(result).images[0].get_array().shape == (24, 24)
    assert (
        plots.belief(bi.posterior(prior, "pig").categories).get_xticklabels()[0].get_text() == "pig"
    )
    plt.close("all")


@pytest.mark.parametrize("key", ["arguments", "groups"])
def test_a_declaration_about_no_file_is_refused(cli, key):
    words = "evaluate", "a -> b", "--prior", "tree", "--data", "(a,b);"
    done = cli(*words, "--declare", f"{key}.sheet=Data")
    assert done.code == 2 and f"--declare {key}.KEY is about" in done.err
