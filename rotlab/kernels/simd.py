"""Vectors of eight float32 lanes for compiled loops.

Numba's own vectoriser keeps neither a block of sums in registers nor a transpose out of memory.
These are portable LLVM vectors: one register with AVX2, two with NEON or SSE. They support
`+ - * /` (with another vector or a number), unary minus and `abs`.

Arrays must be C-contiguous float32 of any shape. Indices are flat and are not checked.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8
_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_FLOATS, _INTS = ir.VectorType(_FLOAT, LANES), ir.VectorType(_INT, LANES)

Vector = Any


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__("float32x8")


_vector = _VectorType()


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def aligned_empty(*shape: int) -> np.ndarray:
    """A float32 array that starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    memory = np.empty(size + 16, np.float32)
    start = -memory.ctypes.data % 64 // 4
    return memory[start : start + size].reshape(shape)


def _shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INT, len(order)), order))


def _lower(context: Any, builder: Any, value: Any, kind: Any, role: str) -> Any:
    """An argument as the LLVM value of its role: a(rray), i(ndex) or v(ector, from a number too)."""
    if role == "a":
        return context.make_array(kind)(context, builder, value).data
    if role == "i":
        return context.cast(builder, value, kind, types.intp)
    if kind == _vector:
        return value
    number = context.cast(builder, value, kind, types.float32)
    one = builder.insert_element(ir.Constant(_FLOATS, None), number, _INT(0))
    return _shuffle(builder, one, one, [0] * LANES)


def _fits(kind: Any, role: str) -> bool:
    if role == "a":
        return isinstance(kind, types.Array) and kind.dtype == types.float32 and kind.layout == "C"
    return isinstance(kind, types.Integer) if role == "i" else kind == _vector or kind in types.number_domain


def _typed(result: Any, roles: str, kinds: tuple[Any, ...], emit: Callable[..., Any]) -> Any:
    """The signature and code generator of an intrinsic that `emit(builder, *values)` implements."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lowered = zip(values, signature.args, roles, strict=True)
        value = emit(builder, *(_lower(context, builder, *argument) for argument in lowered))
        if result == types.none:
            return context.get_dummy_value()
        return context.make_tuple(builder, result, value) if isinstance(value, list) else value

    if all(_fits(types.unliteral(kind), role) for kind, role in zip(kinds, roles, strict=True)):
        return result(*kinds), generate
    return None


def _call(builder: Any, name: str, *values: Any) -> Any:
    kind = ir.FunctionType(_FLOATS, [_FLOATS] * len(values))
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v8f32"), values)


def _pointer(builder: Any, data: Any, index: Any, lanes: int = LANES) -> Any:
    return builder.bitcast(builder.gep(data, [index]), ir.VectorType(_FLOAT, lanes).as_pointer())


def _transpose_halves(builder: Any, rows: list[Any]) -> list[Any]:
    """Transpose the low 4 x 4 block of four vectors, and the high one."""
    low, high = [0, 8, 1, 9, 4, 12, 5, 13], [2, 10, 3, 11, 6, 14, 7, 15]
    mixed = [
        [_shuffle(builder, pair[0], pair[1], order) for pair in (rows[:2], rows[2:])] for order in (low, high)
    ]
    first, second = [0, 1, 8, 9, 4, 5, 12, 13], [2, 3, 10, 11, 6, 7, 14, 15]
    return [_shuffle(builder, pair[0], pair[1], order) for pair in mixed for order in (first, second)]


def _load_runs(builder: Any, data: Any, starts: list[Any]) -> list[Any]:
    runs = [builder.load(_pointer(builder, data, start, 4), align=4) for start in starts]
    joined = [_shuffle(builder, runs[lane], runs[lane + 4], list(range(LANES))) for lane in range(4)]
    return _transpose_halves(builder, joined)


@intrinsic
def splat(typing: Any, number: Any) -> Any:
    """The number in every lane."""
    return _typed(_vector, "v", (number,), lambda builder, value: value)


@intrinsic
def lane_numbers(typing: Any) -> Any:
    """0, 1, ... 7."""
    return _typed(_vector, "", (), lambda builder: ir.Constant(_FLOATS, [float(n) for n in range(LANES)]))


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    return _typed(_vector, "ai", (array, index), lambda b, data, at: b.load(_pointer(b, data, at), align=4))


@intrinsic
def load_one(typing: Any, array: Any, index: Any) -> Any:
    """One element in every lane."""

    def emit(builder: Any, data: Any, at: Any) -> Any:
        one = builder.load(_pointer(builder, data, at, 1), align=4)
        return _shuffle(builder, one, one, [0] * LANES)

    return _typed(_vector, "ai", (array, index), emit)


@intrinsic
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(builder: Any, data: Any, at: Any, vector: Any) -> None:
        builder.store(vector, _pointer(builder, data, at), align=4)

    return _typed(types.none, "aiv", (array, index, value), emit)


@intrinsic
def load_columns(typing: Any, array: Any, index: Any, stride: Any) -> Any:
    """The four columns of the 8 x 4 block at `index`, whose rows are `stride` apart."""

    def emit(builder: Any, data: Any, at: Any, step: Any) -> list[Any]:
        starts = [builder.add(at, builder.mul(step, step.type(lane))) for lane in range(LANES)]
        return _load_runs(builder, data, starts)

    return _typed(types.UniTuple(_vector, 4), "aii", (array, index, stride), emit)


@intrinsic
def gather_runs(typing: Any, array: Any, index: Any, stride: Any, rows: Any, cols: Any) -> Any:
    """For each lane, the four elements from `index + rows * stride + cols` on, as four vectors."""

    def emit(builder: Any, data: Any, at: Any, step: Any, down: Any, right: Any) -> list[Any]:
        steps = builder.insert_element(ir.Constant(_INTS, None), builder.trunc(step, _INT), _INT(0))
        offsets = builder.mul(builder.fptosi(down, _INTS), _shuffle(builder, steps, steps, [0] * LANES))
        offsets = builder.add(offsets, builder.fptosi(right, _INTS))
        starts = [builder.zext(builder.extract_element(offsets, _INT(n)), at.type) for n in range(LANES)]
        return _load_runs(builder, builder.gep(data, [at]), starts)

    return _typed(types.UniTuple(_vector, 4), "aiivv", (array, index, stride, rows, cols), emit)


@intrinsic
def load_alternate(typing: Any, array: Any, index: Any) -> Any:
    """The even and the odd ones of the sixteen elements at `index`."""

    def emit(builder: Any, data: Any, at: Any) -> list[Any]:
        both = builder.load(_pointer(builder, data, at, 2 * LANES), align=4)
        return [_shuffle(builder, both, both, list(range(first, 2 * LANES, 2))) for first in (0, 1)]

    return _typed(types.UniTuple(_vector, 2), "ai", (array, index), emit)


@intrinsic
def where_greater(typing: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where `left > right`, which NaN never is, and `otherwise` in the rest."""

    def emit(builder: Any, first: Any, second: Any, yes: Any, no: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", first, second), yes, no)

    return _typed(_vector, "vvvv", (left, right, then, otherwise), emit)


@intrinsic
def maximum(typing: Any, left: Any, right: Any) -> Any:
    """`right` where either is NaN."""
    return _typed(_vector, "vv", (left, right), lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y))


@intrinsic
def minimum(typing: Any, left: Any, right: Any) -> Any:
    """`right` where either is NaN."""
    return _typed(_vector, "vv", (left, right), lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y))


@intrinsic
def all_greater(typing: Any, left: Any, right: Any) -> Any:
    """Whether `left > right` in every lane."""

    def emit(builder: Any, first: Any, second: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">", first, second), ir.IntType(LANES))
        return builder.icmp_signed("==", bits, bits.type(-1))

    return _typed(types.boolean, "vv", (left, right), emit)


@intrinsic
def sqrt(typing: Any, value: Any) -> Any:
    return _typed(_vector, "v", (value,), lambda builder, vector: _call(builder, "sqrt", vector))


@intrinsic
def floor(typing: Any, value: Any) -> Any:
    return _typed(_vector, "v", (value,), lambda builder, vector: _call(builder, "floor", vector))


@intrinsic
def lane(typing: Any, value: Any, index: Any) -> Any:
    return _typed(types.float32, "vi", (value, index), lambda b, vector, at: b.extract_element(vector, at))


@intrinsic
def total(typing: Any, value: Any) -> Any:
    """The sum of the lanes."""

    def emit(builder: Any, vector: Any) -> Any:
        for distance in (4, 2, 1):
            swapped = _shuffle(builder, vector, vector, [n ^ distance for n in range(LANES)])
            vector = builder.fadd(vector, swapped)
        return builder.extract_element(vector, _INT(0))

    return _typed(types.float32, "v", (value,), emit)


def _define_binary(operation: Any, instruction: str) -> None:
    @type_callable(operation)
    def result_type(context: Any) -> Any:
        def typer(left: Any, right: Any) -> Any:
            return _vector if _vector in (left, right) and _fits(left, "v") and _fits(right, "v") else None

        return typer

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vectors = [_lower(context, builder, *pair, "v") for pair in zip(values, signature.args, strict=True)]
        # "contract" fuses a multiply with the add that follows it.
        return getattr(builder, instruction)(*vectors, flags=["contract"])

    for kinds in ((_vector, _vector), (_vector, types.Number), (types.Number, _vector)):
        lower_builtin(operation, *kinds)(generate)


def _define_unary(operation: Any, emit: Callable[[Any, Any], Any]) -> None:
    type_callable(operation)(lambda context: lambda value: _vector if value == _vector else None)
    lower_builtin(operation, _vector)(lambda context, builder, signature, values: emit(builder, values[0]))


for _name, _instruction in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    _define_binary(getattr(operator, _name), _instruction)
    _define_binary(getattr(operator, f"i{_name}"), _instruction)
_define_unary(operator.neg, lambda builder, vector: builder.fneg(vector))
_define_unary(abs, lambda builder, vector: _call(builder, "fabs", vector))
