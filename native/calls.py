# mypy: allow-untyped-calls
"""Calls from a kernel to code that is chosen at run time, by its address.

An address is only a number, so one kernel on disk serves every problem.
"""

import time
from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils

from evostudy.native.compiling import instruction

_VECTOR = types.float64[::1]
MODEL_ARGUMENTS = (_VECTOR, _VECTOR, _VECTOR)
"""A model is a compiled `model(x, data, values)` that fills `values` and returns nothing."""


def model_address(model: Any) -> int:
    """Compile a model and return where it is. The caller keeps `model` alive."""
    if MODEL_ARGUMENTS not in model.overloads:
        model.compile(MODEL_ARGUMENTS)
    compiled = model.overloads[MODEL_ARGUMENTS]
    if compiled.signature.return_type != types.none:
        raise TypeError(f"{model.__name__} should fill its third argument and return nothing")
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


@instruction
def call_model(_: Any, address: Any, x: Any, data: Any, values: Any) -> Any:
    """Run the model at an address; False if it raised."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = context.call_conv.get_function_type(types.none, MODEL_ARGUMENTS)
        model = builder.inttoptr(arguments[0], ir.PointerType(kind))
        status, _ = context.call_conv.call_function(
            builder, model, types.none, MODEL_ARGUMENTS, arguments[1:]
        )
        return status.is_ok

    return types.boolean(types.intp, *MODEL_ARGUMENTS), generate


@instruction
def call_back(_: Any, address: Any) -> Any:
    """Call the C function `void f(void)` at an address."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [])
        builder.call(builder.inttoptr(arguments[0], ir.PointerType(kind)), [])

    return types.none(types.intp), generate


def now() -> float:
    """What `clock` reads, from Python."""
    return time.clock_gettime(time.CLOCK_MONOTONIC)


@instruction
def clock(_: Any) -> Any:
    """Seconds on the monotonic clock, which all processes of a machine share."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        int32, double = ir.IntType(32), ir.DoubleType()
        reading = cgutils.alloca_once(builder, ir.LiteralStructType([ir.IntType(64)] * 2))
        kind = ir.FunctionType(int32, [int32, reading.type])
        read = cgutils.get_or_insert_function(builder.module, kind, "clock_gettime")
        builder.call(read, [int32(time.CLOCK_MONOTONIC), reading])
        seconds, nanoseconds = cgutils.unpack_tuple(builder, builder.load(reading), 2)
        fraction = builder.fmul(builder.sitofp(nanoseconds, double), double(1e-9))
        return builder.fadd(builder.sitofp(seconds, double), fraction)

    return types.float64(), generate
