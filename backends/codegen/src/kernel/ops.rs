//! The scalar types and operations of kernel IR, and what each computes.

use std::fmt;

/// The type of a value in a register. Narrower element types compute in 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// True or false, as 1 or 0 in a constant.
    Bool,
    /// A 32-bit integer. Operations say whether it has a sign.
    I32,
    /// A 64-bit integer.
    I64,
    /// An IEEE single.
    F32,
    /// An IEEE double.
    F64,
}

impl Type {
    /// The width.
    pub const fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::I32 | Self::F32 => 32,
            Self::I64 | Self::F64 => 64,
        }
    }

    /// Whether this is `F32` or `F64`.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// The integer type of the same width.
    pub const fn integer(self) -> Self {
        if self.bits() == 64 { Self::I64 } else { Self::I32 }
    }

    /// A constant with every bit set.
    pub const fn all_ones(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    /// The bits of an integer constant, read with a sign.
    pub const fn signed(self, bits: u64) -> i64 {
        (bits << (64 - self.bits())) as i64 >> (64 - self.bits())
    }

    /// The bits of a float constant, read as a number.
    pub fn number(self, bits: u64) -> f64 {
        if self == Self::F32 { f64::from(f32::from_bits(bits as u32)) } else { f64::from_bits(bits) }
    }

    /// The bits of the float constant nearest to `number`.
    pub fn rounded(self, number: f64) -> u64 {
        if self == Self::F32 { u64::from((number as f32).to_bits()) } else { number.to_bits() }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// An operation on one value, which keeps its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    /// Floats: the square root, correctly rounded.
    Sqrt,
    /// Floats: rounds down.
    Floor,
    /// Floats: rounds up.
    Ceil,
    /// Floats: rounds towards zero.
    Trunc,
    /// Floats: rounds to nearest, and ties to even.
    Nearest,
}

/// An operation on two values of one type, which keeps it. Integers wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    /// Numbers.
    Add,
    /// Numbers.
    Sub,
    /// Numbers.
    Mul,
    /// Floats, and signed integers whose quotient exists.
    Div,
    /// Unsigned integers, with a divisor that is not zero.
    DivUnsigned,
    /// Floats and signed integers: `if a > b { a } else { b }`, so `b` when either is NaN.
    Greater,
    /// Floats and signed integers: `if a < b { a } else { b }`.
    Lesser,
    /// Integers and `Bool`.
    And,
    /// Integers and `Bool`.
    Or,
    /// Integers and `Bool`.
    Xor,
    /// Integers. In all shifts the amount is unsigned, and one past the width shifts every bit out.
    Shl,
    /// Integers, filling with zeros.
    Shr,
    /// Integers, filling with the sign.
    Sar,
}

/// A test on two numbers of one type. Only `Ne` holds for NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relation {
    /// `a == b`
    Eq,
    /// `a != b`
    Ne,
    /// `a < b`, on floats and signed integers.
    Lt,
    /// `a <= b`, on floats and signed integers.
    Le,
    /// `a < b`, on unsigned integers.
    Below,
}

/// A change of type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Conversion {
    /// Keeps the value, reading integers with a sign. Integers wrap, and floats round to nearest. A float becomes an
    /// integer by rounding towards zero, and an unspecified one if that does not fit.
    Numeric,
    /// From `I32` to `I64`, filling with zeros.
    ZeroExtend,
    /// Keeps the bits, between an integer and a float of one width.
    Bitcast,
}

// Rounding an `f32` result through `f64` is exact for these operations, as `f64` has over twice the precision.
impl Unary {
    /// The result on a constant.
    pub fn apply(self, ty: Type, bits: u64) -> u64 {
        let x = ty.number(bits);
        ty.rounded(match self {
            Self::Sqrt => x.sqrt(),
            Self::Floor => x.floor(),
            Self::Ceil => x.ceil(),
            Self::Trunc => x.trunc(),
            Self::Nearest => x.round_ties_even(),
        })
    }
}

impl Binary {
    /// The result on constants.
    pub fn apply(self, ty: Type, a: u64, b: u64) -> u64 {
        let float = |op: fn(f64, f64) -> f64| ty.rounded(op(ty.number(a), ty.number(b)));
        let amount = u32::try_from(b).unwrap_or(u32::MAX);
        let bits = match self {
            Self::Add if ty.is_float() => float(|a, b| a + b),
            Self::Sub if ty.is_float() => float(|a, b| a - b),
            Self::Mul if ty.is_float() => float(|a, b| a * b),
            Self::Div if ty.is_float() => float(|a, b| a / b),
            Self::Add => a.wrapping_add(b),
            Self::Sub => a.wrapping_sub(b),
            Self::Mul => a.wrapping_mul(b),
            Self::Div => ty.signed(a).checked_div(ty.signed(b)).unwrap_or(0) as u64,
            Self::DivUnsigned => a.checked_div(b).unwrap_or(0),
            Self::Greater if Relation::Lt.holds(ty, b, a) => a,
            Self::Lesser if Relation::Lt.holds(ty, a, b) => a,
            Self::Greater | Self::Lesser => b,
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::Shl => a.unbounded_shl(amount),
            Self::Shr => a.unbounded_shr(amount),
            Self::Sar => ty.signed(a).unbounded_shr(amount) as u64,
        };
        bits & ty.all_ones()
    }
}

impl Relation {
    /// The result on constants.
    pub fn holds(self, ty: Type, a: u64, b: u64) -> bool {
        let order =
            if ty.is_float() { ty.number(a).partial_cmp(&ty.number(b)) } else { Some(ty.signed(a).cmp(&ty.signed(b))) };
        match self {
            Self::Eq => order.is_some_and(|order| order.is_eq()),
            Self::Ne => order.is_none_or(|order| order.is_ne()),
            Self::Lt => order.is_some_and(|order| order.is_lt()),
            Self::Le => order.is_some_and(|order| order.is_le()),
            Self::Below => a < b,
        }
    }
}

impl Conversion {
    /// The result on a constant.
    pub fn apply(self, from: Type, to: Type, bits: u64) -> u64 {
        match (self, from.is_float(), to) {
            (Self::ZeroExtend | Self::Bitcast, ..) => bits,
            (Self::Numeric, true, Type::F32 | Type::F64) => to.rounded(from.number(bits)),
            (Self::Numeric, true, _) => from.number(bits) as i64 as u64 & to.all_ones(),
            (Self::Numeric, false, Type::F32) => u64::from((from.signed(bits) as f32).to_bits()),
            (Self::Numeric, false, Type::F64) => (from.signed(bits) as f64).to_bits(),
            (Self::Numeric, false, _) => from.signed(bits) as u64 & to.all_ones(),
        }
    }
}

/// `a * b + c` on float constants, rounded once.
pub fn fused_multiply_add(ty: Type, operands: [u64; 3]) -> u64 {
    let [a, b, c] = operands.map(|bits| ty.number(bits));
    if ty == Type::F32 {
        u64::from((a as f32).mul_add(b as f32, c as f32).to_bits())
    } else {
        a.mul_add(b, c).to_bits()
    }
}
