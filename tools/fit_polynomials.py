"""Rewrites the two `tables.rs` files, of the math functions and of the special functions. Needs mpmath and NumPy."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from mpmath import mp, mpf

mp.prec = 200
POINTS = 300
FORMATS: tuple[type[np.floating], ...] = (np.float32, np.float64)
HEADER = """//! Constants written by `tools/fit_polynomials.py`. Polynomials start at their constant term. Each minimises the
//! worst relative error that it causes in its function, which is given for `f32` and `f64`.
"""

Real = Callable[[mpf], mpf]
Format = type[np.floating]
Table = tuple[str, str, list[list[np.floating]]]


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


def erfc_exponent(x: mpf) -> mpf:
    """`P` in `erfc(x) = e^(P - x^2) / (1 + x)`."""
    return mp.log(mp.erfc(x) * (1 + x)) + x**2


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
    Fit(
        "EXP2",
        "`(2^r - 1) / r`, for `|r| <= 0.5`",
        lambda r: (2**r - 1) / r,
        lambda r: r / 2**r,
        (-0.5, 0.5),
        (5, 11),
    ),
    odd("SINH", mp.sinh, "sinh(r)", 0.347, (2, 5)),
    Fit(
        "COSH",
        "`2 (cosh(r) - 1) / r^2` in `r^2`, for `|r| <= 0.347`",
        lambda z: 2 * (mp.cosh(mp.sqrt(z)) - 1) / z,
        lambda z: z,
        (0, 0.347**2),
        (3, 5),
    ),
    odd("ATANH", mp.atanh, "atanh(r)", 0.365, (4, 10)),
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
        "LOG2",
        "`log2(1 + f) / f`, for `-0.293 <= f <= 0.415`",
        lambda f: mp.log(1 + f, 2) / f,
        lambda f: f / mp.log(1 + f, 2),
        (-0.293, 0.415),
        (9, 21),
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
    odd("ASIN", mp.asin, "asin(r)", 0.5, (5, 12)),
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
        "ERFC",
        "`log(erfc(x) / u) + x^2` in `u - 0.5`, where `u = 1 / (1 + x)`, for `x` to 11 in `f32` and to 28.3 in `f64`",
        lambda t: erfc_exponent(1 / (t + 0.5) - 1),
        lambda t: mpf(1),
        (0.5, 1 / 12 - 0.5),
        (13, 33),
        double_end=1 / 29.3 - 0.5,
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


def stirling_rest(x: mpf) -> mpf:
    """`lgamma(x)`, less Stirling's formula."""
    return mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2


def relative(name: str, text: str, target: Real, interval: tuple[float, float], terms: tuple[int, ...]) -> Fit:
    """The fit of a polynomial that is a factor of its function."""
    return Fit(name, text, target, lambda x: 1 / target(x), interval, terms)


DIGAMMA_ROOT = mp.findroot(mp.digamma, 1.5) - 1.5
SPECIAL_FITS = [
    relative("LGAMMA", "`lgamma(2 + t) / t`, for `|t| <= 0.5`", lambda t: mp.loggamma(2 + t) / t, (-0.5, 0.5), (8, 18)),
    Fit(
        "LGAMMA_FAR",
        "`x` times the rest of Stirling's formula, in `1 / x^2`, for `x >= 3.5`",
        lambda z: stirling_rest(z**-0.5) * z**-0.5,
        mp.sqrt,
        (0, 3.5**-2),
        (3, 9),
    ),
    relative(
        "DIGAMMA",
        "`digamma(1.5 + t)` over the distance from its root, for `|t| <= 0.5`",
        lambda t: mp.digamma(1.5 + t) / (t - DIGAMMA_ROOT),
        (-0.5, 0.5),
        (10, 22),
    ),
    Fit(
        "DIGAMMA_FAR",
        "`x^2 (digamma(x) - log(x) + 0.5 / x)` in `1 / x^2`, for `x >= 3`",
        lambda z: (mp.digamma(z**-0.5) + mp.log(z) / 2 + mp.sqrt(z) / 2) / z,
        lambda z: z,
        (0, 1 / 9),
        (3, 10),
    ),
    relative(
        "BESSEL_I1", "`I1(x) / x` in `x^2`, for `|x| <= 8`", lambda z: mp.besseli(1, z**0.5) / z**0.5, (0, 64), (10, 15)
    ),
    relative(
        "BESSEL_I1_FAR",
        "`I1(x) e^-x sqrt(x)` in `1 / x`, for `x >= 8`",
        lambda t: mp.besseli(1, 1 / t) * mp.exp(-1 / t) / mp.sqrt(t),
        (0, 1 / 8),
        (6, 23),
    ),
]


def parts(number: mpf, count: int, real: Format, rounding: str) -> list[np.floating]:
    """Floats whose sum is `number`, each the rounding of what the earlier ones leave."""
    found: list[np.floating] = []
    for _ in range(count):
        found.append(real(mp.fadd(number, 0, prec=np.finfo(real).nmant + 1, rounding=rounding)))
        number -= float(found[-1])
    return found


def fitted(fit: Fit) -> Table:
    """A polynomial's name, comment and coefficients."""
    solved = [solve(fit, terms, real) for terms, real in zip(fit.terms, FORMATS, strict=False)]
    errors = ", ".join(f"{error:.1e}" for _, error in solved)
    return fit.name, f"{fit.text}.\n/// Error: {errors}.", [row for row, _ in solved]


def listed(items: list[str], indent: int, prefix: str, suffix: str) -> str:
    """Items with commas between them, wrapped."""
    margin = " " * indent
    text = f"{prefix}[{', '.join(items)}]{suffix}"
    return textwrap.fill(text, 120, initial_indent=margin, subsequent_indent=margin + "    ", break_on_hyphens=False)


def written(table: Table, brackets: tuple[str, str], fields: tuple[str, str]) -> str:
    """A table in Rust."""
    name, text, rows = table
    lines = [listed(list(map(str, row)), 4, field, ",") for field, row in zip(fields, [*rows, []], strict=False)]
    return "\n".join([f"/// {text}", f"pub const {name}: Table = {brackets[0]}", *lines, f"{brackets[1]};\n"])


def math_tables() -> list[str]:
    """The items of the math functions' module."""
    with mp.workprec(1400):
        words = [f"{int(mp.ldexp(1 / (2 * mp.pi), 64 * word)) % 2**64:#018x}" for word in range(20)]
    tables = [
        ("LN_2_PARTS", "`log(2)`, as a sum.", [parts(mp.log(2), 2, real, "n") for real in FORMATS]),
        ("TWELFTH_PARTS", "`1 / 12`, as a sum.", [parts(mpf(1) / 12, 2, real, "n") for real in FORMATS]),
        ("PI_PARTS", "`pi`, as a sum of positive terms.", [parts(+mp.pi, 3, real, "d") for real in FORMATS]),
        *map(fitted, FITS),
    ]
    return [
        '#![expect(clippy::approx_constant, reason = "these are rounded on purpose")]\n',
        "use super::expr::Table;\n",
        "/// The bits of `1 / (2 pi)`, from its whole part down.",
        listed(words, 0, "pub const TURNS_PER_RADIAN: [u64; 20] = ", ";") + "\n",
        *(written(table, ("Table {", "}"), ("single: &", "double: &")) for table in tables),
    ]


def special_tables() -> list[str]:
    """The items of the special functions' module."""
    bernoulli = [mp.bernoulli(n) / mp.factorial(n) for n in range(2, 22, 2)]
    rows = [[real(x) for x in bernoulli[:terms]] for terms, real in zip((4, 10), FORMATS, strict=True)]
    root = [parts(DIGAMMA_ROOT, 2, real, "n") for real in FORMATS]
    tables = [
        ("BERNOULLI", "`B(n) / n!`, for `n = 2, 4, ...`.", rows),
        ("DIGAMMA_ROOT_PARTS", "The positive root of the digamma function, less 1.5, as a sum.", root),
        *map(fitted, SPECIAL_FITS),
    ]
    return ["use super::polynomial::Table;\n", *(written(table, ("[", "]"), ("&", "&")) for table in tables)]


def main() -> None:
    """Writes both modules."""
    for folder, items in [("backends/codegen/src/math", math_tables()), ("hlo/src/composed/special", special_tables())]:
        (Path(__file__).parents[1] / folder / "tables.rs").write_text("\n".join([HEADER, *items]))


if __name__ == "__main__":
    main()
