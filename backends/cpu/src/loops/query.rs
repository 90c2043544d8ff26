//! What both emitters ask of loop IR.

use xlift_codegen::kernel::{Binary, Type};

use super::{Class, IndexOp, Operand, Reg, Stmt};

impl Stmt {
    /// Calls `visit` on each statement of a block, nested ones included, in order.
    pub(crate) fn walk<'a>(block: &'a [Self], visit: &mut impl FnMut(&'a Self)) {
        for statement in block {
            visit(statement);
            match statement {
                Self::For { body, .. } => Self::walk(body, visit),
                Self::While { head: first, body: second, .. } | Self::If(_, first, second) => {
                    Self::walk(first, visit);
                    Self::walk(second, visit);
                }
                Self::Let(..)
                | Self::Set(..)
                | Self::Store(..)
                | Self::Stream(..)
                | Self::Prefetch(_)
                | Self::Call(..)
                | Self::Return(_) => {}
            }
        }
    }
}

impl Class {
    /// The type of its lanes. An index is a 64-bit integer.
    pub(crate) fn element(self) -> Type {
        match self {
            Self::Index => Type::I64,
            Self::Scalar(ty) | Self::Vector(ty) => ty,
        }
    }
}

impl Operand {
    /// The register that it reads.
    pub(crate) fn reg(self) -> Option<Reg> {
        if let Self::Reg(reg) = self { Some(reg) } else { None }
    }
}

impl IndexOp {
    /// The cheapest op on 64-bit integers that gives the same result, and its second operand.
    pub(crate) fn on_integers(self, operand: Operand) -> (Binary, Operand) {
        let power = match operand {
            Operand::Constant(value) if value.count_ones() == 1 => {
                Some(Operand::Constant(value.trailing_zeros().into()))
            }
            _ => None,
        };
        match (self, power) {
            (Self::Mul, Some(power)) => (Binary::Shl, power),
            (Self::Div, Some(power)) => (Binary::Shr, power),
            (Self::Add, _) => (Binary::Add, operand),
            (Self::Mul, _) => (Binary::Mul, operand),
            (Self::Div, _) => (Binary::DivUnsigned, operand),
            (Self::And, _) => (Binary::And, operand),
            (Self::Sar, _) => (Binary::Sar, operand),
            (Self::Min, _) => (Binary::Lesser, operand),
            (Self::Max, _) => (Binary::Greater, operand),
        }
    }
}
