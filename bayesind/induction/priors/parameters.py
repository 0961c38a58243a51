"""The names that the manual imports for writing a prior. `induction.parameters` defines them."""

from bayesind.induction.parameters import Noise, Probability, Rate, Real, constructor
from bayesind.numerics.logs import safe_log as log

__all__ = ["Noise", "Probability", "Rate", "Real", "constructor", "log"]
