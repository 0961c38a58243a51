"""Priors in which a category has the property where a Gaussian quantity passes a threshold."""
