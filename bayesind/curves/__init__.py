"""Choosing among curves (Bandyopadhyay, Boik & Basu 1996): polynomials, and subsets of terms."""

from bayesind.curves.polynomials.batch import CurveFits, fit_curves
from bayesind.curves.polynomials.fit import fit_curve
from bayesind.curves.polynomials.result import CurveFit
from bayesind.curves.terms.fit import fit_terms
from bayesind.curves.terms.result import TermsFit

__all__ = ["CurveFit", "CurveFits", "TermsFit", "fit_curve", "fit_curves", "fit_terms"]
