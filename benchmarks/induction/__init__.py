"""Heit's model beside general tools and expert NumPy."""

from benchmarks.induction import commands, networks, tables, trees

CASES = tables.CASES | trees.CASES | networks.CASES | commands.CASES
