"""Reads the expressions that shape inference gives for dims."""

import ast
import operator
from collections.abc import Callable, Collection, Mapping

Dim = int | str | None
Shape = list[Dim] | None


class DimError(Exception):
    """An expression has no value at the given sizes."""


def _broadcast(*sizes: int) -> int:
    stretched = set(sizes) - {1}
    if len(stretched) > 1:
        raise DimError(f"{sorted(stretched)} do not broadcast")
    return stretched.pop() if stretched else 1


_FUNCTIONS: dict[str, Callable[..., int]] = {"min": min, "max": max, "broadcast": _broadcast}
_OPERATORS: dict[type[ast.operator], Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
}


def _value(node: ast.expr, symbols: Mapping[str, int]) -> int:
    match node:
        case ast.Constant(value=int(number)):
            return number
        case ast.Name(id=name) if name in symbols:
            return symbols[name]
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_value(operand, symbols)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_value(left, symbols), _value(right, symbols))
        case ast.Call(func=ast.Name(id=name), args=[_, _, *_], keywords=[]) if name in _FUNCTIONS:
            return _FUNCTIONS[name](*(_value(argument, symbols) for argument in node.args))
    raise DimError(f"cannot evaluate {ast.unparse(node)}")


def evaluate(dim: int | str, symbols: Mapping[str, int]) -> int:
    """The size that one of Sardonyx's resolved dims stands for."""
    try:
        return _value(ast.parse(str(dim), mode="eval").body, symbols)
    except ZeroDivisionError:
        raise DimError("division by zero") from None


def is_resolved(dim: Dim, symbols: Collection[str]) -> bool:
    """Whether the dim is an integer or an expression of these symbols alone.

    Any function is allowed, so that SymPy's `floor` and `Min` count in the peers' favour.
    """
    if dim is None:
        return False
    try:
        nodes = list(ast.walk(ast.parse(str(dim), mode="eval")))
    except SyntaxError:  # Such as the `?` that marks a size that depends on data.
        return False
    called = {node.func for node in nodes if isinstance(node, ast.Call)}
    return all(node.id in symbols for node in nodes if isinstance(node, ast.Name) and node not in called)
