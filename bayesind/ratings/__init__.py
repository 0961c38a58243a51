"""Learning from people's ratings: fitting a model's parameters, and comparing models."""

from bayesind.ratings.comparison import Comparison, compare
from bayesind.ratings.fit import RatingFit, fit_ratings
from bayesind.ratings.model import RatingModel

__all__ = ["Comparison", "RatingFit", "RatingModel", "compare", "fit_ratings"]
