"""Priors that are summed by visiting every one of their 2^n hypotheses."""
