"""A weighted sum of other spaces, which need not be of one type."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from bayesind.induction import sets
from bayesind.induction.queries import Queries
from bayesind.induction.sets import Sets
from bayesind.induction.spaces.space import Marginals, Route, Space, conditional, pytree
from bayesind.induction.spaces.table.stored import StoredTable, tabulate
from bayesind.numerics.accuracy import Estimate
from bayesind.numerics.arrays import AnyArray, Scalar, namespace
from bayesind.numerics.logs import log_sum, normalised, vanished_terms

Order = Int[AnyArray, " category"]


@pytree
class Mix(Space):
    parts: tuple[Space, ...]
    orders: tuple[Order | None, ...]
    """Where each of a part's categories is in `categories`, or None if its order is the same."""
    log_weights: Float[AnyArray, " part"]
    """They need not be normalised."""
    vanished: Float[AnyArray, " part"] | None = None
    """For the gradient at a weight of 0: see `vanished_terms`."""

    @property
    def log_shares(self) -> Float[np.ndarray, " part"]:
        return normalised(np.asarray(self.log_weights))

    def log_mass(self, queries: Queries, theta: Scalar) -> Float[Array, " query"]:
        each = self._log_masses(queries, theta)
        return vanished_terms(self.vanished, each.T, log_sum(self._weighted(each), axis=0))

    def marginals(self, queries: Queries, theta: Scalar) -> Marginals:
        log_joint = self._weighted(self._log_masses(queries, theta))
        each = (part.marginals(own, theta) for part, own in self._ask(queries))
        return self._averaged(each, log_joint, log_sum(log_joint, axis=0))

    def routes(self, queries: Queries) -> list[Route]:
        """Each part picks its own routes."""
        return [lambda *asked: Estimate(np.logaddexp.reduce(self._quick_log_joint(*asked)))]

    def quick_marginals(self, queries: Queries, theta: float) -> Marginals:
        log_joint = self._quick_log_joint(queries, theta)
        each = (part.quick_marginals(own, theta) for part, own in self._ask(queries))
        return self._averaged(each, log_joint, np.logaddexp.reduce(log_joint))

    def quick_log_some(
        self, queries: Queries, members: Sets, theta: float
    ) -> Float[np.ndarray, " query"]:
        each = [
            part.quick_log_some(own, _reordered(members, order), theta)
            for (part, own), order in zip(self._ask(queries), self.orders, strict=True)
        ]
        return np.logaddexp.reduce(np.stack(each) + self.log_shares[:, None])

    def gradient_size(self, most_draws: int) -> int:
        return sum(part.gradient_size(most_draws) for part in self.parts)

    @property
    def is_exact(self) -> bool:
        return all(part.is_exact for part in self.parts)

    def redrawn(self, key: Array) -> "Mix":
        return replace(self, parts=tuple(part.redrawn(key) for part in self.parts))

    def weighted_parts(self) -> list[tuple[float, Space]]:
        return [
            (log_share + inner, leaf)
            for log_share, part in zip(self.log_shares, self.parts, strict=True)
            for inner, leaf in part.weighted_parts()
            if log_share > -np.inf
        ]

    def to_table(self) -> StoredTable:
        return tabulate(self)

    def _log_masses(self, queries: Queries, theta: Scalar) -> Float[Array, "part query"]:
        return jnp.stack([part.log_mass(own, theta) for part, own in self._ask(queries)])

    def _weighted(self, each: Float[Array, "part query"]) -> Float[Array, "part query"]:
        return each + (self.log_weights - log_sum(self.log_weights))[:, None]

    def _quick_log_joint(self, queries: Queries, theta: float) -> Float[np.ndarray, "part query"]:
        each = [part.quick_log_mass(own, theta) for part, own in self._ask(queries)]
        return np.stack(each) + self.log_shares[:, None]

    def _averaged(
        self,
        marginals: Iterable[Marginals],
        log_joint: Float[AnyArray, "part query"],
        log_mass: Float[AnyArray, " query"],
    ) -> Any:
        """The parts' marginals, weighted by how probable each part is given the query."""
        xp, total = namespace(log_joint), 0.0
        beliefs = conditional(log_joint, log_mass[None, :])[:, :, None]
        for own, order, belief in zip(marginals, self.orders, beliefs, strict=True):
            # A part that rules the query out gives NaN, but has no say.
            weighed = belief * xp.where(belief > 0, own, 0.0)
            total += weighed if order is None else weighed[:, xp.argsort(order)]
        return total

    def _ask(self, queries: Queries) -> Iterator[tuple[Space, Queries]]:
        """Each part, with the queries in its own order of categories."""
        for part, order in zip(self.parts, self.orders, strict=True):
            has, lacks = (_reordered(some, order) for some in (queries.has, queries.lacks))
            yield part, replace(queries, has=has, lacks=lacks)


def _reordered(some: Sets, order: Order | None) -> Sets:
    if order is None:
        return some
    if isinstance(some, np.ndarray) and isinstance(order, np.ndarray):
        return sets.pack(sets.unpack(some, len(order))[:, order])
    members = jnp.pad(sets.contains(some, order), ((0, 0), (0, -len(order) % 64)))
    bits = members.reshape(*some.shape, 64).astype(np.uint64)
    return (bits << np.arange(64, dtype=np.uint64)[None, None, :]).sum(axis=2)
