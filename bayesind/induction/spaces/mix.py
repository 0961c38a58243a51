"""A weighted sum of other spaces, which need not be of one type."""

from collections.abc import Iterator
from dataclasses import replace

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from bayesind.induction import sets
from bayesind.induction.queries import Queries
from bayesind.induction.sets import Sets
from bayesind.induction.spaces.space import Marginals, Route, Space, conditional, pytree
from bayesind.induction.spaces.table.stored import StoredTable, tabulate
from bayesind.induction.spaces.tally import Tally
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
        each = jnp.stack([part.log_mass(own, theta) for part, own in self._ask(queries)], axis=1)
        log_shares = self.log_weights - log_sum(self.log_weights)
        return vanished_terms(self.vanished, each, log_sum(each + log_shares[None, :], axis=1))

    def routes(self, queries: Queries) -> list[Route]:
        """Each part picks its own routes."""
        return [lambda *asked: Estimate(np.logaddexp.reduce(self._quick_log_joint(*asked)))]

    def quick_marginals(self, queries: Queries, theta: float) -> Marginals:
        """The parts' marginals, weighted by how probable each part is given the query."""
        log_joint, total = self._quick_log_joint(queries, theta), np.zeros((len(queries), self.n))
        beliefs = conditional(log_joint, np.logaddexp.reduce(log_joint)[None, :])[:, :, None]
        for (part, own), order, belief in zip(
            self._ask(queries), self.orders, beliefs, strict=True
        ):
            # A part that rules the query out gives NaN, but has no say.
            weighed = belief * np.where(belief > 0, part.quick_marginals(own, theta), 0.0)
            total += weighed if order is None else weighed[:, np.argsort(order)]
        return total

    def quick_log_tally(
        self, queries: Queries, tally: Tally, theta: float
    ) -> Float[np.ndarray, " query"]:
        each = [
            part.quick_log_tally(
                own, Tally(sets.reordered(tally.members, order), tally.counted), theta
            )
            for (part, own), order in zip(self._ask(queries), self.orders, strict=True)
        ]
        return np.logaddexp.reduce(np.stack(each) + self.log_shares[:, None])

    def gradient_size(self, most_draws: int) -> int:
        return sum(part.gradient_size(most_draws) for part in self.parts)

    @property
    def plans_for_queries(self) -> bool:
        return any(part.plans_for_queries for part in self.parts)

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

    def names_of(self, hypotheses: Sets) -> list[str] | None:
        own = zip(self.parts, self.orders, strict=True)
        each = [part.names_of(sets.reordered(hypotheses, order)) for part, order in own]
        named = [names for names in each if names is not None]
        return [next(filter(None, names), "") for names in zip(*named, strict=True)] or None

    def _quick_log_joint(self, queries: Queries, theta: float) -> Float[np.ndarray, "part query"]:
        each = [part.quick_log_mass(own, theta) for part, own in self._ask(queries)]
        return np.stack(each) + self.log_shares[:, None]

    def _ask(self, queries: Queries) -> Iterator[tuple[Space, Queries]]:
        """Each part, with the queries in its own order of categories."""
        for part, order in zip(self.parts, self.orders, strict=True):
            has, lacks = (sets.reordered(some, order) for some in (queries.has, queries.lacks))
            named = queries.named
            if named is not None and order is not None:
                xp = namespace(order, named)
                named = xp.append(xp.argsort(order), -1)[named]
            yield part, replace(queries, has=has, lacks=lacks, named=named)
