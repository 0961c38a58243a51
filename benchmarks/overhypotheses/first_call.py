"""A new process that answers the marbles, with its imports and compilation."""

import subprocess
import sys

from benchmarks.harness import duration, markdown, measure, times, verdict

COUNTS = "[[20, 0]] * 10 + [[0, 20]] * 10 + [[1, 0]]"
OURS = f"import bayesind as bi; print(bi.fit_overhypothesis({COUNTS}, 1).alpha['mean'].iloc[0])"
PLAIN = f"""
import jax, jax.numpy as jnp, numpyro, numpyro.distributions as dist
from numpyro.infer import MCMC, NUTS
numpyro.enable_x64()
def model(counts):
    alpha = numpyro.sample("alpha", dist.Exponential(1.0))
    beta = numpyro.sample("beta", dist.Dirichlet(jnp.ones(2)))
    numpyro.sample("y", dist.DirichletMultinomial(alpha * beta, counts.sum(1)), obs=counts)
mcmc = MCMC(NUTS(model), num_warmup=250, num_samples=1000, progress_bar=False)
mcmc.run(jax.random.key(0), jnp.array({COUNTS}))
print(mcmc.get_samples()["alpha"].mean())
"""


def process(script):
    return measure(lambda: float(subprocess.check_output([sys.executable, "-c", script])))


def marbles():
    ours, plain = process(OURS), process(PLAIN)
    assert abs(ours.answer - plain.answer) < 0.008
    ratio = plain.warm / ours.warm
    rows = [
        ["**bayesind**, defaults", duration(ours.warm), "", "", f"{ours.answer:.6f}"],
        [
            "NumPyro, one chain of 1,000 draws",
            *(duration(plain.warm), times(ratio), verdict(ratio, 2), f"{plain.answer:.6f}"),
        ],
    ]
    return markdown(["", "whole process", "ratio", "target", "E[alpha]"], rows)
