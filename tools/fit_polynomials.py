"""Writes the constants of the math functions. Needs mpmath and NumPy.

python tools/fit_polynomials.py | rustfmt > backends/codegen/src/math/tables.rs
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from mpmath import mp, mpf

mp.prec = 200
POINTS = 300
FORMATS = (np.float32, np.float64)
HEADER = """//! Constants written by `tools/fit_polynomials.py`. Polynomials start at their constant term. Each minimises the
//! worst relative error that it causes in its function, which is given for `f32` and `f64`.

#![expect(clippy::approx_constant, reason = "these are rounded on purpose")]

use super::expr::Table;
"""

Real = Callable[[mpf], mpf]
Format = type[np.floating]


@dataclass
class Fit:
    """A polynomial near `target`. `weight` turns its error into the relative error of the function that uses it."""

    name: str
    text: str
    target: Real
    weight: Real
    interval: tuple[float, float]
    terms: tuple[int, ...]
    double_end: float | None = None


def lawson(basis: np.ndarray, residual: np.ndarray) -> np.ndarray:
    """The combination of columns whose worst distance from `residual` is least, by reweighted least squares."""
    weights = np.ones(len(residual))
    for _ in range(150):
        root = np.sqrt(weights)
        solution = np.linalg.lstsq(basis * root[:, None], residual * root)[0]
        weights *= np.abs(basis @ solution - residual)
        weights = weights / weights.max() + 1e-12
    return solution


def solve(fit: Fit, terms: int, real: Format) -> tuple[list[np.floating], float]:
    """Rounds one coefficient at a time, and fits the higher ones again to make up for it."""
    low, high = fit.interval
    if real is np.float64 and fit.double_end:
        high = fit.double_end
    xs = [low + (high - low) * mp.sin(mp.pi * (i + 0.5) / POINTS / 2) ** 2 for i in range(POINTS)]
    weights = np.array([fit.weight(x) for x in xs])
    residual = np.array([fit.target(x) for x in xs]) * weights
    columns = [np.array(xs) ** power * weights for power in range(terms)]
    # Orthonormal from the highest power down, so that each prefix spans the powers that are still free.
    basis: list[np.ndarray] = []
    for column in reversed(columns):
        for unit in basis:
            column = column - unit * (unit @ column)
        basis.append(column / mp.sqrt(column @ column))
    coefficients = []
    for column in columns:
        rest = residual - sum(unit * (unit @ residual) for unit in basis)
        correction = lawson(np.array(basis, dtype=float).T, rest.astype(float))[-1]
        unit = basis.pop()
        coefficients.append(real((unit @ residual + correction) / (unit @ column)))
        residual = residual - column * float(coefficients[-1])
    return coefficients, float(max(abs(residual)))


def odd(name: str, function: Real, text: str, end: float, terms: tuple[int, ...]) -> Fit:
    """The fit of P in `function(r) = r + r^3 P(r^2)`."""
    return Fit(
        name,
        f"`({text} - r) / r^3` in `r^2`, for `|r| <= {end}`",
        lambda z: (function(mp.sqrt(z)) - mp.sqrt(z)) / z**1.5,
        lambda z: z**1.5 / function(mp.sqrt(z)),
        (0, end**2),
        terms,
    )


def erf_inv_ratio(w: mpf) -> mpf:
    """`erf_inv(x) / x`, where `w = -log(1 - x^2)`."""
    x = mp.sqrt(-mp.expm1(-w))
    return mp.erfinv(x) / x


FITS = [
    Fit(
        "EXP",
        "`(e^r - 1) / r`, for `|r| <= 0.347`",
        lambda r: mp.expm1(r) / r,
        lambda r: r / mp.exp(r),
        (-0.347, 0.347),
        (5, 11),
    ),
    Fit(
        "EXPM1",
        "`(e^r - 1 - r) / r^2`, for `|r| <= 0.347`",
        lambda r: (mp.expm1(r) - r) / r**2,
        lambda r: r**2 / mp.expm1(r),
        (-0.347, 0.347),
        (5, 10),
    ),
    odd("TANH", mp.tanh, "tanh(r)", 0.1733, (2, 6)),
    Fit(
        "LOG",
        "`(log(1 + f) - f) / f^2`, for `-0.293 <= f <= 0.415`",
        lambda f: (mp.log1p(f) - f) / f**2,
        lambda f: f**2 / mp.log1p(f),
        (-0.293, 0.415),
        (8, 20),
    ),
    Fit(
        "LOG_RATIO",
        "`(2 atanh(s / 2) - s - s^3 / 12) / s^5` in `s^2`, for `|s| <= 0.344`",
        lambda z: (2 * mp.atanh(mp.sqrt(z) / 2) / mp.sqrt(z) - 1 - z / 12) / z**2,
        lambda z: z**2,
        (0, 0.344**2),
        (3, 7),
    ),
    # Aiming a little low keeps every rounded result from exceeding 1.
    odd("SIN_WIDE", lambda r: mp.sin(r) - 1e-8 * (r / 1.57) ** 9, "sin(r)", 1.577, (4,)),
    odd("SIN", mp.sin, "sin(r)", 0.791, (3, 6)),
    Fit(
        "COS",
        "`(cos(r) - 1) / r^2` in `r^2`, for `|r| <= 0.791`",
        lambda z: (mp.cos(mp.sqrt(z)) - 1) / z,
        lambda z: z / mp.cos(mp.sqrt(z)),
        (0, 0.791**2),
        (3, 6),
    ),
    odd("TAN", mp.tan, "tan(r)", 0.791, (7, 15)),
    odd("ATAN", mp.atan, "atan(r)", 1, (8, 20)),
    Fit(
        "ERF",
        "`erf(x) / x - 1` in `x^2`, for `|x| <= 1`",
        lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1,
        lambda z: mp.sqrt(z) / mp.erf(mp.sqrt(z)),
        (0, 1),
        (6, 12),
    ),
    Fit(
        "LOG_ERFC",
        "`log(erfc(x))` in `x - 1`, for `x` from 1 to 4 in `f32` and to 6 in `f64`",
        lambda t: mp.log(mp.erfc(t + 1)),
        lambda t: mp.erfc(t + 1) / mp.erf(t + 1),
        (0, 3),
        (6, 18),
        double_end=5,
    ),
    Fit(
        "ERF_INV",
        "`erf_inv(x) / x` in `w - 2`, where `w = -log(1 - x^2) <= 5.55`",
        lambda t: erf_inv_ratio(t + 2),
        lambda t: 1 / erf_inv_ratio(t + 2),
        (-2, 3.55),
        (10, 24),
    ),
    Fit(
        "ERF_INV_TAIL",
        "`erf_inv(x) - s` in `0.3 - 1 / s`, where `s = sqrt(w)` runs from 2.35 to 4 in `f32` and to 6.01 in `f64`",
        lambda t: mp.erfinv(mp.sqrt(-mp.expm1(-((0.3 - t) ** -2)))) - 1 / (0.3 - t),
        lambda t: 0.3 - t,
        (0.3 - 1 / 2.35, 0.3 - 1 / 4),
        (7, 25),
        double_end=0.3 - 1 / 6.01,
    ),
]


def parts(number: mpf, count: int, real: Format, rounding: str) -> list[np.floating]:
    """Floats whose sum is `number`, each the rounding of what the earlier ones leave."""
    found: list[np.floating] = []
    for _ in range(count):
        found.append(real(mp.fadd(number, 0, prec=np.finfo(real).nmant + 1, rounding=rounding)))
        number -= float(found[-1])
    return found


def write(name: str, text: str, rows: list[list[np.floating]]) -> None:
    """Prints one table."""
    single, double = (", ".join(map(str, row)) for row in [*rows, []][:2])
    print(f"/// {text}\npub const {name}: Table = Table {{ single: &[{single}], double: &[{double}] }};\n")


def main() -> None:
    """Prints the Rust module."""
    print(HEADER)
    write("LN_2_PARTS", "`log(2)`, as a sum.", [parts(mp.log(2), 2, real, "n") for real in FORMATS])
    write("TWELFTH_PARTS", "`1 / 12`, as a sum.", [parts(mpf(1) / 12, 2, real, "n") for real in FORMATS])
    write("PI_PARTS", "`pi`, as a sum of positive terms.", [parts(+mp.pi, 3, real, "d") for real in FORMATS])
    with mp.workprec(1400):
        words = [int(mp.ldexp(1 / (2 * mp.pi), 64 * word)) % 2**64 for word in range(20)]
    print("/// The bits of `1 / (2 pi)`, from its whole part down.")
    print(f"pub const TURNS_PER_RADIAN: [u64; 20] = [{', '.join(f'{word:#018x}' for word in words)}];\n")
    for fit in FITS:
        solved = [solve(fit, terms, real) for terms, real in zip(fit.terms, FORMATS, strict=False)]
        errors = ", ".join(f"{error:.1e}" for _, error in solved)
        write(fit.name, f"{fit.text}.\n/// Error: {errors}.", [row for row, _ in solved])


if __name__ == "__main__":
    main()
