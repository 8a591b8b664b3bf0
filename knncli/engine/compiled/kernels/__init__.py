"""The hot loops. They allocate nothing, and read and write only the arrays that they are given."""
