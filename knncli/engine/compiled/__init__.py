"""The compiled screen: a k-d tree that 64 queries walk together. Importing it imports Numba."""
