"""Linear algebra, optimisers, and the tricks that exist only for speed.

A *batch* is an array with one dataset in each row. Every row is a separate problem.
"""
