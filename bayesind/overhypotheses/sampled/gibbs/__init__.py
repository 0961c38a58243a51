"""Kinds by a compiled Gibbs sampler with split-merge moves.

| file | what |
|---|---|
| `data.py` | the counts, arranged by how each dimension can be summed |
| `parameters.py` | the likelihood of alpha and beta, and the moves that change them |
| `anchors.py` | which two groups a split or merge starts from |
| `split_merge.py` | the move that splits one kind or merges two |
| `sweep.py` | all the moves in turn, ending with each group's kind |
| `chains.py` | running chains until they pass their checks |
"""
