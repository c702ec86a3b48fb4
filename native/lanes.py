# mypy: allow-untyped-calls
"""Four floats that a kernel treats as one number, so that each operation is one instruction.

`+ - * /` work between lanes and with plain numbers. Each lane gets exactly the result that scalar
code would. These functions work only inside kernels.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from evostudy.native.compiling import instruction

WIDTH = 4
Lanes = Any
"""How kernels annotate such a value; it has no counterpart in Python."""

_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Any) -> None:
        super().__init__(manager, lanes, _VECTOR)


_LANES = _LanesType()


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _LANES:
        return value
    number = context.cast(builder, value, kind, types.float64)
    vector = ir.Constant(_VECTOR, ir.Undefined)
    for lane in range(WIDTH):
        vector = builder.insert_element(vector, number, ir.IntType(32)(lane))
    return vector


def _lanewise(emit: Callable[..., Any], *kinds: Any) -> tuple[Any, Any]:
    """The signature and code of an operation whose operands may be lanes or numbers."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = zip(values, signature.args, strict=True)
        return emit(builder, *(_as_lanes(context, builder, *operand) for operand in operands))

    return _LANES(*kinds), generate


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *values: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * len(values))
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f64")
        return builder.call(function, values)

    return emit


def _select_less(builder: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), then, otherwise)


@instruction
def spread(_: Any, number: Any) -> Any:
    """The same number in every lane."""
    return _lanewise(lambda _, value: value, number)


@instruction
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, rounded once."""
    return _lanewise(_llvm("fma"), a, b, c)


@instruction
def absolute(_: Any, value: Any) -> Any:
    """The magnitude."""
    return _lanewise(_llvm("fabs"), value)


@instruction
def nearest(_: Any, value: Any) -> Any:
    """The nearest whole number."""
    return _lanewise(_llvm("rint"), value)


@instruction
def if_less(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`then` where left < right, and `otherwise` elsewhere."""
    return _lanewise(_select_less, left, right, then, otherwise)


@instruction
def clip(_: Any, value: Any, low: Any, high: Any) -> Any:
    """The value, held between two limits."""

    def emit(builder: Any, value: Any, low: Any, high: Any) -> Any:
        raised = _select_less(builder, low, value, value, low)
        return _select_less(builder, raised, high, raised, high)

    return _lanewise(emit, value, low, high)


@instruction
def total(_: Any, value: Any) -> Any:
    """The sum of the lanes, as a plain number."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b, c, d = (builder.extract_element(values[0], ir.IntType(32)(i)) for i in range(WIDTH))
        return builder.fadd(builder.fadd(a, c), builder.fadd(b, d))

    return types.float64(_LANES), generate


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array_kind, index_kind = signature.args[:2]
    indices = [(values[1], index_kind)]
    if isinstance(index_kind, types.Tuple | types.UniTuple):
        indices = list(zip(cgutils.unpack_tuple(builder, values[1]), index_kind.types, strict=True))
    array = context.make_array(array_kind)(context, builder, values[0])
    offsets = [context.cast(builder, *index, types.intp) for index in indices]
    pointer = cgutils.get_item_pointer(context, builder, array_kind, array, offsets)
    return builder.bitcast(pointer, _VECTOR.as_pointer())


@instruction
def load(_: Any, array: Any, index: Any) -> Any:
    """`array[index]` and the elements after it in its last axis, which must be contiguous."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=8, typ=_VECTOR)

    return _LANES(array, index), generate


@instruction
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """The reverse of `load`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=8)

    return types.none(array, index, _LANES), generate


def _define_arithmetic(instruction: str, *operators: Any) -> None:
    def type_operands(_: Any) -> Any:
        return lambda left, right: _LANES if _LANES in (left, right) else None

    _, generate = _lanewise(getattr(ir.IRBuilder, instruction))
    for symbol in operators:
        type_callable(symbol)(type_operands)
        for operands in [(_LANES, _LANES), (_LANES, types.Number), (types.Number, _LANES)]:
            lower_builtin(symbol, *operands)(generate)


_define_arithmetic("fadd", operator.add, operator.iadd)
_define_arithmetic("fsub", operator.sub, operator.isub)
_define_arithmetic("fmul", operator.mul, operator.imul)
_define_arithmetic("fdiv", operator.truediv, operator.itruediv)
