"""The compiled screen: a k-d tree that 64 queries walk together.

tree, sieve, tree_screen    the data, and the Python that drives the kernels
native                      runs a kernel from cached machine code
kernels/                    their source, for Numba. It is imported only to compile them.
"""

# Rows in a leaf, and queries in a packet.
LANES = 64
# Keys in one stretch of a query's sorted list: four 256-bit registers of doubles.
STRETCH = 16
# A longer list is left unsorted, and cut back whenever it fills its room.
SORTED_WIDTH = 3 * STRETCH
# Above any real score, and exact in either precision. An ineligible row scores at least this.
FAR = 2.0**124
