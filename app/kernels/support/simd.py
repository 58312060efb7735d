"""Sixteen float32 lanes as one value inside a kernel.

The compiler's own vectoriser spends most of a short row on loop prologues. Factor matrices are
instead padded to whole vectors (`padded`), and kernels `load`, add, multiply and `store` them.
LLVM maps the lanes onto whatever registers the processor has.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as _intrinsic
from numba.extending import lower_builtin, models, register_model, type_callable

from app.kernels.support.compiler import Array, inlined, kernel

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


@kernel
def aligned(rows: int, width: int) -> Array:
    """A zero matrix that starts on a cache line."""
    memory = np.zeros(rows * width + LANES, np.float32)
    start = -np.int64(memory.ctypes.data) % 64 // 4
    return memory[start : start + rows * width].reshape(rows, width)


def padded(rows: int, columns: int) -> Array:
    """A zero matrix whose rows are whole vectors and start on cache lines."""
    return aligned(int(rows), -(-int(columns) // LANES) * LANES)


def pad(matrix: Array) -> Array:
    """A padded copy."""
    copy = padded(*matrix.shape)
    copy[:, : matrix.shape[1]] = matrix
    return copy


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Vector")


_vector = Vector()
register_model(Vector)(lambda manager, type_: models.PrimitiveModel(manager, type_, _VECTOR))


def intrinsic(definition: Any) -> Any:
    return _intrinsic(definition)


def _is_matrix(type_: Any) -> bool:
    return bool(type_.dtype == types.float32 and type_.ndim == 2 and type_.layout == "C")


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    matrix = context.make_array(signature.args[0])(context, builder, arguments[0])
    offset = builder.add(builder.mul(arguments[1], builder.extract_value(matrix.shape, 1)), arguments[2])
    return builder.bitcast(builder.gep(matrix.data, [offset]), _VECTOR.as_pointer())


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """matrix[row, column : column + LANES]"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4, typ=_VECTOR)

    return (_vector(matrix, types.intp, types.intp), generate) if _is_matrix(matrix) else None


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, value: Any) -> Any:
    """matrix[row, column : column + LANES] = value"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _address(context, builder, signature, arguments), align=4)

    return (types.void(matrix, types.intp, types.intp, _vector), generate) if _is_matrix(matrix) else None


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start bringing array[index] into the cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        cell = builder.gep(context.make_array(signature.args[0])(context, builder, arguments[0]).data, [arguments[1]])
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[ir.IntType(32)] * 3])
        fetch = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        to_read_data_soon = map(ir.IntType(32), (0, 3, 1))
        builder.call(fetch, [builder.bitcast(cell, cgutils.voidptr_t), *to_read_data_soon])

    return types.void(array, types.intp), generate


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """One number in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _vector(types.float32), generate


@intrinsic
def total(_: Any, value: Any) -> Any:
    """The sum of the lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        shape = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _VECTOR])
        add = cgutils.get_or_insert_function(builder.module, shape, f"llvm.vector.reduce.fadd.v{LANES}f32")
        return builder.call(add, [ir.FloatType()(-0.0), arguments[0]], fastmath=("reassoc",))

    return types.float32(_vector), generate


def _define(operation: Any, instruction: str) -> None:
    type_callable(operation)(lambda _: lambda left, right: _vector if left == right == _vector else None)
    lower_builtin(operation, Vector, Vector)(
        lambda _, builder, __, arguments: getattr(builder, instruction)(*arguments, flags=("contract",))
    )


for _name in ("add", "sub", "mul"):
    _define(getattr(operator, _name), f"f{_name}")
    _define(getattr(operator, f"i{_name}"), f"f{_name}")


@inlined
def load_one(matrix: Array, row: int, column: int) -> Any:
    """matrix[row, column] in every lane."""
    return splat(matrix[np.uint64(row), np.uint64(column)])


@inlined
def dot(left: Array, i: int, right: Array, j: int) -> Any:
    """left[i] · right[j]"""
    products = load(left, i, 0) * load(right, j, 0)
    for c in range(LANES, left.shape[1], LANES):
        products += load(left, i, c) * load(right, j, c)
    return total(products)


@inlined
def mix(target: Array, i: Any, keep: Any, source: Array, j: int, add: Any) -> None:
    """target[i] = keep · target[i] + add · source[j]"""
    for c in range(0, target.shape[1], LANES):
        store(target, i, c, splat(keep) * load(target, i, c) + splat(add) * load(source, j, c))
