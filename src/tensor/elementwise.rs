//! Operators, comparisons and functions of single elements.

use std::ops;

use super::{Checked, Tensor};
use crate::op::{BinaryOp, Direction, UnaryOp};
use crate::{Dims, ElementType, Literal, Op};

/// A tensor, or a number that takes the type of the tensor beside it. An integer type takes only numbers that it holds.
pub trait Operand<'g>: Copy {
    /// The tensor that this is, next to `other`.
    #[track_caller]
    fn beside(self, other: Tensor<'g>) -> Tensor<'g>;
}

impl<'g> Operand<'g> for Tensor<'g> {
    fn beside(self, _: Tensor<'g>) -> Tensor<'g> {
        self
    }
}

macro_rules! numbers {
    ($($number:ty => $literal:ty),*) => {
        $(impl<'g> Operand<'g> for $number {
            fn beside(self, other: Tensor<'g>) -> Tensor<'g> {
                other.number(Literal::scalar(self as $literal))
            }
        })*
    };
}

numbers!(f32 => f32, f64 => f64, i32 => i32, i64 => i64, u32 => u32, u64 => u64, usize => u64);

macro_rules! unary {
    ($($(#[$doc:meta])* $method:ident $op:ident,)*) => {
        $($(#[$doc])*
        #[track_caller]
        pub fn $method(self) -> Self {
            self.apply(Op::Unary(UnaryOp::$op), &[])
        })*
    };
}

macro_rules! binary {
    ($($(#[$doc:meta])* $method:ident $op:expr,)*) => {
        $($(#[$doc])*
        #[track_caller]
        pub fn $method(self, other: impl Operand<'g>) -> Self {
            self.zip($op, &[other.beside(self)])
        })*
    };
}

impl<'g> Tensor<'g> {
    unary! {
        /// The magnitude, which for a complex number is real.
        abs Abs,
        /// -1, 0 or 1, or NaN for NaN.
        sign Sign,
        /// Rounded down.
        floor Floor,
        /// Rounded up.
        ceil Ceil,
        /// Rounded to the nearest whole number, with ties to even.
        round RoundNearestEven,
        /// Whether it is neither infinite nor NaN.
        is_finite IsFinite,
        /// The real part.
        real Real,
        /// The imaginary part.
        imag Imag,
        /// The square root.
        sqrt Sqrt,
        /// `1 / sqrt(x)`
        rsqrt Rsqrt,
        /// `e` to this power.
        exp Exp,
        /// `exp(x) - 1`, accurate near zero.
        expm1 Expm1,
        /// The natural logarithm.
        log Log,
        /// `log(1 + x)`, accurate near zero.
        log1p Log1p,
        /// `1 / (1 + exp(-x))`
        sigmoid Logistic,
        /// The hyperbolic tangent.
        tanh Tanh,
        /// The sine.
        sin Sin,
        /// The cosine.
        cos Cos,
        /// The tangent.
        tan Tan,
        /// The error function.
        erf Erf,
    }

    binary! {
        /// The greater of the two, or NaN if either is.
        maximum Op::Binary(BinaryOp::Maximum),
        /// The lesser of the two, or NaN if either is.
        minimum Op::Binary(BinaryOp::Minimum),
        /// This to the power of `other`.
        pow Op::Binary(BinaryOp::Power),
        /// The angle of the point `(other, self)`.
        atan2 Op::Binary(BinaryOp::Atan2),
        /// `==`
        eq Op::Compare(Direction::Eq.into()),
        /// `!=`
        ne Op::Compare(Direction::Ne.into()),
        /// `<`
        lt Op::Compare(Direction::Lt.into()),
        /// `<=`
        le Op::Compare(Direction::Le.into()),
        /// `>`
        gt Op::Compare(Direction::Gt.into()),
        /// `>=`
        ge Op::Compare(Direction::Ge.into()),
    }

    /// `x * x`
    #[track_caller]
    pub fn square(self) -> Self {
        self * self
    }

    /// `max(x, 0)`
    #[track_caller]
    pub fn relu(self) -> Self {
        self.maximum(0)
    }

    /// The nearest value from `low` to `high`.
    #[track_caller]
    pub fn clamp(self, low: impl Operand<'g>, high: impl Operand<'g>) -> Self {
        self.maximum(low).minimum(high)
    }

    /// `on_true` where this holds, and `on_false` elsewhere.
    #[track_caller]
    pub fn select(self, on_true: Self, on_false: impl Operand<'g>) -> Self {
        self.zip(Op::Select, &[on_true, on_false.beside(on_true)])
    }

    /// The values in another type. Floats round to nearest, and saturate when they become integers. Integers wrap.
    #[track_caller]
    pub fn cast(self, element: ElementType) -> Self {
        if self.element() == element {
            self.build("cast", &[], || Ok(self))
        } else {
            self.apply(Op::Convert(element), &[])
        }
    }

    /// The same bits as another type. Between widths, the narrower side has one more axis.
    #[track_caller]
    pub fn bitcast(self, element: ElementType) -> Self {
        self.apply(Op::Bitcast(element), &[])
    }

    /// An array of this shape that repeats `value`.
    #[track_caller]
    pub fn full_like(self, value: impl Operand<'g>) -> Self {
        value.beside(self).broadcast_to(&self.dims())
    }

    /// A scalar in this tensor's type.
    #[track_caller]
    fn number(self, number: Literal) -> Self {
        self.build("number", &[], || {
            let element = self.element();
            if !element.real().is_float() {
                let whole =
                    if number.shape().element.is_float() { number.number(0) as i128 } else { number.integer(0) };
                let held = Literal::scalar_from_bits(element, whole as u64);
                if held.integer(0) != whole || whole as f64 != number.number(0) {
                    return Err(format!("{element} cannot hold {}", number.number(0)));
                }
            }
            Ok(self.graph.constant(number).cast(element))
        })
    }

    /// An elementwise op, of operands broadcast to the same dimensions.
    #[track_caller]
    fn zip(self, op: Op, others: &[Self]) -> Self {
        self.build(op.name(), others, || {
            let dims = others.iter().try_fold(self.dims(), |dims, other| broadcast(&dims, &other.dims()))?;
            Ok(self
                .broadcast_to(&dims)
                .apply(op, &others.iter().map(|other| other.broadcast_to(&dims)).collect::<Vec<_>>()))
        })
    }
}

/// The dimensions that NumPy broadcasts two arrays to.
pub(super) fn broadcast(a: &[usize], b: &[usize]) -> Checked<Dims> {
    let (longer, shorter) = if a.len() < b.len() { (b, a) } else { (a, b) };
    let mut dims = Dims::from(longer);
    for (size, &other) in dims.iter_mut().rev().zip(shorter.iter().rev()) {
        match (*size, other) {
            (1, _) => *size = other,
            _ if other == 1 || other == *size => {}
            _ => return Err(format!("{a:?} and {b:?} do not broadcast together")),
        }
    }
    Ok(dims)
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident),*) => {
        $(impl<'g, T: Operand<'g>> ops::$trait<T> for Tensor<'g> {
            type Output = Self;

            #[track_caller]
            fn $method(self, other: T) -> Self {
                self.zip(Op::Binary(BinaryOp::$op), &[other.beside(self)])
            }
        }

        operators!(@number f64, $trait $method);
        operators!(@number i32, $trait $method);)*
    };
    (@number $number:ty, $trait:ident $method:ident) => {
        impl<'g> ops::$trait<Tensor<'g>> for $number {
            type Output = Tensor<'g>;

            #[track_caller]
            fn $method(self, other: Tensor<'g>) -> Tensor<'g> {
                ops::$trait::$method(self.beside(other), other)
            }
        }
    };
}

operators!(
    Add add Add, Sub sub Subtract, Mul mul Multiply, Div div Divide, Rem rem Remainder, BitAnd bitand And,
    BitOr bitor Or, BitXor bitxor Xor, Shl shl ShiftLeft
);

/// Fills with the sign if the type has one, as Rust does.
impl<'g, T: Operand<'g>> ops::Shr<T> for Tensor<'g> {
    type Output = Self;

    #[track_caller]
    fn shr(self, other: T) -> Self {
        let op = if self.element().is_signed() { BinaryOp::ShiftRightArithmetic } else { BinaryOp::ShiftRightLogical };
        self.zip(Op::Binary(op), &[other.beside(self)])
    }
}

impl ops::Neg for Tensor<'_> {
    type Output = Self;

    #[track_caller]
    fn neg(self) -> Self {
        self.apply(Op::Unary(UnaryOp::Negate), &[])
    }
}

impl ops::Not for Tensor<'_> {
    type Output = Self;

    #[track_caller]
    fn not(self) -> Self {
        self.apply(Op::Unary(UnaryOp::Not), &[])
    }
}
