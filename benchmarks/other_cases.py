"""Benchmarks of reading files, drawing and importing."""

from collections.abc import Iterator

from benchmarks.timing import Case


def cases() -> Iterator[Case]:
    yield from ()
