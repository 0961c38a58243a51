"""Choosing the degree of a polynomial in one variable."""
