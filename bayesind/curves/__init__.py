"""Choosing among polynomial curves (Bandyopadhyay, Boik & Basu 1996)."""

from bayesind.curves.polynomials.batch import CurveFits, fit_curves
from bayesind.curves.polynomials.fit import CurveFit, fit_curve

__all__ = ["CurveFit", "CurveFits", "fit_curve", "fit_curves"]
