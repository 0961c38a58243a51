"""Save answers that need several pieces of work: run with FILE, or FILE PORT PROCESS."""

import sys

import jax
import numpy as np
import pandas as pd

import bayesind as bi
from bayesind.compute import parallel
from bayesind.compute.parallel import spread


def answers():
    rng = np.random.default_rng(0)
    names = [f"c{i}" for i in range(21)]
    similarity = pd.DataFrame(np.corrcoef(rng.normal(size=(21, 5))), names, names)
    arguments = bi.generate_arguments(names, 3, 9000, negatives=1)
    x = rng.normal(size=(2500, 20))
    priors = {
        "pairwise": bi.priors.pairwise(similarity, 5.0),
        "features": bi.priors.features(pd.DataFrame(rng.random((21, 8)), names)),
    }
    found = {name: bi.evaluate(prior, arguments).log_strength for name, prior in priors.items()}
    larger = [f"c{i}" for i in range(27)]  # enough to be summed by matrix products
    dense = bi.priors.pairwise(pd.DataFrame(np.corrcoef(rng.normal(size=(27, 5))), larger, larger))
    edges = [(f"c{a}", f"c{b}") for b in range(2, 100) for a in rng.choice(b, 2, replace=False)]
    web, stored = bi.priors.causal(edges), bi.priors.table(names, np.sin(np.arange(2**21)))
    return found | {
        "ancestors": bi.evaluate(web, bi.generate_arguments(web.categories, 2, 900)).log_strength,
        "top": bi.posterior(stored, "c3", "strong").top(3).posterior,
        "products": bi.evaluate(dense, bi.generate_arguments(larger, 2, 300)).log_strength,
        "curves": bi.fit_curves(x, x**2 + rng.normal(size=x.shape), criterion="bic").posterior,
    }


if __name__ == "__main__":
    path, *cluster = sys.argv[1:]
    if cluster:
        bi.join_cluster(f"127.0.0.1:{cluster[0]}", 2, int(cluster[1]))
    np.savez(path, devices=jax.device_count(), **answers())
    if jax.device_count() > 1:
        table = jax.numpy.ones(2**18)
        for _ in range(2):
            list(spread(lambda whole, at: whole[at], (table,), lambda at: (at,), 2))
        assert [key[0] for key in parallel._copies].count(id(table)) == 1
    if cluster:
        own = int(cluster[1])
        masks = np.array([[1], [2**40 + own], [3]])  # only a middle item differs, and barely
        for differing in (
            lambda: bi.fit_curves(np.arange(9.0), np.arange(18.0).reshape(2, 9) ** (2 + own)),
            lambda: list(spread(jax.numpy.negative, (), lambda at: (masks[at],), len(masks))),
        ):
            try:
                differing()
            except bi.InputError as error:
                print(error)
