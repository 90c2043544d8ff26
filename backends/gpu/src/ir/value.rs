//! Values with operators. Constants fold, and those of an integer sum gather at its end, where addresses find them.

use std::ops;

use super::{Binary, Builder, Conversion, Expr, Operand, Relation, Type, Unary};

/// A value of one thread, which never changes.
///
/// On integers, `/`, `%` and `>>` are unsigned, and comparisons are signed. A Rust number on the right of an operator
/// takes the type of the left.
#[derive(Clone, Copy)]
pub struct Val<'b> {
    builder: &'b Builder,
    ty: Type,
    operand: Operand,
}

/// A [`Val`], or a number that can become one.
pub trait IntoVal<'b>: Copy {
    /// The value, which has this type.
    fn into_val(self, builder: &'b Builder, ty: Type) -> Val<'b>;
}

impl<'b> IntoVal<'b> for Val<'b> {
    fn into_val(self, _: &'b Builder, ty: Type) -> Self {
        debug_assert_eq!(self.ty, ty);
        self
    }
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl<'b> IntoVal<'b> for $number {
            fn into_val(self, builder: &'b Builder, ty: Type) -> Val<'b> {
                builder.constant(ty, if ty.is_float() { ty.rounded(self as f64) } else { self as i64 as u64 })
            }
        }
    )*};
}
numbers!(i32, i64, isize, usize, f64);

impl<'b> Val<'b> {
    pub(super) fn new(builder: &'b Builder, ty: Type, operand: Operand) -> Self {
        Self { builder, ty, operand }
    }

    /// The builder that made it.
    pub fn builder(self) -> &'b Builder {
        self.builder
    }

    /// Its type.
    pub fn ty(self) -> Type {
        self.ty
    }

    /// How statements name it.
    pub fn operand(self) -> Operand {
        self.operand
    }

    /// Its bits, if it is a constant.
    pub fn known(self) -> Option<u64> {
        if let Operand::Constant(_, bits) = self.operand { Some(bits) } else { None }
    }

    /// A number of the same type.
    pub fn like(self, number: impl IntoVal<'b>) -> Self {
        number.into_val(self.builder, self.ty)
    }

    /// An integer as the sum of a value and a constant.
    pub(crate) fn split(self) -> (Self, i64) {
        match (self.operand, self.builder.definition(self.operand)) {
            (Operand::Constant(ty, bits), _) => (self.like(0), ty.signed(bits)),
            (_, Some(Expr::Binary(Binary::Add, operand, Operand::Constant(ty, bits)))) => {
                (Self { operand, ..self }, ty.signed(bits))
            }
            _ => (self, 0),
        }
    }

    /// See [`Unary`].
    pub fn unary(self, op: Unary) -> Self {
        self.builder.pure(self.ty, Expr::Unary(op, self.operand))
    }

    /// See [`Binary`].
    pub fn binary(self, op: Binary, other: impl IntoVal<'b>) -> Self {
        let other = self.like(other);
        if let (Some(a), Some(b)) = (self.known(), other.known()) {
            return self.builder.constant(self.ty, op.apply(self.ty, a, b));
        }
        let simpler = if self.ty.is_float() { None } else { self.simplified(op, other) };
        simpler.unwrap_or_else(|| self.builder.pure(self.ty, Expr::Binary(op, self.operand, other.operand)))
    }

    fn simplified(self, op: Binary, other: Self) -> Option<Self> {
        use Binary::*;
        let ((a, first), (b, second)) = (self.split(), other.split());
        Some(match (op, other.known()) {
            (Add | Mul | And | Or | Xor, None) if self.known().is_some() => other.binary(op, self),
            (Add | Sub | Or | Xor | Shl | Shr | Sar, Some(0)) | (Mul | Div | DivUnsigned, Some(1)) => self,
            (Mul | And, Some(0)) => other,
            (And, Some(bits)) if bits == self.ty.all_ones() => self,
            (Or, Some(bits)) if bits == self.ty.all_ones() => other,
            (DivUnsigned, Some(bits)) if bits.is_power_of_two() => self >> bits.ilog2() as usize,
            (Sub, Some(_)) => self + second.wrapping_neg(),
            (Add, known) if first != 0 || (known.is_none() && second != 0) => a + b + first.wrapping_add(second),
            (Mul, Some(_)) if first != 0 => a * other + first.wrapping_mul(second),
            _ => return None,
        })
    }

    /// See [`Relation`].
    pub fn compare(self, relation: Relation, other: impl IntoVal<'b>) -> Self {
        let other = self.like(other);
        match (self.known(), other.known()) {
            (Some(a), Some(b)) => self.builder.truth(relation.holds(self.ty, a, b)),
            _ => self.builder.pure(Type::Bool, Expr::Compare(relation, self.operand, other.operand)),
        }
    }

    /// `self == other`
    pub fn equals(self, other: impl IntoVal<'b>) -> Self {
        self.compare(Relation::Eq, other)
    }

    /// `self != other`
    pub fn differs(self, other: impl IntoVal<'b>) -> Self {
        self.compare(Relation::Ne, other)
    }

    /// `self < other`
    pub fn lt(self, other: impl IntoVal<'b>) -> Self {
        self.compare(Relation::Lt, other)
    }

    /// `self <= other`
    pub fn le(self, other: impl IntoVal<'b>) -> Self {
        self.compare(Relation::Le, other)
    }

    /// `self > other`
    pub fn gt(self, other: impl IntoVal<'b>) -> Self {
        self.like(other).lt(self)
    }

    /// `self >= other`
    pub fn ge(self, other: impl IntoVal<'b>) -> Self {
        self.like(other).le(self)
    }

    /// `self < other`, without signs.
    pub fn below(self, other: impl IntoVal<'b>) -> Self {
        self.compare(Relation::Below, other)
    }

    /// See [`Binary::Lesser`].
    pub fn min(self, other: impl IntoVal<'b>) -> Self {
        self.binary(Binary::Lesser, other)
    }

    /// See [`Binary::Greater`].
    pub fn max(self, other: impl IntoVal<'b>) -> Self {
        self.binary(Binary::Greater, other)
    }

    /// See [`Expr::MulAdd`].
    pub fn mul_add(self, factor: Self, addend: Self) -> Self {
        self.builder.pure(self.ty, Expr::MulAdd(self.operand, factor.operand, addend.operand))
    }

    /// `if self { a } else { b }`
    pub fn select(self, a: Self, b: impl IntoVal<'b>) -> Self {
        let b = a.like(b);
        match self.known() {
            Some(0) => b,
            None if a.operand != b.operand => self.builder.pure(a.ty, Expr::Select(self.operand, a.operand, b.operand)),
            _ => a,
        }
    }

    /// See [`Conversion`].
    pub fn convert(self, conversion: Conversion, to: Type) -> Self {
        match self.known() {
            _ if self.ty == to => self,
            Some(bits) => self.builder.constant(to, conversion.apply(self.ty, to, bits)),
            None => self.builder.pure(to, Expr::Convert(conversion, self.operand)),
        }
    }

    /// The same number in another type. A `Bool` is 1 or 0, and whatever is not 0 is true.
    pub fn to(self, ty: Type) -> Self {
        match (self.ty, ty) {
            (from, to) if from == to => self,
            (Type::Bool, _) => self.select(1.into_val(self.builder, ty), 0),
            (_, Type::Bool) => self.differs(0),
            _ => self.convert(Conversion::Numeric, ty),
        }
    }

    /// The same bits in another type.
    pub fn bitcast(self, ty: Type) -> Self {
        self.convert(Conversion::Bitcast, ty)
    }

    /// See [`Expr::CountOnes`].
    pub fn count_ones(self) -> Self {
        self.builder.pure(Type::I32, Expr::CountOnes(self.operand))
    }

    /// See [`Expr::Shuffle`]. This takes any type.
    pub fn shuffle(self, distance: usize) -> Self {
        match self.ty {
            _ if self.known().is_some() => self,
            Type::Bool => self.to(Type::I32).shuffle(distance).to(Type::Bool),
            Type::I32 | Type::F32 => self.builder.pinned(self.ty, Expr::Shuffle(self.operand, distance)),
            Type::I64 | Type::F64 => {
                let bits = self.bitcast(Type::I64);
                let half = |bits: Self| bits.to(Type::I32).shuffle(distance).convert(Conversion::ZeroExtend, Type::I64);
                (half(bits) | half(bits >> 32) << 32).bitcast(self.ty)
            }
        }
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $op:ident),*) => {$(
        impl<'b, T: IntoVal<'b>> ops::$operator<T> for Val<'b> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.binary(Binary::$op, other)
            }
        }
    )*};
}
operators!(Add add Add, Sub sub Sub, Mul mul Mul, BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor, Shl shl Shl, Shr shr Shr);

impl<'b, T: IntoVal<'b>> ops::Div<T> for Val<'b> {
    type Output = Self;

    fn div(self, other: T) -> Self {
        self.binary(if self.ty.is_float() { Binary::Div } else { Binary::DivUnsigned }, other)
    }
}

impl<'b, T: IntoVal<'b>> ops::Rem<T> for Val<'b> {
    type Output = Self;

    fn rem(self, other: T) -> Self {
        let other = self.like(other);
        if other.known().is_some_and(u64::is_power_of_two) { self & (other - 1) } else { self - self / other * other }
    }
}

impl ops::Not for Val<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self ^ -1
    }
}
