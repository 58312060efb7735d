"""Random float32 arrays from a generator's raw bits: NumPy's own draws would take a quarter of a sweep."""

from math import prod

import numpy as np
from numpy.random import Generator

from app.data.arrays import Array, Floats
from app.kernels.bayesian.normal import normals_from, uniforms_from


def _bits(random: Generator, count: int) -> Array:
    return random.bit_generator.random_raw((count + 1) // 2).view(np.int32)[:count]


def uniforms(random: Generator, count: int) -> Floats:
    return uniforms_from(_bits(random, count))


def normals(random: Generator, *shape: int) -> Floats:
    return normals_from(_bits(random, prod(shape))).reshape(shape)
