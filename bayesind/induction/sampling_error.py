"""How far a strength under a sampled prior may be from the exact one."""

import numpy as np
from jaxtyping import Float

from bayesind.induction.arguments.parsing import Arguments
from bayesind.induction.routes import quick_log_strength
from bayesind.induction.spaces import Space
from bayesind.induction.spaces.hypotheses import REPLICATES


def standard_error(
    space: Space,
    arguments: Arguments,
    strength: Float[np.ndarray, " argument"],
    theta: float,
    general: str,
) -> Float[np.ndarray, " argument"]:
    """The standard error of each strength, from the spread of the independent replicates.

    A strength is a ratio of two means, so this is the delta method. Where few draws meet the
    premises they can all agree by chance, so the shift that one more draw could cause is added.
    """
    given, weak = arguments.premises.as_sampled(theta), arguments.premises.as_sampled(0.0)
    log_mass = space.quick_log_mass(given, theta)
    squares = np.zeros(len(arguments))
    with np.errstate(invalid="ignore"):
        for index in range(REPLICATES):
            one = space.replicate(index)
            weight = np.exp(one.quick_log_mass(given, theta) - log_mass)
            own = np.exp(quick_log_strength(one, arguments, theta, general))
            squares += np.where(weight == 0, 0.0, weight * (own - strength)) ** 2
    agreeing = np.exp(space.quick_log_mass(weak, 0.0) if theta else log_mass)
    one_more = space.draw_weight / (agreeing + space.draw_weight)
    return np.sqrt(squares / (REPLICATES * (REPLICATES - 1)) + one_more**2)
