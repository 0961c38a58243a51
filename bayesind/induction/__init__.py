"""Category-based induction (Heit 1998): the strength of an argument is P(conclusion | premises)."""

from bayesind.induction import baselines, priors

__all__ = ["baselines", "priors"]
