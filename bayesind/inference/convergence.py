"""How every sampler checks itself: it runs longer until its chains agree, or raises an error.

The checks are the rank-normalised R-hat and effective sample size (ESS) of `diagnostics.py`, with
the thresholds of Vehtari et al. (2021). They cannot reveal a mode that no chain has found.
"""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Float

from bayesind.compute import sizes
from bayesind.errors import InputError, check_number
from bayesind.progress import progress

if TYPE_CHECKING:
    import xarray as xr

CHAINS = 4
LARGEST_R_HAT = 1.01
LEAST_ESS = 400
DEFAULT_TIME_LIMIT = 300.0
# For a sampler whose time limit ends it long before its rounds have doubled so often.
MOST_DOUBLINGS = 30
# A round that is cut short by the time limit still takes so many draws, to show why it failed.
FEWEST_DRAWS = 10


class ConvergenceError(InputError):
    """A sampler failed its checks within its budget. `draws` and `diagnostics` show how."""

    draws: xr.Dataset
    diagnostics: pd.DataFrame


@dataclass(frozen=True)
class Round:
    """One attempt's draws, and the named quantities on which to check convergence.

    The quantities must not depend on how a mixture's components are labelled, since chains that
    agree may label them differently.
    """

    draws: xr.Dataset
    names: list[str]
    quantities: Float[np.ndarray, "chain draw quantity"]
    divergences: int = 0
    other_fault: str | None = None
    """A further reason to reject the draws."""
    leading: int | None = None
    """How many of the first quantities are the likeliest to fail."""
    wanted: int = 0
    """How many draws each chain should have. A time limit may have left it fewer."""


class Converged(NamedTuple):
    """The draws of the round that passed, and their diagnostics."""

    draws: xr.Dataset
    diagnostics: pd.DataFrame


def check_time_limit(time_limit: object) -> float:
    if time_limit == math.inf:
        return math.inf
    return check_number("time_limit", time_limit, 0, strict=True)


def converge(
    run: Callable[[int], Round], remedy: str, rounds: int = 5, deadline: float = math.inf
) -> Converged:
    """Call `run(thinning)` with a thinning of 1, 2, 4, ... until a round passes the checks.

    If none does by the `deadline`, a `time.monotonic()`, raise a `ConvergenceError` whose message
    includes the advice in `remedy`. A bar shows how far the checks are from passing.
    """
    with progress("Checks", LEAST_ESS, "effective draws") as bar:
        for attempt in range(rounds):
            latest, late = run(2**attempt), time.monotonic() > deadline
            # Most rounds fail, and the leading quantities show that at a fraction of the cost.
            diagnostics = diagnose(latest, slice(latest.leading))
            final = late or attempt + 1 == rounds
            if latest.leading and (final or not _faults(latest, diagnostics)):
                rest = diagnose(latest, slice(latest.leading, None))
                diagnostics = pd.concat([diagnostics, rest])
            if not (faults := _faults(latest, diagnostics)):
                return Converged(latest.draws, diagnostics)
            if final:
                break
            r_hat = f"R-hat {diagnostics['r_hat'].max():.3f}, needs {LARGEST_R_HAT}"
            bar.set_postfix_str(r_hat, refresh=False)
            bar.update(int(min(diagnostics["ess"].fillna(0).min(), LEAST_ESS - 1)) - bar.n)
    budget = "by its time_limit" if late else f"in {rounds} rounds"
    error = ConvergenceError(
        f"The sampler failed its checks {budget}: {'; '.join(faults)}. {remedy} "
        "The error's `draws` and `diagnostics` hold the last round."
    )
    error.draws, error.diagnostics = latest.draws, diagnostics
    raise error


def diagnose(latest: Round, which: slice = slice(None)) -> pd.DataFrame:
    """The mean, Monte Carlo error, ESS and R-hat of the quantities in `which`."""
    from bayesind.compute.batching import map_batches
    from bayesind.inference.diagnostics import summarise

    x = np.moveaxis(latest.quantities[..., which], 2, 0)
    parts = map_batches(
        lambda rows: summarise(x[rows].astype(float, order="C")), len(x), x[0].size, sizes.CACHE
    )
    mcse, ess, r_hat = np.hstack(list(parts))
    columns = {"mean": x.mean(axis=(1, 2)), "mcse": mcse, "ess": ess, "r_hat": r_hat}
    columns["divergences"] = latest.divergences
    return pd.DataFrame(columns, pd.Index(latest.names[which], name="quantity"))


def _faults(latest: Round, diagnostics: pd.DataFrame) -> list[str]:
    """A phrase for each check that the round fails."""
    r_hat, ess = diagnostics["r_hat"].fillna(np.inf), diagnostics["ess"].fillna(0)
    draws = latest.quantities.shape[1]
    checks = {
        f"R-hat is {r_hat.max():.3f} for {r_hat.idxmax()}": r_hat.max() > LARGEST_R_HAT,
        f"the effective sample size is {ess.min():.0f} for {ess.idxmin()}": ess.min() < LEAST_ESS,
        f"{latest.divergences} transitions diverged": latest.divergences > 0,
        f"each chain has only {draws:,} of its {latest.wanted:,} draws": draws < latest.wanted,
        str(latest.other_fault): latest.other_fault is not None,
    }
    return [fault for fault, failed in checks.items() if failed]
