"""A table and its own neighbors: `imputing/` fills empty cells, and `outliers` finds odd rows."""
