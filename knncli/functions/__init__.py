"""The public functions, on which the commands of the same names are thin shells."""
