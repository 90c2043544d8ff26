//! Operators on the values of a graph, so that formulas read as formulas.

use std::cell::RefCell;
use std::sync::Arc;
use std::{array, mem, ops};

use crate::elementwise::Primitive;
use crate::kernel::{Binary, Conversion, Function, Graph, Node, Relation, Type, Unary, Value};

/// A value, with the graph that it is in.
#[derive(Clone, Copy)]
pub struct Expr<'g> {
    graph: &'g RefCell<Graph>,
    value: Value,
}

/// Adds a formula over `values` to a graph.
pub fn build<const N: usize>(
    graph: &mut Graph,
    values: [Value; N],
    formula: impl for<'g> FnOnce([Expr<'g>; N]) -> Expr<'g>,
) -> Value {
    share(graph, |graph| formula(values.map(|value| Expr { graph, value })).value)
}

fn share<T>(graph: &mut Graph, body: impl FnOnce(&RefCell<Graph>) -> T) -> T {
    let shared = RefCell::new(mem::take(graph));
    let result = body(&shared);
    *graph = shared.into_inner();
    result
}

/// `while state[0] { state = step(state) }`
pub fn repeat<'g, const N: usize>(
    state: [Expr<'g>; N],
    step: impl for<'s> FnOnce([Expr<'s>; N]) -> [Expr<'s>; N],
) -> [Expr<'g>; N] {
    let step = Function::new(&state.map(Expr::ty), |graph, arguments| {
        share(graph, |graph| step(array::from_fn(|i| Expr { graph, value: arguments[i] })).map(|x| x.value).into())
    });
    let graph = state[0].graph;
    let last = graph.borrow_mut().repeat(state.map(|part| part.value).into(), Arc::new(step));
    array::from_fn(|i| Expr { graph, value: last[i] })
}

/// Constants that differ between `F32` and `F64`.
pub struct Table {
    /// For `F32`.
    pub single: &'static [f32],
    /// For `F64`.
    pub double: &'static [f64],
}

impl Table {
    /// The constants for the type of `x`.
    pub fn row(&self, x: Expr) -> Vec<f64> {
        if x.ty() == Type::F32 { self.single.iter().map(|&c| c.into()).collect() } else { self.double.into() }
    }
}

/// An expression, or a number that takes the type of the expression that it meets.
pub trait Operand<'g>: Copy {
    /// As an expression of the type of `other`.
    fn like(self, other: Expr<'g>) -> Expr<'g>;
}

impl<'g> Operand<'g> for Expr<'g> {
    fn like(self, _: Expr<'g>) -> Expr<'g> {
        self
    }
}

impl<'g> Operand<'g> for f64 {
    fn like(self, other: Expr<'g>) -> Expr<'g> {
        debug_assert!(other.ty().is_float());
        other.constant(other.ty(), other.ty().rounded(self))
    }
}

macro_rules! integer_operands {
    ($($integer:ty),*) => {$(
        impl<'g> Operand<'g> for $integer {
            fn like(self, other: Expr<'g>) -> Expr<'g> {
                debug_assert!(!other.ty().is_float());
                other.constant(other.ty(), self as u64)
            }
        }
    )*};
}

integer_operands!(i32, u32, u64);

macro_rules! operators {
    ($($operator:ident $method:ident $op:ident,)*) => {$(
        impl<'g, T: Operand<'g>> ops::$operator<T> for Expr<'g> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.binary(Binary::$op, other)
            }
        }
    )*};
}

operators! {
    Add add Add,
    Sub sub Sub,
    Mul mul Mul,
    Div div Div,
    BitAnd bitand And,
    BitOr bitor Or,
    BitXor bitxor Xor,
    Shl shl Shl,
    Shr shr Shr,
}

impl ops::Not for Expr<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self ^ u64::MAX
    }
}

impl ops::Neg for Expr<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        if self.ty().is_float() { (self.bits() ^ self.sign_mask()).as_float() } else { 0.like(self) - self }
    }
}

/// The nodes of kernel IR.
impl<'g> Expr<'g> {
    fn with(self, add: impl FnOnce(&mut Graph) -> Value) -> Self {
        Self { graph: self.graph, value: add(&mut self.graph.borrow_mut()) }
    }

    pub fn ty(self) -> Type {
        self.graph.borrow().ty(self.value)
    }

    pub fn known(self) -> Option<u64> {
        self.graph.borrow().known(self.value)
    }

    /// What computes it.
    pub fn node(self) -> Node {
        self.graph.borrow()[self.value].clone()
    }

    /// Another value of the same graph.
    pub fn beside(self, value: Value) -> Self {
        Self { value, ..self }
    }

    /// A primitive of this and of any other operands, whose result has the type `ty`.
    pub fn primitive(self, primitive: Primitive, others: &[Self], ty: Type) -> Self {
        let operands = [self].iter().chain(others).map(|operand| operand.value).collect();
        self.with(|graph| graph.add(ty, Node::Primitive(primitive, operands)))
    }

    /// A constant in the same graph.
    pub fn constant(self, ty: Type, bits: u64) -> Self {
        self.with(|graph| graph.constant(ty, bits))
    }

    pub fn unary(self, op: Unary) -> Self {
        self.with(|graph| graph.unary(op, self.value))
    }

    pub fn binary(self, op: Binary, other: impl Operand<'g>) -> Self {
        let other = other.like(self);
        self.with(|graph| graph.binary(op, self.value, other.value))
    }

    pub fn compare(self, relation: Relation, other: impl Operand<'g>) -> Self {
        let other = other.like(self);
        self.with(|graph| graph.compare(relation, self.value, other.value))
    }

    pub fn mul_add(self, factor: impl Operand<'g>, term: impl Operand<'g>) -> Self {
        let (factor, term) = (factor.like(self), term.like(self));
        self.with(|graph| graph.mul_add(self.value, factor.value, term.value))
    }

    /// `if self { a } else { b }`
    pub fn select(self, a: impl Operand<'g>, b: Self) -> Self {
        let a = a.like(b);
        self.with(|graph| graph.select(self.value, a.value, b.value))
    }

    pub fn convert(self, conversion: Conversion, to: Type) -> Self {
        self.with(|graph| graph.convert(conversion, self.value, to))
    }
}

/// Short names for common nodes.
impl<'g> Expr<'g> {
    pub fn to(self, ty: Type) -> Self {
        self.convert(Conversion::Numeric, ty)
    }

    /// The same bits, as an integer.
    pub fn bits(self) -> Self {
        self.convert(Conversion::Bitcast, self.ty().integer())
    }

    /// The same bits, as a float.
    pub fn as_float(self) -> Self {
        self.convert(Conversion::Bitcast, self.by_width(Type::F32, Type::F64))
    }

    pub fn sar(self, amount: impl Operand<'g>) -> Self {
        self.binary(Binary::Sar, amount)
    }

    pub fn equals(self, other: impl Operand<'g>) -> Self {
        self.compare(Relation::Eq, other)
    }

    pub fn differs(self, other: impl Operand<'g>) -> Self {
        self.compare(Relation::Ne, other)
    }

    pub fn less(self, other: impl Operand<'g>) -> Self {
        self.compare(Relation::Lt, other)
    }

    pub fn exceeds(self, other: impl Operand<'g>) -> Self {
        other.like(self).less(self)
    }

    /// `self < other`, without a sign.
    pub fn below(self, other: impl Operand<'g>) -> Self {
        self.compare(Relation::Below, other)
    }

    /// Raises it to `bound`. A NaN stays.
    pub fn at_least(self, bound: impl Operand<'g>) -> Self {
        bound.like(self).binary(Binary::Greater, self)
    }

    /// Lowers it to `bound`. A NaN stays.
    pub fn at_most(self, bound: impl Operand<'g>) -> Self {
        bound.like(self).binary(Binary::Lesser, self)
    }

    /// `single` for a 32-bit value, and `double` for a 64-bit one.
    pub fn by_width<T>(self, single: T, double: T) -> T {
        if self.ty().bits() == 32 { single } else { double }
    }
}
