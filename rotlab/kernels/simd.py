"""Vectors of float32 lanes for compiled loops.

Numba's own vectoriser keeps neither a block of sums in registers nor a transpose out of memory.
These are portable LLVM vectors, which support `+ - * /` (with another vector or a number), unary
minus and `abs`. An ordinary one holds a run of `LANES` pixels: sixteen with AVX-512, else eight.
A record holds the `RECORD` values of one pixel on any processor.

Arrays must be C-contiguous float32 of any shape. Indices are flat and are not checked.
"""

import ctypes
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from .numba_internals import cpu_features, declared_function

# Numba's cache is keyed by these same features, so code of one width is never loaded for the other.
LANES = 16 if "+avx512f" in cpu_features() else 8
RECORD = 8
_FLOAT, _INT = ir.FloatType(), ir.IntType(32)

Vector = Any


class _VectorType(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"float32x{width}")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, ir.VectorType(_FLOAT, numba_type.width))


def aligned_empty(*shape: int) -> np.ndarray:
    """A float32 array that starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    memory = np.empty(size + 16, np.float32)
    start = -ctypes.addressof(ctypes.c_char.from_buffer(memory.data)) % 64 // 4
    return memory[start : start + size].reshape(shape)


def _shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INT, len(order)), order))


def _repeated(builder: Any, number: Any, width: int) -> Any:
    one = builder.insert_element(ir.Constant(ir.VectorType(number.type, 1), None), number, _INT(0))
    return _shuffle(builder, one, one, [0] * width)


def _lower(context: Any, builder: Any, value: Any, kind: Any, role: str, width: int) -> Any:
    """An argument as the LLVM value of its role: a(rray), i(ndex) or v(ector, from a number too)."""
    if role == "a":
        return context.make_array(kind)(context, builder, value).data
    if role == "i":
        return context.cast(builder, value, kind, types.intp)
    if isinstance(kind, _VectorType):
        return value
    return _repeated(builder, context.cast(builder, value, kind, types.float32), width)


def _fits(kind: Any, role: str, width: int) -> bool:
    if role == "a":
        return isinstance(kind, types.Array) and kind.dtype == types.float32 and kind.layout == "C"
    if role == "i":
        return isinstance(kind, types.Integer)
    return kind == _VectorType(width) or kind in types.number_domain


def _width(kinds: tuple[Any, ...]) -> int:
    return next((kind.width for kind in kinds if isinstance(kind, _VectorType)), LANES)


def _typed(result: Any, roles: str, kinds: tuple[Any, ...], emit: Callable[..., Any], width: int = 0) -> Any:
    """The signature and code generator of an intrinsic that `emit(builder, *values)` implements.

    A `result` that is a number means so many vectors, as wide as the arguments unless `width` is given.
    """
    width = width or _width(kinds)
    if isinstance(result, int):
        result = _VectorType(width) if result == 1 else types.UniTuple(_VectorType(width), result)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lowered = zip(values, signature.args, roles, strict=True)
        value = emit(builder, *(_lower(context, builder, *argument, width) for argument in lowered))
        if result == types.none:
            return context.get_dummy_value()
        return context.make_tuple(builder, result, value) if isinstance(value, list) else value

    if all(_fits(types.unliteral(kind), role, width) for kind, role in zip(kinds, roles, strict=True)):
        return result(*kinds), generate
    return None


def _call(builder: Any, name: str, value: Any) -> Any:
    kind, name = ir.FunctionType(value.type, [value.type]), f"llvm.{name}.v{value.type.count}f32"
    return builder.call(declared_function(builder.module, kind, name), [value])


def _pointer(builder: Any, data: Any, index: Any, width: int) -> Any:
    return builder.bitcast(builder.gep(data, [index]), ir.VectorType(_FLOAT, width).as_pointer())


def _load(builder: Any, data: Any, index: Any, width: int) -> Any:
    return builder.load(_pointer(builder, data, index, width), align=4)


def _load_runs(builder: Any, data: Any, starts: list[Any]) -> list[Any]:
    """The first, second, third and fourth elements from each start, by transposes within groups of four."""
    width = len(starts)
    rows = [_load(builder, data, start, 4) for start in starts]
    while len(rows) > 4:
        half, joined = len(rows) // 2, list(range(2 * rows[0].type.count))
        pairs = ((index // 4 * 8 + index % 4) for index in range(half))
        rows = [_shuffle(builder, rows[first], rows[first + 4], joined) for first in pairs]

    def interleaved(first: Any, second: Any, order: tuple[int, ...]) -> Any:
        places = [group + place % 4 + place // 4 * width for group in range(0, width, 4) for place in order]
        return _shuffle(builder, first, second, places)

    mixed = [
        (interleaved(rows[0], rows[1], order), interleaved(rows[2], rows[3], order))
        for order in ((0, 4, 1, 5), (2, 6, 3, 7))
    ]
    return [interleaved(*pair, order) for pair in mixed for order in ((0, 1, 4, 5), (2, 3, 6, 7))]


def _makers(width: int) -> tuple[Any, ...]:
    """The intrinsics that make vectors of one width from things that have none."""

    @intrinsic
    def splat(typing: Any, number: Any) -> Any:
        """The number in every lane."""
        return _typed(1, "v", (number,), lambda builder, value: value, width)

    @intrinsic
    def lane_numbers(typing: Any) -> Any:
        """0, 1, 2 and so on."""
        numbers = ir.Constant(ir.VectorType(_FLOAT, width), [float(n) for n in range(width)])
        return _typed(1, "", (), lambda builder: numbers, width)

    @intrinsic
    def load(typing: Any, array: Any, index: Any) -> Any:
        return _typed(1, "ai", (array, index), lambda b, data, at: _load(b, data, at, width), width)

    @intrinsic
    def load_one(typing: Any, array: Any, index: Any) -> Any:
        """One element in every lane."""

        def emit(builder: Any, data: Any, at: Any) -> Any:
            return _repeated(builder, builder.load(builder.gep(data, [at])), width)

        return _typed(1, "ai", (array, index), emit, width)

    @intrinsic
    def load_columns(typing: Any, array: Any, index: Any, stride: Any) -> Any:
        """The four columns of the block at `index` that has one row for each lane, `stride` apart."""

        def emit(builder: Any, data: Any, at: Any, step: Any) -> list[Any]:
            starts = [builder.add(at, builder.mul(step, step.type(lane))) for lane in range(width)]
            return _load_runs(builder, data, starts)

        return _typed(4, "aii", (array, index, stride), emit, width)

    return splat, lane_numbers, load, load_one, load_columns


splat, lane_numbers, load, load_one, load_columns = _makers(LANES)
splat_record, record_numbers, load_record, load_one_record, load_record_columns = _makers(RECORD)


@intrinsic
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(builder: Any, data: Any, at: Any, vector: Any) -> None:
        builder.store(vector, _pointer(builder, data, at, vector.type.count), align=4)

    return _typed(types.none, "aiv", (array, index, value), emit)


@intrinsic
def gather_runs(typing: Any, array: Any, index: Any, stride: Any, rows: Any, cols: Any) -> Any:
    """For each lane, the four elements from `index + rows * stride + cols` on, as four vectors."""

    def emit(builder: Any, data: Any, at: Any, step: Any, down: Any, right: Any) -> list[Any]:
        integers, steps = ir.VectorType(_INT, LANES), _repeated(builder, builder.trunc(step, _INT), LANES)
        offsets = builder.mul(builder.fptosi(down, integers), steps)
        offsets = builder.add(offsets, builder.fptosi(right, integers))
        starts = [builder.zext(builder.extract_element(offsets, _INT(n)), at.type) for n in range(LANES)]
        return _load_runs(builder, builder.gep(data, [at]), starts)

    return _typed(4, "aiivv", (array, index, stride, rows, cols), emit)


@intrinsic
def load_alternate(typing: Any, array: Any, index: Any) -> Any:
    """The even and the odd ones of the two vectors' worth of elements at `index`."""

    def emit(builder: Any, data: Any, at: Any) -> list[Any]:
        both = _load(builder, data, at, 2 * LANES)
        return [_shuffle(builder, both, both, list(range(first, 2 * LANES, 2))) for first in (0, 1)]

    return _typed(2, "ai", (array, index), emit)


@intrinsic
def where_greater(typing: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where `left > right`, which NaN never is, and `otherwise` in the rest."""

    def emit(builder: Any, first: Any, second: Any, yes: Any, no: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", first, second), yes, no)

    return _typed(1, "vvvv", (left, right, then, otherwise), emit)


@intrinsic
def maximum(typing: Any, left: Any, right: Any) -> Any:
    """`right` where either is NaN."""
    return _typed(1, "vv", (left, right), lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y))


@intrinsic
def minimum(typing: Any, left: Any, right: Any) -> Any:
    """`right` where either is NaN."""
    return _typed(1, "vv", (left, right), lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y))


@intrinsic
def all_greater(typing: Any, left: Any, right: Any) -> Any:
    """Whether `left > right` in every lane."""

    def emit(builder: Any, first: Any, second: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">", first, second), ir.IntType(first.type.count))
        return builder.icmp_signed("==", bits, bits.type(-1))

    return _typed(types.boolean, "vv", (left, right), emit)


@intrinsic
def sqrt(typing: Any, value: Any) -> Any:
    return _typed(1, "v", (value,), lambda builder, vector: _call(builder, "sqrt", vector))


@intrinsic
def floor(typing: Any, value: Any) -> Any:
    return _typed(1, "v", (value,), lambda builder, vector: _call(builder, "floor", vector))


@intrinsic
def lane(typing: Any, value: Any, index: Any) -> Any:
    return _typed(types.float32, "vi", (value, index), lambda b, vector, at: b.extract_element(vector, at))


@intrinsic
def total(typing: Any, value: Any) -> Any:
    """The sum of the lanes."""

    def emit(builder: Any, vector: Any) -> Any:
        while half := vector.type.count // 2:
            parts = (_shuffle(builder, vector, vector, list(range(n, n + half))) for n in (0, half))
            vector = builder.fadd(*parts)
        return builder.extract_element(vector, _INT(0))

    return _typed(types.float32, "v", (value,), emit)


def _define_binary(operation: Any, instruction: str) -> None:
    @type_callable(operation)
    def result_type(context: Any) -> Any:
        def typer(left: Any, right: Any) -> Any:
            vector = _VectorType(_width((left, right)))
            fit = _fits(left, "v", vector.width) and _fits(right, "v", vector.width)
            return vector if fit and vector in (left, right) else None

        return typer

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        width, pairs = signature.return_type.width, zip(values, signature.args, strict=True)
        vectors = [_lower(context, builder, value, kind, "v", width) for value, kind in pairs]
        # "contract" fuses a multiply with the add that follows it.
        return getattr(builder, instruction)(*vectors, flags=["contract"])

    for kinds in ((_VectorType, _VectorType), (_VectorType, types.Number), (types.Number, _VectorType)):
        lower_builtin(operation, *kinds)(generate)


def _define_unary(operation: Any, emit: Callable[[Any, Any], Any]) -> None:
    type_callable(operation)(lambda context: lambda value: value if isinstance(value, _VectorType) else None)
    lower_builtin(operation, _VectorType)(lambda context, builder, _, values: emit(builder, values[0]))


for _name, _instruction in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    _define_binary(getattr(operator, _name), _instruction)
    _define_binary(getattr(operator, f"i{_name}"), _instruction)
_define_unary(operator.neg, lambda builder, vector: builder.fneg(vector))
_define_unary(abs, lambda builder, vector: _call(builder, "fabs", vector))
