"""The exact route: sums over partitions and integrals over alpha and beta, in NumPy."""
