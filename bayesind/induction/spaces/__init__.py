"""The forms in which a prior is held. Every one has the interface of `Space`.

| space | holds | it sums by |
|---|---|---|
| `Hypotheses` | a weighted list of sets | visiting the list |
| `Components` | a mixture of independent categories | a product over the categories |
| `Tree` | a Markov process on a tree | pruning |
| `Network` | a product of small factors | variable elimination |
| `TableSpace` | any weights on the 2^n sets | visiting them all, a block at a time |
| `Gaussian` | a thresholded Gaussian | importance sampling, so only approximately |
| `Mix` | a weighted sum of spaces | asking each of them |
"""

from bayesind.induction.spaces.components import Components
from bayesind.induction.spaces.hypotheses import Hypotheses
from bayesind.induction.spaces.mix import Mix
from bayesind.induction.spaces.space import Space
from bayesind.induction.spaces.table.space import TableSpace
from bayesind.induction.spaces.tree.space import Tree

__all__ = ["Components", "Hypotheses", "Mix", "Space", "TableSpace", "Tree"]
