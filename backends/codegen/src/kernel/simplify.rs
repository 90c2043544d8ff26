//! Rewrites that a graph applies to each new node. All keep every bit of the result.

use super::{Binary, Conversion, Graph, Index, Node, Type, Value};

impl Graph {
    /// A simpler value that equals `node`.
    pub(super) fn simplify(&mut self, ty: Type, node: &Node) -> Option<Value> {
        match *node {
            Node::Select(_, a, b) if a == b => Some(a),
            Node::Select(condition, a, b) => Some(if self.known(condition)? == 1 { a } else { b }),
            Node::Binary(op, a, b) if !ty.is_float() => self.simplify_integer(ty, op, a, b),
            Node::Convert(conversion, a) => self.simplify_conversion(conversion, a, ty),
            Node::Primitive(primitive, ref operands) if operands.iter().all(|&value| self.known(value).is_some()) => {
                Some(self.inline(primitive.formula(ty), operands)[0])
            }
            _ => None,
        }
    }

    fn simplify_integer(&mut self, ty: Type, op: Binary, a: Value, b: Value) -> Option<Value> {
        use Binary::*;
        if matches!(op, Add | Mul | And | Or | Xor) && self.known(a).is_some() {
            return Some(self.binary(op, b, a));
        }
        if let Some(index) = self.long_index(ty, op, a, b) {
            return Some(self.add(ty, Node::Index(index)));
        }
        match (op, self.known(b)?) {
            (Add | Sub | Or | Xor | Shl | Shr | Sar, 0) | (Mul | Div | DivUnsigned, 1) => Some(a),
            (Mul | And, 0) => Some(b),
            (And, bits) if bits == ty.all_ones() => Some(a),
            (Or, bits) if bits == ty.all_ones() => Some(b),
            (Shr, amount) => {
                let Node::Index(index) = &self[a] else { return None };
                let (low, high) = index.range();
                (low >= 0 && Shr.apply(Type::I64, high as u64, amount) == 0).then(|| self.constant(ty, 0))
            }
            _ => None,
        }
    }

    /// A sum or a multiple of 64-bit indices as one index, whose range may then show that half of it is zero.
    fn long_index(&self, ty: Type, op: Binary, a: Value, b: Value) -> Option<Index> {
        let is_short = |number: i64| number.unsigned_abs() < 1 << 31;
        let short = |value: Value| match &self[value] {
            Node::Index(index) if ty == Type::I64 && <[_; 2]>::from(index.range()).into_iter().all(is_short) => {
                Some(index)
            }
            _ => None,
        };
        match op {
            Binary::Add => Some(short(a)?.clone() + short(b)?.clone()),
            Binary::Mul => {
                Some(short(a)?.clone() * self.known(b).map(|bits| bits as i64).filter(|&factor| is_short(factor))?)
            }
            _ => None,
        }
    }

    fn simplify_conversion(&mut self, conversion: Conversion, a: Value, to: Type) -> Option<Value> {
        match (conversion, &self[a]) {
            _ if self.ty(a) == to => Some(a),
            (Conversion::Bitcast, &Node::Convert(Conversion::Bitcast, source)) => Some(source),
            // Narrow counters keep a loop at twice the lanes.
            (Conversion::Numeric, Node::Index(index)) if to == Type::I32 => {
                Some(self.add(to, Node::Index(index.clone())))
            }
            (Conversion::Numeric, &Node::Convert(_, source)) if to == Type::I32 && self.ty(a) == Type::I64 => {
                (self.ty(source) == to).then_some(source)
            }
            _ => None,
        }
    }
}
