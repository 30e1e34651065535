"""Choosing between models by simulating from each: goodness of fit, Williams's test, mimicry.

Everything runs on `engine.cross_fit`. A *batch* is an array with one dataset in each row, and
fitted *parameters* are an array with one row for each dataset of a batch.
"""
