"""Which terms belong in a regression? A hypothesis is a subset of the terms.

| file | what |
|---|---|
| `reading.py` | the table's columns, and which of them are used |
| `terms.py` | the terms that those give, their columns, and the prior |
| `design.py` | the data as one triangular factor |
| `subsets.py` | the recursion that fits every subset of some terms |
| `scoring.py` | the log weight of each of those subsets |
| `tree.py` | the walk through all the subsets, in batches |
| `exact.py`, `moments.py` | the sums over all models |
| `sampler.py` | the block Gibbs sampler |
| `regressions.py` | a separate regression for each of a list of models |
| `coefficients.py` | their means and standard deviations, from either route |
| `best.py` | the checks of the most probable model |
| `fit.py`, `result.py` | the choice of route, and what a fit offers its user |
"""
