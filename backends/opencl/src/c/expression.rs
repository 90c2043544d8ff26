//! Operands and expressions.

use xlift_gpu::ir::{Binary, Conversion, Expr, Operand, Relation, Type, Unary};

use super::{Printer, SUBGROUP, signed_name, type_name};

/// Numbers below this are written in decimal.
const SMALL: u64 = 1 << 20;

fn constant(ty: Type, bits: u64) -> String {
    let suffix = if ty == Type::I32 { "u" } else { "ul" };
    match ty {
        Type::Bool => (bits == 1).to_string(),
        Type::I32 | Type::I64 if ty.signed(bits).unsigned_abs() < SMALL => format!("{}{suffix}", ty.signed(bits)),
        Type::I32 | Type::I64 => format!("{bits:#x}{suffix}"),
        // C may round a decimal either way, unless it is exact.
        _ if ty.number(bits).abs() < SMALL as f64 && (ty.number(bits) * 256.0).fract() == 0.0 => {
            format!("{:?}{}", ty.number(bits), if ty == Type::F32 { "f" } else { "" })
        }
        _ => format!("as_{}({})", type_name(ty), constant(ty.integer(), bits)),
    }
}

impl Printer<'_> {
    pub(super) fn value(self, operand: Operand) -> String {
        match operand {
            Operand::Reg(reg) => reg.to_string(),
            Operand::Constant(ty, bits) => constant(ty, bits),
        }
    }

    /// A number, with its sign.
    pub(super) fn signed(self, operand: Operand) -> String {
        match (self.kernel.ty(operand), operand) {
            (ty, _) if ty.is_float() => self.value(operand),
            (ty, Operand::Constant(_, bits)) if ty.signed(bits).unsigned_abs() < SMALL => {
                format!("{}{}", ty.signed(bits), if ty == Type::I32 { "" } else { "l" })
            }
            (ty, _) => format!("as_{}({})", signed_name(ty), self.value(operand)),
        }
    }

    /// What initialises a register of this type, which takes a signed integer modulo its range.
    pub(super) fn expression(self, ty: Type, expr: Expr) -> String {
        let value = |operand| self.value(operand);
        match expr {
            // OpenCL does not say which work-items make a subgroup, so they are numbered by the one that they are in.
            Expr::Thread if self.shuffles => format!("get_sub_group_id() * {SUBGROUP}u + get_sub_group_local_id()"),
            Expr::Thread => "get_local_id(0)".to_owned(),
            Expr::Block => "get_group_id(0)".to_owned(),
            Expr::Scalar(number) => format!("scalar{number}"),
            Expr::Copy(a) => value(a),
            Expr::Unary(op, a) => {
                let function = match op {
                    Unary::Sqrt => "sqrt",
                    Unary::Floor => "floor",
                    Unary::Ceil => "ceil",
                    Unary::Trunc => "trunc",
                    Unary::Nearest => "rint",
                };
                format!("{function}({})", value(a))
            }
            Expr::Binary(op, a, b) => self.binary(ty, op, a, b),
            Expr::Compare(relation, a, b) => self.compare(relation, a, b),
            Expr::MulAdd(a, b, c) => format!("fma({}, {}, {})", value(a), value(b), value(c)),
            Expr::Select(condition, a, b) => format!("{} ? {} : {}", value(condition), value(a), value(b)),
            Expr::Convert(Conversion::Bitcast, a) => format!("as_{}({})", type_name(ty), value(a)),
            Expr::Convert(Conversion::ZeroExtend, a) => value(a),
            // A cast of a float that does not fit would be undefined.
            Expr::Convert(Conversion::Numeric, a) if self.kernel.ty(a).is_float() && !ty.is_float() => {
                format!("convert_{}_sat({})", signed_name(ty), value(a))
            }
            Expr::Convert(Conversion::Numeric, a) => format!("({}){}", type_name(ty), self.signed(a)),
            Expr::CountOnes(a) => format!("popcount({})", value(a)),
            Expr::Shuffle(a, distance) => format!("intel_sub_group_shuffle_xor({}, {distance}u)", value(a)),
        }
    }

    fn binary(self, ty: Type, op: Binary, a: Operand, b: Operand) -> String {
        let [x, y] = [a, b].map(|operand| self.value(operand));
        let symbol = match op {
            Binary::Add => "+",
            Binary::Sub => "-",
            Binary::Mul => "*",
            Binary::DivUnsigned => "/",
            Binary::And => "&",
            Binary::Or => "|",
            Binary::Xor => "^",
            Binary::Div => return format!("{} / {}", self.signed(a), self.signed(b)),
            Binary::Greater => return format!("{} ? {x} : {y}", self.compare(Relation::Lt, b, a)),
            Binary::Lesser => return format!("{} ? {x} : {y}", self.compare(Relation::Lt, a, b)),
            Binary::Shl => return self.shift(ty, &format!("{x} <<"), b, "0"),
            Binary::Shr => return self.shift(ty, &format!("{x} >>"), b, "0"),
            Binary::Sar => {
                let shifted = format!("{} >>", self.signed(a));
                return self.shift(ty, &shifted, b, &format!("{shifted} {}", ty.bits() - 1));
            }
        };
        format!("{x} {symbol} {y}")
    }

    /// OpenCL takes an amount modulo the width, so a larger one is given the result `beyond` by a test.
    fn shift(self, ty: Type, shifted: &str, amount: Operand, beyond: &str) -> String {
        match amount {
            Operand::Constant(_, amount) if amount < ty.bits().into() => format!("{shifted} {amount}"),
            Operand::Constant(..) => beyond.to_owned(),
            Operand::Reg(amount) => format!("{amount} < {} ? {shifted} {amount} : {beyond}", ty.bits()),
        }
    }

    fn compare(self, relation: Relation, a: Operand, b: Operand) -> String {
        let ty = self.kernel.ty(a);
        let is_minus_zero = |x| ty.is_float() && x == Operand::Constant(ty, ty.rounded(-0.0));
        // LLVM compares with +0 instead, and may then confuse the two zeros in a selection. So this tests the bits.
        if relation == Relation::Lt && (is_minus_zero(a) || is_minus_zero(b)) {
            let (x, sign) = if is_minus_zero(b) { (a, ty.rounded(-0.0)) } else { (b, 0) };
            let [least, count] = [sign + 1, ty.rounded(f64::INFINITY)].map(|bits| constant(ty.integer(), bits));
            return format!("as_{}({}) - {least} < {count}", type_name(ty.integer()), self.value(x));
        }
        let symbol = match relation {
            Relation::Eq => "==",
            Relation::Ne => "!=",
            Relation::Lt | Relation::Below => "<",
            Relation::Le => "<=",
        };
        let side = if matches!(relation, Relation::Lt | Relation::Le) { Self::signed } else { Self::value };
        format!("{} {symbol} {}", side(self, a), side(self, b))
    }
}
