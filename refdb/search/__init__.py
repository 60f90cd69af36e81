"""Alignment and the k-mer index. Importing a module of this package loads numba."""
