"""From files and DataFrames to checked counts, by group, dimension and value."""
