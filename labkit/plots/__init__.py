"""Figures. Each takes arrays or tables; results call them through `.plot()`."""

from labkit.plots.style import PALETTE, colours, use_style

__all__ = ["PALETTE", "colours", "use_style"]
