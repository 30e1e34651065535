"""Read a student's own file. ``docs/your-data.md`` is the manual."""

from labkit.tables.reading import read_table

__all__ = ["read_table"]
