"""Priors over hypotheses: knowledge in, a space out.

Listing a constructor in `__all__` makes it a `kind` in configs and on the command line. Numeric
parameters may be traced, so a constructor can be called under `jit`, `vmap` and `grad`.
"""

from bayesind.induction.priors.causal import causal
from bayesind.induction.priors.clusters import clusters
from bayesind.induction.priors.features import features
from bayesind.induction.priors.from_similarity import from_similarity
from bayesind.induction.priors.gaussian import gaussian
from bayesind.induction.priors.hypotheses import hypotheses
from bayesind.induction.priors.mix import mix
from bayesind.induction.priors.neighbourhoods import neighbourhoods
from bayesind.induction.priors.number_game import number_game
from bayesind.induction.priors.overhypothesis import overhypothesis
from bayesind.induction.priors.pairwise import pairwise
from bayesind.induction.priors.table import table
from bayesind.induction.priors.threshold import threshold
from bayesind.induction.priors.tree import tree, tree_from_similarity

__all__ = [
    "causal",
    "clusters",
    "features",
    "from_similarity",
    "gaussian",
    "hypotheses",
    "mix",
    "neighbourhoods",
    "number_game",
    "overhypothesis",
    "pairwise",
    "table",
    "threshold",
    "tree",
    "tree_from_similarity",
]
