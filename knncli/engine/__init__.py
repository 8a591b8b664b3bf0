"""Exact nearest-neighbor search on arrays: screen, then settle.

A *screen* is quick and approximate. Asked for `width` rows a query, it returns the eligible rows
that look nearest, and a *floor*: a proven lower bound on the true distance of every eligible row
that it did not return. It works on a `Projection`, a low-precision copy of the rows.

*Settling* measures those candidates with `Metric`'s terms, in float64 and from raw values. Where
the k-th distance and all that ties with it lie below the floor, the answer is proven. Any other
query is screened again, wider or in double precision, and in the end against every row.

So screens differ in speed only. `screening` has one that needs nothing but NumPy, and picks the k-d
tree in `compiled` for a job that repays its start-up. Identical rows are screened and settled once,
as one of `Groups`, and `crowds` deals with distinct rows that tie by the thousand. `Index` drives
all this and hands back `Neighborhood`s.
"""
