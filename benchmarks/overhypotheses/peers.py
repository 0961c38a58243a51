"""The same models as a NumPyro or PyMC user would write them. Nothing here imports bayesind."""

import itertools
import os
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro.infer import MCMC, NUTS

CHAINS = 4


def plain(counts):
    alpha = numpyro.sample("alpha", dist.Exponential(1.0))
    beta = numpyro.sample("beta", dist.Dirichlet(jnp.ones(counts.shape[1])))
    numpyro.sample("y", dist.DirichletMultinomial(alpha * beta, counts.sum(1)), obs=counts)


def histogram(counts):
    """For each value and for the totals, how many groups exceed 0, 1, 2, ... observations."""
    columns = np.column_stack([counts, counts.sum(1)])
    return (columns[:, :, None] > np.arange(columns.max())).sum(0).astype(float)


def expert(exceed):
    """The likelihood as a weighted sum of logs, whose cost does not grow with the groups."""
    alpha = numpyro.sample("alpha", dist.Exponential(1.0))
    beta = numpyro.sample("beta", dist.Dirichlet(jnp.ones(len(exceed) - 1)))
    terms = exceed * jnp.log(jnp.append(alpha * beta, alpha)[:, None] + jnp.arange(exceed.shape[1]))
    numpyro.factor("y", terms[:-1].sum() - terms[-1].sum())


def mixture(counts, kinds=8):
    with numpyro.plate("sticks", kinds - 1):
        v = numpyro.sample("v", dist.Beta(1.0, 0.5))
    shares = numpyro.deterministic(
        "shares", jnp.append(v, 1.0) * jnp.append(1.0, jnp.cumprod(1 - v))
    )
    with numpyro.plate("kinds", kinds):
        alpha = numpyro.sample("alpha", dist.Exponential(1.0))
        beta = numpyro.sample("beta", dist.Dirichlet(jnp.ones(counts.shape[1])))
    with numpyro.plate("groups", len(counts)):
        z = numpyro.sample("z", dist.Categorical(shares), infer={"enumerate": "parallel"})
        weights = (alpha[:, None] * beta)[z]
        numpyro.sample("y", dist.DirichletMultinomial(weights, counts.sum(1)), obs=counts)


@jax.jit
def coassignment(draws, counts):
    """From the mixture's draws, with each group's kind averaged out and not sampled."""
    weights = (draws["alpha"][..., None] * draws["beta"])[..., None, :]
    logs = dist.DirichletMultinomial(weights, counts.sum(1)).log_prob(counts)
    belongs = jax.nn.softmax(logs + jnp.log(draws["shares"])[..., None], axis=-2)
    together = jnp.einsum("cdki,cdkj->ij", belongs, belongs) / draws["alpha"][..., 0].size
    return jnp.fill_diagonal(together, 1.0, inplace=False)


def sampler(model, warm_up, draws):
    """A function of data and a seed that compiles once, and runs the chains on all cores."""

    @jax.jit
    def chain(data, seed):
        mcmc = MCMC(NUTS(model), num_warmup=warm_up, num_samples=draws, progress_bar=False)
        mcmc.run(jax.random.key(seed), data)
        return mcmc.get_samples()

    def run(data, seed=0):
        def one(number):
            with jax.enable_x64(True):
                return jax.device_get(chain(data, CHAINS * seed + number))

        with ThreadPoolExecutor(min(CHAINS, os.cpu_count())) as threads:
            chains = list(threads.map(one, range(CHAINS)))
        return jax.tree.map(lambda *parts: np.stack(parts), *chains)

    return run


def nutpie_sampler(counts, warm_up, draws):
    import nutpie
    import pymc as pm

    with pm.Model(check_bounds=False) as model:
        alpha = pm.Exponential("alpha", 1.0)
        # Dirichlet(1) by stick-breaking: pm.Dirichlet's own transform mixes far more slowly here.
        v = pm.Beta("v", 1, np.arange(counts.shape[1] - 1, 0, -1))
        left = pm.math.concatenate([[1.0], pm.math.cumprod(1 - v)])
        beta = pm.Deterministic("beta", pm.math.concatenate([v, [1.0]]) * left)
        pm.DirichletMultinomial("y", n=counts.sum(1), a=alpha * beta, observed=counts)
    compiled = nutpie.compile_pymc_model(model)

    def run():
        settings = {"tune": warm_up, "draws": draws, "chains": CHAINS, "seed": 1}
        posterior = nutpie.sample(compiled, progress_bar=False, **settings).posterior
        return {name: posterior[name].to_numpy() for name in ("alpha", "beta")}

    return run


def collapsed_gibbs(tables, draws, thinning, slots=16, concentration=0.5):
    """Neal's algorithm 3 for objects seen once in each dimension. It gives a call to time."""
    seen, sizes = np.hstack(tables), np.array([table.shape[1] for table in tables])
    columns = np.nonzero(seen)[1].reshape(len(seen), -1)

    def visit(state, step):
        (tallies, members), (row, own, kind, level) = state, step
        tallies, members = tallies.at[kind].add(-row), members.at[kind].add(-1)
        fit = ((tallies[:, own] + 1) / (members[:, None] + sizes)).prod(axis=1)
        below = jnp.cumsum(fit * jnp.where(members, members, concentration / (members == 0).sum()))
        kind = (below < level * below[-1]).sum()
        return (tallies.at[kind].add(row), members.at[kind].add(1)), kind

    def sweep(state, levels):
        return jax.lax.scan(visit, state[0], (seen, columns, state[1], levels)), None

    def draw(state, key):
        state, _ = jax.lax.scan(sweep, state, jax.random.uniform(key, (thinning, len(seen))))
        return state, state[1]

    @jax.jit
    def chain(seed):
        kind = jnp.arange(len(seen)) % (1 + 3 * (seed % 4))
        inside = jax.nn.one_hot(kind, slots).T
        keys = jax.random.split(jax.random.key(seed), draws + 20)
        return jax.lax.scan(draw, ((inside @ seen, inside.sum(axis=1)), kind), keys)[1][20:]

    def run(seed):
        with jax.enable_x64(True):
            return np.asarray(chain(seed))

    seeds = itertools.count()

    def call():
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return np.stack(list(pool.map(run, itertools.islice(seeds, 4))))

    return call
