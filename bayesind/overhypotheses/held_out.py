"""Do kinds predict new groups better than one overhypothesis, and that better than none?

This is the question of Perfors, Tenenbaum and Wonnacott (2010), asked by cross-validation.
"""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from bayesind.errors import check_integer
from bayesind.overhypotheses.counts.counts import Counts
from bayesind.overhypotheses.results.fit import Fit
from bayesind.progress import progress


def held_out_scores(
    counts: Counts, learners: Mapping[str, Callable[[Counts], Fit]], folds: int, seed: int
) -> pd.DataFrame:
    """Groups by learners: each group's `log_score`, from a fit that did not see its fold."""
    check_integer("folds", folds, 2, len(counts.groups))
    fold = np.random.default_rng(seed).permutation(len(counts.groups)) % folds
    scores = np.empty((len(fold), len(learners)))
    with progress("Folds", folds, "folds") as bar:
        for number in range(folds):
            seen, unseen = counts.some(fold != number), counts.some(fold == number)
            each = [learn(seen).log_score(unseen) for learn in learners.values()]
            scores[fold == number] = np.column_stack(each)
            bar.update()
    return pd.DataFrame(scores, counts.groups, list(learners))


def comparison(scores: pd.DataFrame) -> pd.DataFrame:
    """Each learner's total, and its `gain` over the one before, with a paired standard error."""
    gains = scores.diff(axis=1)
    columns = {"log_score": scores.sum(), "gain": gains.sum(skipna=False)}
    columns["standard_error"] = gains.std() * np.sqrt(len(scores))
    return pd.DataFrame(columns).rename_axis("learner").reset_index()
