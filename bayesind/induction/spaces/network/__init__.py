"""Priors that are a product of small factors, and are summed by eliminating their variables."""
