"""Making new datasets from old: the simulation engine, its statistics, and splits."""
