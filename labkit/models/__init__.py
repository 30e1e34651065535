"""The one model type (`model.py`), its fit (`fit.py`), and a file for each kind of model."""
