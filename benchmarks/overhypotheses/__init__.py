"""Overhypotheses and kinds beside NumPyro and nutpie."""

from benchmarks.overhypotheses import first_call, kinds, nuts

CASES = {
    "nuts": nuts.beside_numpyro,
    "nutpie": nuts.beside_nutpie,
    "groups": nuts.more_groups,
    "kinds": kinds.beside_enumeration,
    "kinds-reach": kinds.reach,
    "gibbs": kinds.gibbs,
    "zoo": kinds.beside_plain_gibbs,
    "first-call": first_call.marbles,
}
