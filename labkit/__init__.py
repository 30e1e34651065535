"""Helpers for the model-selection labs. The public names are listed in ``__init__.pyi``."""

import lazy_loader

# Each name loads on first use, so a lesson pays only for the libraries that it needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
