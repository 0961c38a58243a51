"""Priors in which a property is gained and lost along the branches of a tree."""
