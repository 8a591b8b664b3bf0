"""Delimited text as people save it.

lines, records         bytes -> lines -> cells
layout, header         where the table starts, and its names
rows, remarks          which of the lines below are data
regular, delimited     those lines as blocks of cells
copying                the same text again, with some cells replaced
"""
