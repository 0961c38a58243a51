"""Category-based induction (Heit 1998): the strength of an argument is P(conclusion | premises)."""

from bayesind.induction import baselines, priors
from bayesind.induction.arguments.generation import generate_arguments
from bayesind.induction.arguments.parsing import Arguments
from bayesind.induction.belief import Belief, posterior
from bayesind.induction.evaluation import evaluate
from bayesind.induction.strength import encode, log_strength

__all__ = [
    "Arguments",
    "Belief",
    "baselines",
    "encode",
    "evaluate",
    "generate_arguments",
    "log_strength",
    "posterior",
    "priors",
]
