import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesind as bi


def test_examples_suggest_a_rule_or_an_interval_by_name():
    game = bi.priors.number_game()
    for examples, name in (
        ("16; 8; 2; 64", "powers of 2"),
        ("16; 23; 19; 20", "16 to 23"),
        ("60; 80; 10; 30", "multiples of 10"),
        ("2; 3; 97; 41", "primes"),
    ):
        assert bi.posterior(game, examples, "strong").top(1)["name"].item() == name
    (row,) = bi.posterior(game, "16; 8; 2; 64; 37", "strong", outliers=0.05).top(1).itertuples()
    assert (row.name, row.hypothesis) == ("powers of 2", "1; 2; 4; 8; 16; 32; 64")


def test_the_weights_of_rules_and_intervals():
    game = bi.priors.number_game(4, rules=0.25, length=2, shape=3, weights={"Even": 5, "odd": 0})
    prior = bi.posterior(game).table().set_index("name")["prior"]
    sizes = np.arange(1, 5)
    each = sizes**2 * np.exp(-sizes / 2)
    each *= 0.75 / (each @ (5 - sizes))
    assert_allclose(prior[["only 3", "2 to 4"]], each[[0, 2]])
    assert prior["even"] == pytest.approx(
        5 * prior["powers of 2"]
    ) and prior.sum() == pytest.approx(1)
    assert prior["even"] == pytest.approx(0.25 * 5 / 12)


@pytest.mark.parametrize("weight", [0.0, 2.0])
def test_every_number_has_a_gradient(weight):
    arguments = bi.Arguments.parse(range(1, 21), ["4; 8 -> 12", "5 -> 7", "3; 9 -> 4"])
    encoded, at = bi.encode(arguments, "strong"), np.array([0.4, 6.0, 1.5, weight])

    def total(x):
        return bi.log_strength(bi.priors.number_game(20, *x[:3], {"even": x[3]}), encoded).sum()

    with jax.enable_x64(True):
        steps = [(total(at + 1e-7 * step) - total(at)) / 1e-7 for step in np.eye(4)]
        assert_allclose(jax.grad(total)(at), steps, 1e-4)


def test_a_list_keeps_its_names_in_a_mix_and_the_command_takes_the_game(cli):
    listed = pd.DataFrame({"hypothesis": ["both", "just b"], "b": [1, 1], "a": [1, 0], "prior": 9})
    mixed = bi.priors.mix([bi.priors.table(["a", "b"], [0.0] * 4), bi.priors.hypotheses(listed)])
    names = bi.posterior(mixed).table().set_index("hypothesis")["name"]
    assert names.to_dict() == {"a; b": "both", "a": "", "b": "just b", "(none)": ""}
    result = cli("evaluate", "4; 8 -> 12", "--prior", "number_game", "--data", 20)
    expected = bi.evaluate(bi.priors.number_game(20), ["4; 8 -> 12"])["strength"].item()
    assert float(result.out.splitlines()[1].split(",")[2]) == pytest.approx(expected)
