"""Samplers, convergence checks and optimisation, for use by any model."""
