//! One kernel with every op on a type.

use xlift::ElementType::U64;
use xlift_codegen::kernel::fused_multiply_add;
use xlift_gpu::Capabilities;
use xlift_gpu::ir::Type::{Bool, F32, F64, I32, I64};
use xlift_gpu::ir::{Binary, Builder, Conversion, Expr, Operand, Relation, Type, Unary};

use crate::Runner;
use crate::samples::{COUNT, special, triples};

/// Every op on three operands of a type, with the type of its result.
fn ops(ty: Type, [a, b, c]: [Operand; 3]) -> Vec<(Type, Expr)> {
    use Binary::*;
    let mut ops = Vec::from_iter([Add, Sub, Mul, Greater, Lesser].map(|op| (ty, Expr::Binary(op, a, b))));
    ops.extend([Relation::Eq, Relation::Ne, Relation::Lt, Relation::Le].map(|it| (Bool, Expr::Compare(it, a, b))));
    ops.extend([I32, I64, F32, F64].map(|to| (to, Expr::Convert(Conversion::Numeric, a))));
    ops.extend(special(ty).into_iter().map(|bits| (ty, Expr::Copy(Operand::Constant(ty, bits)))));
    if ty.is_float() {
        let roundings = [Unary::Sqrt, Unary::Floor, Unary::Ceil, Unary::Trunc, Unary::Nearest];
        ops.extend(roundings.map(|op| (ty, Expr::Unary(op, a))));
        ops.extend([(ty, Expr::Binary(Div, a, b)), (ty, Expr::MulAdd(a, b, c))]);
        return ops;
    }
    ops.extend([And, Or, Xor, Shl, Shr, Sar].map(|op| (ty, Expr::Binary(op, a, b))));
    ops.extend([Div, DivUnsigned].map(|op| (ty, Expr::Binary(op, a, c))));
    ops.extend([(Bool, Expr::Compare(Relation::Below, a, b)), (I64, Expr::Convert(Conversion::ZeroExtend, a))]);
    let by = |op, bits| (ty, Expr::Binary(op, a, Operand::Constant(ty, bits)));
    ops.extend(special(ty).into_iter().filter(|&bits| bits > 0).map(|bits| by(DivUnsigned, bits)));
    ops.extend([Shl, Shr, Sar].into_iter().flat_map(|op| [31, 32, 64].map(|bits| by(op, bits))));
    ops
}

/// The result of an op, unless it is unspecified.
fn expected(from: Type, to: Type, expr: Expr, value: impl Fn(Operand) -> u64) -> Option<u64> {
    Some(match expr {
        Expr::Copy(a) => value(a),
        Expr::Unary(op, a) => op.apply(from, value(a)),
        Expr::Binary(op, a, b) => op.apply(from, value(a), value(b)),
        Expr::Compare(relation, a, b) => relation.holds(from, value(a), value(b)).into(),
        Expr::MulAdd(a, b, c) => fused_multiply_add(from, [a, b, c].map(value)),
        Expr::Convert(op, a) => {
            let fits = || from.number(value(a)).abs() < (1u64 << (to.bits() - 1)) as f64;
            (!from.is_float() || to.is_float() || fits()).then(|| op.apply(from, to, value(a)))?
        }
        _ => unreachable!("{expr} is not among the ops"),
    })
}

/// Checks the ops on a type, when they are held to some capabilities.
pub fn check(device: &dyn Runner, ty: Type, capabilities: Capabilities) {
    let (b, triples) = (Builder::new(32), triples(ty));
    let index = b.block() * b.threads() + b.thread();
    let operands = [0, 1, 2].map(|side| b.buffer(side, U64).load(index).to(ty.integer()).bitcast(ty).operand());
    let ops = ops(ty, operands);
    for (number, &(to, expr)) in ops.iter().enumerate() {
        let result = b.pure(to, expr);
        let bits = if to == Bool { result.to(I64) } else { result.bitcast(to.integer()) };
        // A launch may take few buffers, so this runs on into those after the fourth.
        b.buffer(3, U64).store(index + number * COUNT, bits.convert(Conversion::ZeroExtend, I64));
    }
    let mut kernel = b.finish("a \"name\"; }\n#error", COUNT / 32);
    kernel.emulate(&capabilities);
    assert!(capabilities.f64 || !kernel.registers.contains(&F64));
    let column = |side: usize| triples.iter().map(|triple| *triple.get(side).unwrap_or(&0)).collect();
    let results = device.run(&kernel, &Vec::from_iter((0..3 + ops.len()).map(column)));

    for (&(to, expr), results) in ops.iter().zip(&results[3..]) {
        for (triple, &found) in triples.iter().zip(results) {
            let value = |operand| match operand {
                Operand::Constant(_, bits) => bits,
                _ => triple[operands.iter().position(|&it| it == operand).unwrap()],
            };
            let Some(wanted) = expected(ty, to, expr, value) else { continue };
            let both_nan = to.is_float() && to.number(found).is_nan() && to.number(wanted).is_nan();
            assert!(
                found == wanted || both_nan,
                "{expr} from {ty} {triple:#x?} to {to} is {found:#x}, not {wanted:#x}, on {capabilities:?}"
            );
        }
    }
}
