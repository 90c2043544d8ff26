//! Ops that work on each element alone.

named_ops! {
    /// A function of one element. `is-finite` gives a `pred`, and `abs`, `real` and `imag` of a complex number give a
    /// real one; the others keep the type.
    UnaryOp {
        Abs "abs",
        Negate "negate",
        Sign "sign",
        Not "not",
        PopulationCount "popcnt",
        CountLeadingZeros "count-leading-zeros",
        Floor "floor",
        Ceil "ceil",
        RoundNearestEven "round-nearest-even",
        RoundNearestAway "round-nearest-afz",
        IsFinite "is-finite",
        Real "real",
        Imag "imag",
        Sqrt "sqrt",
        Rsqrt "rsqrt",
        Cbrt "cbrt",
        Exp "exponential",
        Expm1 "exponential-minus-one",
        Exp2 "exp2",
        Log "log",
        Log2 "log2",
        Log1p "log-plus-one",
        Logistic "logistic",
        Tanh "tanh",
        Sin "sine",
        Cos "cosine",
        Tan "tan",
        Asin "asin",
        Acos "acos",
        Sinh "sinh",
        Cosh "cosh",
        Asinh "asinh",
        Acosh "acosh",
        Atanh "atanh",
        Erf "erf",
        Erfc "erfc",
        ErfInv "erf-inv",
    }
}

impl UnaryOp {
    /// Whether this is a math function, whose result is specified only to within a few ULPs.
    pub const fn is_approximate(self) -> bool {
        use UnaryOp::*;
        let is_exponential = matches!(self, Exp | Expm1 | Exp2 | Log | Log1p | Log2 | Logistic | Rsqrt | Cbrt);
        let is_circular = matches!(self, Sin | Cos | Tan | Asin | Acos);
        let is_hyperbolic = matches!(self, Sinh | Cosh | Tanh | Asinh | Acosh | Atanh);
        is_exponential || is_circular || is_hyperbolic || matches!(self, Erf | Erfc | ErfInv)
    }
}

named_ops! {
    /// A function of two elements of one type.
    ///
    /// As in XLA, integers wrap; `x / 0` has all bits set and `x % 0` is `x`; the minimum divided by -1 is itself, with
    /// remainder 0; and a shift amount is unsigned and may exceed the width. `maximum` and `minimum` return NaN if
    /// either side is one, and order -0 below +0.
    BinaryOp {
        Add "add",
        Subtract "subtract",
        Multiply "multiply",
        Divide "divide",
        Remainder "remainder",
        Maximum "maximum",
        Minimum "minimum",
        Power "power",
        Atan2 "atan2",
        And "and",
        Or "or",
        Xor "xor",
        ShiftLeft "shift-left",
        ShiftRightArithmetic "shift-right-arithmetic",
        ShiftRightLogical "shift-right-logical",
    }
}

impl BinaryOp {
    /// Whether this is a math function when applied to floats.
    pub const fn is_approximate(self) -> bool {
        matches!(self, Self::Power | Self::Atan2)
    }

    /// Whether the operands may be swapped. These ops are also associative, up to rounding.
    pub const fn is_commutative(self) -> bool {
        use BinaryOp::*;
        matches!(self, Add | Multiply | Maximum | Minimum | And | Or | Xor)
    }
}

named_ops! {
    /// The relation that a comparison tests.
    Direction {
        Eq "EQ",
        Ne "NE",
        Lt "LT",
        Le "LE",
        Gt "GT",
        Ge "GE",
    }
}

/// How two elements are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Comparison {
    /// The relation.
    pub direction: Direction,
    /// Orders floats as -NaN < -inf < -0 < +0 < +inf < +NaN. Never set for other types.
    pub total_order: bool,
}

impl From<Direction> for Comparison {
    fn from(direction: Direction) -> Self {
        Self { direction, total_order: false }
    }
}
