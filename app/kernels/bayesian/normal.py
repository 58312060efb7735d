"""The standard normal distribution in float32, free of calls and branches so that loops over it are vectorised."""

from typing import Any

import numpy as np

from app.kernels.support.compiler import Array, inlined, kernel

_F = np.float32


def _coefficients(*values: float) -> tuple[Any, ...]:
    return tuple(map(_F, values))


# Highest power first. Series for 2^x and for log; Abramowitz and Stegun's 26.2.17 and 26.2.23 for the two tails.
_POWER = _coefficients(0.0013333558, 0.0096181291, 0.0555041087, 0.2402265070, 0.6931471806, 1)
_LOG = _coefficients(2 / 9, 2 / 7, 2 / 5, 2 / 3, 2)
_TAIL = _coefficients(1.330274429, -1.821255978, 1.781477937, -0.356563782, 0.319381530, 0)
_QUANTILE_ABOVE = _coefficients(0.010328, 0.802853, 2.515517)
_QUANTILE_BELOW = _coefficients(0.001308, 0.189269, 1.432788, 1)


@inlined
def _polynomial(coefficients: tuple[Any, ...], x: Any) -> Any:
    value = coefficients[0]
    for n in range(1, len(coefficients)):
        value = value * x + coefficients[n]
    return value


@inlined
def density(x: Any) -> Any:
    """φ(x), which stops falling near 10⁻³⁰."""
    exponent = max(x * x * _F(-0.7213475204), _F(-100))
    whole = np.floor(exponent + _F(0.5))
    power = np.int32((np.int32(whole) + 127) << 23).view(np.float32)
    return _F(0.3989422804) * power * _polynomial(_POWER, exponent - whole)


@inlined
def below(x: Any) -> Any:
    """Φ(x), to within 10⁻⁵."""
    tail = density(x) * _polynomial(_TAIL, _F(1) / (_F(1) + _F(0.2316419) * abs(x)))
    return tail if x < 0 else _F(1) - tail


@inlined
def quantile(share: Any) -> Any:
    """Φ⁻¹(share), to within 10⁻³."""
    bits = _F(max(min(share, _F(1) - share), _F(1e-30))).view(np.int32)
    mantissa = np.int32(bits & 0x7FFFFF | 0x3F800000).view(np.float32)
    ratio = (mantissa - _F(1)) / (mantissa + _F(1))
    log = _F(np.int32((bits >> 23) - 127)) * _F(0.6931471806) + ratio * _polynomial(_LOG, ratio * ratio)
    t = np.sqrt(_F(-2) * log)
    distance = t - _polynomial(_QUANTILE_ABOVE, t) / _polynomial(_QUANTILE_BELOW, t)
    return -distance if share < _F(0.5) else distance


@inlined
def _share(bits: Any) -> Any:
    """Strictly between 0 and 1."""
    return (_F(np.int32(bits & 0x7FFFFF)) + _F(0.5)) * _F(2.0**-23)


@kernel
def uniforms_from(bits: Array) -> Array:
    drawn = np.empty(len(bits), np.float32)
    for n in range(len(bits)):
        drawn[n] = _share(bits[n])
    return drawn


@kernel
def normals_from(bits: Array) -> Array:
    drawn = np.empty(len(bits), np.float32)
    for n in range(len(bits)):
        drawn[n] = quantile(_share(bits[n]))
    return drawn
