"""Work through a lesson as a student would: mistakes, solutions and all."""

from copy import deepcopy
from dataclasses import dataclass

from nbformat.v4 import new_code_cell

from .lesson import STAND_IN, printed, tagged, where
from .running import execute


@dataclass
class Attempt:
    cells: list  # the lesson's cells, executed with the solutions in place
    mistakes: list  # (exercise, its mistake, what the check then printed)


def attempt(lesson, snakes=None):
    """Execute the lesson solved, on the stand-in or on the file `snakes`."""
    cells = deepcopy(lesson.cells)
    if snakes:
        for cell in cells:
            cell.source = cell.source.replace(STAND_IN, f"{STAND_IN[:-1]}{str(snakes)!r})")
    mistakes = {}
    for exercise in reversed(lesson.exercises):
        cells[exercise.at].source = exercise.solution
        for mistake in lesson.keys.get(exercise.name, {}).get("mistakes", []):
            # In a copy of the namespace, so that the lesson goes on from the solution.
            code = f"{mistake['code']}\n{lesson.cells[exercise.at + 1].source}"
            cell = new_code_cell(f"exec({code!r}, dict(globals()))")
            cells.insert(exercise.at + 2, cell)
            mistakes[cell.id] = exercise.name, mistake
    cells = execute(cells, lesson.path.parent, allow_errors=True)
    return Attempt(
        [cell for cell in cells if cell.id not in mistakes],
        [(*mistakes[cell.id], printed(cell)) for cell in cells if cell.id in mistakes],
    )


def solution_faults(lesson, solved):
    for exercise in lesson.exercises:
        solution, check = solved.cells[exercise.at : exercise.at + 2]
        if any(o.output_type == "error" or o.get("name") == "stderr" for o in solution.outputs):
            yield f"{exercise.name}: the solution raises or warns: {printed(solution)}"
        elif printed(check) != f"Exercise {exercise.name}: correct.":
            yield f"{exercise.name}: the solution gets {printed(check)!r}"


def mistake_faults(solved):
    for name, mistake, said in solved.mistakes:
        if not said.endswith(f"Exercise {name}: not yet. {mistake['hint']}".strip()):
            yield f"{name}: the mistake {mistake['code']!r} gets {said!r}, not its own hint"


def changed_outputs(lesson, solved, excused_by=None):
    """Doing the exercises must leave the rest of the lesson, and so its prose, as it was."""
    exercises = {exercise.at + step for exercise in lesson.exercises for step in (0, 1)}
    for at, (stored, cell) in enumerate(zip(lesson.cells, solved.cells, strict=True)):
        if any(out.output_type == "error" for out in cell.get("outputs", [])):
            yield f"{where(cell)} raises {printed(cell)}"
        elif not (at in exercises or tagged(cell, excused_by) or printed(cell) == printed(stored)):
            yield f"{where(cell)} shows\n{printed(cell)}\nin place of\n{printed(stored)}"
