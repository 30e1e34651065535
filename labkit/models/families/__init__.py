"""Families of distributions, with their fits and formulas written for whole batches."""
