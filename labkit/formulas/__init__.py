"""From a formula and a table to a sample and a design matrix, coded and named as in R."""
