"""Prints the worst errors of the `f64` math functions and of the special functions on the CPU, beside XLA's.

python tools/measure_errors.py XLIFT [SAMPLES [FUNCTION]...]

Needs JAX and mpmath, which is the reference.
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import jax
import numpy as np
from jax import lax
from mpmath import mp, mpf

jax.config.update("jax_enable_x64", True)
mp.prec = 100

Sampler = Callable[[np.random.Generator, int], np.ndarray]


def between(low: float, high: float) -> Sampler:
    """Uniform numbers."""
    return lambda rng, count: rng.uniform(low, high, count)


def binades(low: float, high: float) -> Sampler:
    """Numbers with uniform exponents."""
    return lambda rng, count: np.exp2(rng.uniform(low, high, count))


def beside_one(side: int) -> Sampler:
    """Numbers that crowd towards 1 from one side."""
    return lambda rng, count: 1 + side * np.exp2(rng.uniform(-52, -1, count))


def whole(low: int, high: int) -> Sampler:
    """Uniform whole numbers."""
    return lambda rng, count: rng.integers(low, high, count, endpoint=True).astype(float)


@dataclass
class Case:
    """A function of `jax.lax`, its exact form, and for each operand the samplers that share its values."""

    name: str
    exact: Callable[..., mpf]
    operands: list[list[Sampler]]
    # An error counts in last places of the result, or of this if it is larger.
    floor: float = 0


def hurwitz(s: mpf, q: mpf) -> mpf:
    """mpmath sums this to an absolute precision, so a small result needs more bits."""
    with mp.extraprec(int(s * mp.log(abs(q) + 1, 2))):
        return mp.zeta(s, q)


SMALL = [between(-1, 1), binades(-30, 0)]
UNIT = [*SMALL, beside_one(-1)]
POSITIVE = [between(0, 4), beside_one(-1), beside_one(1), binades(-1000, 1000)]
EXPONENT = [*SMALL, between(-20, 20), between(-700, 700)]
ANGLE = [*SMALL, between(-20, 20), binades(0, 1000)]
MATH = [
    Case("exp", mp.exp, [EXPONENT]),
    Case("expm1", mp.expm1, [EXPONENT]),
    Case("exp2", lambda x: 2**x, [EXPONENT]),
    Case("logistic", lambda x: 1 / (1 + mp.exp(-x)), [EXPONENT]),
    Case("sinh", mp.sinh, [EXPONENT]),
    Case("cosh", mp.cosh, [EXPONENT]),
    Case("tanh", mp.tanh, [EXPONENT]),
    Case("log", mp.log, [POSITIVE]),
    Case("log1p", mp.log1p, [[*SMALL, *POSITIVE]]),
    Case("log2", lambda x: mp.log(x, 2), [POSITIVE]),
    Case("asinh", mp.asinh, [[*SMALL, between(0, 4), binades(0, 1023)]]),
    Case("acosh", mp.acosh, [[beside_one(1), between(1, 1.2), between(1, 4), binades(0, 1023)]]),
    Case("atanh", mp.atanh, [UNIT]),
    Case("sin", mp.sin, [ANGLE]),
    Case("cos", mp.cos, [ANGLE]),
    Case("tan", mp.tan, [ANGLE]),
    Case("asin", mp.asin, [UNIT]),
    Case("acos", mp.acos, [UNIT]),
    Case("atan2", mp.atan2, [[between(-4, 4), binades(-30, 30)], [between(-4, 4)]]),
    Case("erf", mp.erf, [[*SMALL, between(-6, 6)]]),
    Case("erfc", mp.erfc, [[*SMALL, between(-6, 6), between(0, 26)]]),
    Case("erf_inv", mp.erfinv, [UNIT]),
    Case("rsqrt", lambda x: 1 / mp.sqrt(x), [POSITIVE]),
    Case("cbrt", mp.cbrt, [POSITIVE]),
    Case("pow", mp.power, [[between(0.5, 2)], [between(-4, 4), between(-1000, 1000)]]),
]
WIDE = [between(0, 4), between(0, 16), binades(-40, 40)]
NEGATIVE = [between(-40, 0)]
SPECIAL = [
    Case("lgamma", mp.loggamma, [WIDE]),
    Case("lgamma negative", lambda x: mp.log(abs(mp.gamma(x))), [NEGATIVE], floor=1),
    Case("digamma", mp.digamma, [WIDE]),
    Case("digamma negative", mp.digamma, [NEGATIVE], floor=1),
    Case("bessel_i1e", lambda x: mp.besseli(1, x) * mp.exp(-x), [WIDE]),
    Case("zeta", hurwitz, [[between(1, 4), between(1, 16)], [between(0, 4), binades(-4, 7)]]),
    Case("zeta negative", hurwitz, [[whole(2, 6)], NEGATIVE], floor=1),
    Case("polygamma", lambda n, x: mp.polygamma(int(n), x), [[whole(1, 8)], [between(0, 4), binades(-4, 10)]]),
]


def jax_function(name: str) -> Callable[..., jax.Array]:
    """JAX's function of this name."""
    return getattr(lax if hasattr(lax, name) else jax.numpy, name)


def program(name: str, operands: list[np.ndarray]) -> str:
    """The op alone. JAX would write these two with `exp` and `log`."""
    if name in ("exp2", "log2"):
        return program("exp", operands).replace("stablehlo.exponential", f"stablehlo.{name}")
    return jax.jit(jax_function(name)).lower(*operands).as_text()


def run(xlift: str, text: str, operands: list[np.ndarray]) -> np.ndarray:
    """The result of a program."""
    with tempfile.TemporaryDirectory() as folder:
        source, given, result = (Path(folder) / name for name in ("f.mlir", "in.npz", "out.npy"))
        source.write_text(text)
        np.savez(given, *operands)
        subprocess.run([xlift, "run", source, "--input", given, "--output", result], check=True)
        return np.load(result)


def worst(actual: np.ndarray, exact: list[mpf], floor: float) -> float:
    """The worst error in ULPs, where the exact result is in range."""
    limits = np.finfo(actual.dtype)
    least = max(floor, float(limits.tiny))
    errors = [
        abs(float(found) - true) / mp.ldexp(float(limits.eps), mp.frexp(max(abs(true), least))[1] - 1)
        for found, true in zip(actual, exact, strict=True)
        if abs(true) <= float(limits.max)
    ]
    return float(np.max(np.array(errors, dtype=float)))


def measure(xlift: str, case: Case, real: type[np.floating], count: int) -> str:
    """The errors of one function in one type."""
    rng, name = np.random.default_rng(0), case.name.split()[0]
    pools = [np.concatenate([sampler(rng, count) for sampler in samplers]) for samplers in case.operands]
    operands = [rng.choice(pool, count, replace=False).astype(real) for pool in pools]
    exact = [case.exact(*(mpf(float(x)) for x in point)) for point in zip(*operands, strict=True)]
    theirs = np.asarray(jax_function(name)(*operands))
    ours = run(xlift, program(name, operands), operands)
    return f"{real.__name__} {worst(ours, exact, case.floor):6.2f} (XLA {worst(theirs, exact, case.floor):8.3g})"


def main() -> None:
    """Prints a line for each function."""
    xlift, count, names = sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 2000, sys.argv[3:]
    groups: list[tuple[list[Case], list[type[np.floating]]]] = [
        (MATH, [np.float64]),
        (SPECIAL, [np.float32, np.float64]),
    ]
    for cases, reals in groups:
        for case in cases:
            if not names or case.name.split()[0] in names:
                print(f"{case.name:17}", *(measure(xlift, case, real, count) for real in reals), flush=True)


if __name__ == "__main__":
    main()
