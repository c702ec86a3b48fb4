# mypy: allow-untyped-calls
"""Numba's compiler, with checks wherever its arithmetic would part from Python's."""

import operator
from collections.abc import Callable
from typing import Any

import numba
from numba import types
from numba.core import ir
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.typed_passes import NopythonTypeInference

from evostudy.native.compiling import helper
from evostudy.pipeline.problems.numeric.user_functions._freezing import NotCompilable

_EXACT_INTEGERS = 2.0**53
"""Beyond this, an integer neither divides nor compares with floats as it does in Python."""
_TRUTH_VALUES = "it does arithmetic on truth values, where NumPy and Python differ"
_SAME_AS_PYTHON = (types.boolean, types.int64, types.float64, types.complex128)


def compile_checked(function: Callable[..., Any]) -> Any:
    """`numba.njit`, raising at a bad index, a division by zero and an integer overflow."""
    return numba.njit(boundscheck=True, nogil=True, pipeline_class=CheckedCompiler)(function)


def _guarded(operation: Callable[[Any, Any], Any]) -> Callable[[int, int], int]:
    @helper
    def checked(left: int, right: int) -> int:
        if not abs(operation(float(left), float(right))) < _EXACT_INTEGERS:
            raise OverflowError
        return int(operation(left, right))

    return checked


@helper
def _power(base: int, exponent: int) -> int:
    if exponent < 0 or not abs(float(base) ** exponent) < _EXACT_INTEGERS:
        raise OverflowError
    return int(base**exponent)


@helper
def _shift_left(value: int, places: int) -> int:
    if not 0 <= places < 64 or not abs(value * 2.0**places) < _EXACT_INTEGERS:
        raise OverflowError
    return value << places


@helper
def _shift_right(value: int, places: int) -> int:
    if places < 0:
        raise OverflowError
    return value >> min(places, 63)


_CHECKED = {
    operator.add: _guarded(operator.add),
    operator.sub: _guarded(operator.sub),
    operator.mul: _guarded(operator.mul),
    operator.pow: _power,
    operator.lshift: _shift_left,
    operator.rshift: _shift_right,
}


@register_pass(mutates_CFG=False, analysis_only=False)
class _MatchPython(FunctionPass):
    _name = "match_python"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for kind in state.typemap.values():
            number = types.unliteral(getattr(kind, "dtype", kind))
            if isinstance(number, types.Number) and number not in _SAME_AS_PYTHON:
                raise NotCompilable(f"it computes with {number}, which Numba promotes differently")
        for block in state.func_ir.blocks.values():
            for statement in block.find_insts(ir.Assign):
                if isinstance(statement.value, ir.Expr):
                    _check_expression(state, statement.value)
        return True


def _check_expression(state: Any, expression: Any) -> None:
    def kinds(*variables: Any) -> list[Any]:
        return [types.unliteral(state.typemap[variable.name]) for variable in variables]

    match expression.op:
        case "phi" if ir.UNDEFINED in expression.incoming_values:
            raise NotCompilable("it may read a variable before assigning it")
        case "call" if getattr(state.typemap[expression.func.name], "typing_key", None) is pow:
            if all(kind == types.int64 for kind in kinds(*expression.args)):
                raise NotCompilable("it calls pow() on integers; the operator ** compiles")
        case "unary" if expression.fn is not operator.not_:
            if kinds(expression.value) == [types.boolean]:
                raise NotCompilable(_TRUTH_VALUES)
        case "binop" | "inplace_binop":
            operation = expression.fn if expression.op == "binop" else expression.immutable_fn
            operands = kinds(expression.lhs, expression.rhs)
            if operands == [types.boolean] * 2 and operation in (operator.add, operator.sub):
                raise NotCompilable(_TRUTH_VALUES)
            if operands == [types.int64] * 2 and operation in _CHECKED:
                expression.op, expression.fn = "binop", _CHECKED[operation]
                checked = state.typingctx.resolve_value_type(expression.fn)
                del state.calltypes[expression]
                state.calltypes[expression] = checked.get_call_type(
                    state.typingctx, (*operands,), {}
                )


class CheckedCompiler(CompilerBase):
    """The default pipeline with one more pass."""

    def define_pipelines(self) -> list[Any]:
        passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_MatchPython, NopythonTypeInference)
        passes.finalize()
        return [passes]
