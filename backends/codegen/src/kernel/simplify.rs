//! Rewrites that a graph applies to each new node. All keep every bit of the result.

use super::{Binary, Conversion, Graph, Node, Type, Value};

impl Graph {
    /// A simpler value that equals `node`.
    pub(super) fn simplify(&mut self, ty: Type, node: &Node) -> Option<Value> {
        match *node {
            Node::Select(_, a, b) if a == b => Some(a),
            Node::Select(condition, a, b) => Some(if self.known(condition)? == 1 { a } else { b }),
            Node::Binary(op, a, b) if !ty.is_float() => self.simplify_integer(ty, op, a, b),
            Node::Convert(conversion, a) => self.simplify_conversion(conversion, a, ty),
            _ => None,
        }
    }

    fn simplify_integer(&mut self, ty: Type, op: Binary, a: Value, b: Value) -> Option<Value> {
        use Binary::*;
        if matches!(op, Add | Mul | And | Or | Xor) && self.known(a).is_some() {
            return Some(self.binary(op, b, a));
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
