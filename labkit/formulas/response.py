"""The transform that a formula applies to its response, as steps that can be undone."""

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray as Array

from labkit.formulas.variables import Variable


class Operation(NamedTuple):
    """Three functions of a value and a constant."""

    apply: Callable[[Array, float], Array]
    undo: Callable[[Array, float], Array]
    slope: Callable[[Array, float], Any]


OPERATIONS = {
    "add": Operation(np.add, np.subtract, lambda y, c: 1.0),
    "multiply": Operation(np.multiply, np.divide, lambda y, c: c),
    "power": Operation(np.power, lambda z, c: z ** (1 / c), lambda y, c: c * y ** (c - 1)),
    "log": Operation(lambda y, _: np.log(y), lambda z, _: np.exp(z), lambda y, _: 1 / y),
    "log1p": Operation(
        lambda y, _: np.log1p(y), lambda z, _: np.expm1(z), lambda y, _: 1 / (1 + y)
    ),
    "exp": Operation(lambda y, _: np.exp(y), lambda z, _: np.log(z), lambda y, _: np.exp(y)),
}
Step = tuple[str, float]
FUNCTION_STEPS: dict[str, list[Step]] = {
    "I": [],
    "log": [("log", 0)],
    "log2": [("log", 0), ("multiply", 1 / np.log(2))],
    "log10": [("log", 0), ("multiply", 1 / np.log(10))],
    "log1p": [("log1p", 0)],
    "exp": [("exp", 0)],
    "sqrt": [("power", 0.5)],
}


@dataclass(frozen=True)
class Transform:
    """z = f(y), from the innermost step outwards."""

    steps: tuple[Step, ...] = ()

    @classmethod
    def of(cls, response: Variable) -> "Transform":
        """Whatever can be undone on the outside of the expression. The rest is y."""
        node, steps = response.tree, list[Step]()
        while found := _outermost(node):
            node, outer = found
            steps = outer + steps
        return cls(tuple(steps))

    def apply(self, y: Array) -> Array:
        for name, constant in self.steps:
            y = OPERATIONS[name].apply(y, constant)
        return y

    def undo(self, z: Array) -> Array:
        for name, constant in reversed(self.steps):
            z = OPERATIONS[name].undo(z, constant)
        return z

    def log_jacobian(self, y: Array) -> Array:
        """log |dz/dy|, by the chain rule."""
        total = np.zeros(y.shape)
        for name, constant in self.steps:
            total += np.log(np.abs(OPERATIONS[name].slope(y, constant)))
            y = OPERATIONS[name].apply(y, constant)
        return total


def each_response(
    step: Callable[[Transform, Array], Array], transforms: Sequence[Transform], Y: Array
) -> Array:
    """Apply, or undo, each response's own transform. Many responses are the rows of a dataset."""
    with np.errstate(all="ignore"):  # a value that a transform cannot take comes out as NaN
        if len(transforms) == 1:
            return step(transforms[0], Y)
        return np.stack([step(t, Y[..., j, :]) for j, t in enumerate(transforms)], axis=-2)


def _outermost(node: ast.expr) -> tuple[ast.expr, list[Step]] | None:
    """The operand of the last operation, and that operation's steps, if it can be undone."""
    match node:
        case ast.Call(ast.Name(name), [inner], []) if name in FUNCTION_STEPS:
            return inner, FUNCTION_STEPS[name]
        case ast.Call(ast.Name("log"), [inner, base], []) if c := _constant(base):
            return inner, [("log", 0), ("multiply", 1 / np.log(c))]
        case ast.UnaryOp(ast.USub(), inner):
            return inner, [("multiply", -1)]
        case ast.BinOp(inner, operator, right) if c := _constant(right):
            after: dict[type, list[Step]] = {
                ast.Add: [("add", c)],
                ast.Sub: [("add", -c)],
                ast.Mult: [("multiply", c)],
                ast.Div: [("multiply", 1 / c)],
                ast.Pow: [("power", c)],
            }
            return (inner, after[type(operator)]) if type(operator) in after else None
        case ast.BinOp(left, operator, inner) if c := _constant(left):
            before: dict[type, list[Step]] = {
                ast.Add: [("add", c)],
                ast.Sub: [("multiply", -1), ("add", c)],
                ast.Mult: [("multiply", c)],
                ast.Div: [("power", -1), ("multiply", c)],
                ast.Pow: [("multiply", np.log(abs(c))), ("exp", 0)],
            }
            return (inner, before[type(operator)]) if type(operator) in before else None
    return None


def _constant(node: ast.expr) -> float | None:
    """The value of a number such as 2, -0.5 or 1/3."""
    match node:
        case ast.Constant(int(value) | float(value)):
            return float(value)
        case ast.UnaryOp(ast.USub(), operand) if c := _constant(operand):
            return -c
        case ast.BinOp(left, ast.Div(), right) if (a := _constant(left)) and (
            b := _constant(right)
        ):
            return a / b
    return None
