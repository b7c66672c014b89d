"""Every vector operation, against NumPy on this processor and through LLVM's code generator for ARM."""

import re

import llvmlite.binding as llvm
import numba
import numpy as np
import pytest

from rotlab.kernels import simd
from rotlab.kernels.numba_internals import LEAN_OPTIONS
from rotlab.kernels.simd import LANES, RECORD

VALUES = np.random.default_rng(0).normal(size=8 * LANES).astype(np.float32)


# Not cached, since Numba keeps the LLVM code only of what it has just compiled.
@numba.njit(**LEAN_OPTIONS)
def every_operation(values, out):
    first, second = simd.load(values, 0), simd.load(values, LANES)
    simd.store(out, 0, first * second + simd.load_one(values, 3) / simd.splat(2) - -first)
    simd.store(out, LANES, simd.sqrt(abs(first)) + simd.floor(second))
    simd.store(out, 2 * LANES, simd.maximum(first, second) - simd.minimum(first, 0))
    simd.store(out, 3 * LANES, simd.where_greater(first, second, simd.lane_numbers(), -1))
    simd.store(out, 4 * LANES, simd.load_alternate(values, 1)[1])
    simd.store(out, 5 * LANES, simd.load_columns(values, 1, 5)[2])
    simd.store(out, 6 * LANES, simd.gather_runs(values, 2, 3, simd.lane_numbers(), simd.splat(1))[3])
    simd.store(out, 7 * LANES, simd.load_record(values, 1) * simd.record_numbers() + simd.splat_record(1))
    simd.store(out, 8 * LANES, simd.load_record_columns(values, 0, 6)[1] - simd.load_one_record(values, 2))
    return simd.total(first), simd.lane(second, 5), simd.all_greater(first, -9), simd.all_greater(first, 0)


def results():
    out = np.zeros((9, LANES), np.float32)
    return out, every_operation(VALUES, out)


def test_vectors_agree_with_numpy():
    out, numbers = results()
    first, second, lanes, record = (
        VALUES[:LANES],
        VALUES[LANES : 2 * LANES],
        np.arange(LANES),
        np.arange(RECORD),
    )
    expected = [
        first * second + VALUES[3] / 2 + first,
        np.sqrt(abs(first)) + np.floor(second),
        np.maximum(first, second) - np.minimum(first, 0),
        np.where(first > second, lanes, -1),
        VALUES[2 + 2 * lanes],
        VALUES[3 + 5 * lanes],
        VALUES[6 + 3 * lanes],
        VALUES[1 + record] * record + 1,
        VALUES[1 + 6 * record] - VALUES[2],
    ]
    for row, values in zip(out, expected, strict=True):
        np.testing.assert_allclose(row[: len(values)], values, atol=1e-5)
    assert numbers == (pytest.approx(first.sum(), abs=1e-5), second[5], True, False)


@pytest.mark.parametrize(
    ("triple", "processor"),
    [("arm64-apple-macosx11.0.0", "apple-m1"), ("aarch64-unknown-linux-gnu", "generic")],
)
def test_vectors_compile_to_neon_instructions(triple, processor):
    results()
    [code] = every_operation.inspect_llvm().values()
    assert "llvm.x86" not in code
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    try:
        machine = llvm.Target.from_triple(triple).create_target_machine(cpu=processor)
    except RuntimeError:
        pytest.skip("this build of llvmlite has no code generator for ARM")
    module = llvm.parse_assembly(code)
    module.triple, module.data_layout = triple, str(machine.target_data)
    assembly = machine.emit_assembly(module)
    for instruction in ("fmla", "fsqrt", "frintm", "fcmgt"):
        assert re.search(rf"\b{instruction}\b.*4s", assembly), instruction
