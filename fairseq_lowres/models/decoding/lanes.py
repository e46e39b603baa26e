"""Vectors of float32 that compiled loops can keep in registers, on any CPU that LLVM knows.

Numba vectorizes only an innermost loop, and the sums of a matrix product run across an outer one.
Arrays are C-contiguous, a `start` counts floats from their first, and nothing checks its bounds.
"""

from typing import Any

import llvmlite.binding
import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, models, register_model

from fairseq_lowres.jit import ANY_ORDER
from fairseq_lowres.models.decoding.network import Floats

_FEATURES = config.CPU_FEATURES
if _FEATURES is None:
    _FEATURES = llvmlite.binding.get_host_cpu_features().flatten()

LINE = 16  # the floats in a cache line
# The widest vector of which seven fit in the registers.
WIDE = 64 if "+avx512f" in _FEATURES else 16


class _Lanes(types.Type):
    def __init__(self, count: int) -> None:
        super().__init__(f"lanes{count}")
        self.vector = ir.VectorType(ir.FloatType(), count)


register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))


def aligned(*shape: int) -> Floats:
    """An empty array that starts on a cache line: a vector across two takes two loads."""
    size = int(np.prod(shape))
    room = np.empty(size + LINE, np.float32)
    return room[-room.ctypes.data // room.itemsize % LINE :][:size].reshape(shape)


def _address(context: Any, builder: Any, kind: Any, array: Any, start: Any, vector: Any) -> Any:
    assert kind.layout == "C" and kind.dtype == types.float32
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [start])
    return builder.bitcast(first, vector.as_pointer())


@intrinsic(prefer_literal=True)
def load(_typing: Any, array: Any, start: Any, count: Any) -> Any:
    lanes = _Lanes(count.literal_value)

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.load(
            _address(context, builder, array, values[0], values[1], lanes.vector), align=4
        )

    return lanes(array, types.intp, count), generate


@intrinsic
def store(_typing: Any, array: Any, start: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        address = _address(context, builder, array, values[0], values[1], lanes.vector)
        builder.store(values[2], address, align=4)

    return types.none(array, types.intp, lanes), generate


@intrinsic(prefer_literal=True)
def spread(_typing: Any, value: Any, count: Any) -> Any:
    lanes = _Lanes(count.literal_value)

    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        first = builder.insert_element(lanes.vector(None), values[0], ir.IntType(32)(0))
        everywhere = ir.VectorType(ir.IntType(32), lanes.vector.count)(None)
        return builder.shuffle_vector(first, first, everywhere)

    return lanes(types.float32, count), generate


@intrinsic
def add_product(_typing: Any, sums: Any, left: Any, right: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        product = builder.fmul(*values[1:], flags=ANY_ORDER)
        return builder.fadd(values[0], product, flags=ANY_ORDER)

    return sums(sums, sums, sums), generate


@intrinsic
def total(_typing: Any, lanes: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        single, name = ir.FloatType(), f"llvm.vector.reduce.fadd.v{lanes.vector.count}f32"
        kind = ir.FunctionType(single, [single, lanes.vector])
        add_up = get_or_insert_function(builder.module, kind, name)
        return builder.call(add_up, [single(0), *values], fastmath=ANY_ORDER)

    return types.float32(lanes), generate
