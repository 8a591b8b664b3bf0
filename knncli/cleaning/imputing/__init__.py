"""The work of `impute`. Start at `imputer`.

values, filler  one column's known values, and the model that predicts the others
patching        a table's cells, with the filled ones in their places
"""
