"""Numerical methods that know nothing of any model: they take arrays and return arrays."""
