//! Every op, at every type and class, on special values.

use xlift_codegen::kernel::{Binary, Conversion, Relation, Type, Unary, fused_multiply_add};

use super::*;
use crate::loops::IndexOp;

pub(super) const INTEGERS: [Type; 2] = [Type::I32, Type::I64];
const FLOATS: [Type; 2] = [Type::F32, Type::F64];

fn special_values(ty: Type) -> Vec<u64> {
    let sign = 1 << (ty.bits() - 1);
    if !ty.is_float() {
        let small = [0, 1, 2, 7, 31, 32, 63, 64, 256, u64::MAX, -7i64 as u64];
        let large = [sign, sign - 1, 0x8000_0001, 0x1_0000_0003, 0x1234_5678_9abc_def1, (1 << 60) + (1 << 36) + 1];
        return small.into_iter().chain(large).map(|bits| bits & ty.all_ones()).collect();
    }
    let numbers = [0.0, 0.5, 1.0 / 3.0, 1.5, 2.5, 2147483520.0, 1e18, 1e300, f64::INFINITY, f64::NAN];
    numbers.into_iter().map(|number| ty.rounded(number)).chain([1]).flat_map(|bits| [bits, bits ^ sign]).collect()
}

pub(super) fn classes(types: &[Type]) -> impl Iterator<Item = Class> {
    types.iter().flat_map(|&ty| [Class::Scalar(ty), Class::Vector(ty)])
}

/// How an operand reaches the op.
#[derive(Clone, Copy, Debug)]
enum Source {
    Load,
    /// Through a bitcast from the other kind of number, which may leave it in the other kind of register.
    Bitcast,
    Constant(u64),
    Splat(u64),
    /// A constant with special values from this one on.
    Lanes(usize),
}

/// Runs `build` on all combinations of special values for which `expected` has a result.
fn check(
    operands: &[(Class, Source)],
    build: impl Fn(&mut Builder, &[Reg]) -> Reg,
    expected: impl Fn(&[u64]) -> Option<u64>,
) {
    thread_local!(static TARGETS: Vec<Target> = targets());
    TARGETS.with(|targets| targets.iter().for_each(|target| check_on(target, operands, &build, &expected)));
}

fn check_on(
    target: &Target,
    operands: &[(Class, Source)],
    build: &dyn Fn(&mut Builder, &[Reg]) -> Reg,
    expected: &dyn Fn(&[u64]) -> Option<u64>,
) {
    let mut builder = Builder::new(target.vector_bytes);
    let regs: Vec<Reg> =
        (0..operands.len()).map(|number| operand(&mut builder, operands[number], ROW * number)).collect();
    let (result, output) = (build(&mut builder, &regs), ROW * operands.len());
    builder.store(at(output), result);
    let procedure = builder.finish();
    let run = target.load(&procedure);

    let class = procedure.classes[result.index()];
    let count = lanes(class, target.vector_bytes).min(lanes(operands[0].0, target.vector_bytes));
    let cases: Vec<Vec<Vec<u64>>> = (0..count).map(|lane| cases(operands, lane, expected)).collect();
    for round in 0..if cases.iter().any(Vec::is_empty) { 0 } else { cases[0].len() } {
        let case = |lane: usize| &cases[lane][(round + 5 * lane) % cases[lane].len()];
        let mut memory = vec![0; output + ROW];
        for (number, &(class, _)) in operands.iter().enumerate() {
            for lane in 0..count {
                write(&mut memory, ROW * number + lane * lane_bytes(class.element()), cell(class), case(lane)[number]);
            }
        }
        assert_eq!(run(memory.as_mut_ptr()), 0);
        for lane in 0..count {
            let ty = class.element();
            let (got, want) =
                (read(&memory, output + lane * lane_bytes(ty), cell(class)), expected(case(lane)).unwrap());
            assert!(agree(ty, got, want), "{}: {:x?} gave {got:x}, not {want:x}\n{procedure}", target.name, case(lane));
        }
    }
}

/// The bits of a NaN are not specified.
pub(super) fn agree(ty: Type, a: u64, b: u64) -> bool {
    a == b || ty.is_float() && ty.number(a).is_nan() && ty.number(b).is_nan()
}

fn operand(builder: &mut Builder, (class, source): (Class, Source), offset: usize) -> Reg {
    let ty = class.element();
    match source {
        Source::Load => builder.load(class, at(offset)),
        Source::Bitcast => {
            let other = TYPES.into_iter().find(|other| other.bits() == ty.bits() && *other != ty).unwrap();
            let loaded = builder.load(retyped(class, other), at(offset));
            builder.store(at(offset), loaded);
            builder.define(class, Expr::Convert(Conversion::Bitcast, loaded))
        }
        Source::Constant(bits) => builder.define(class, Expr::Constant(bits)),
        Source::Splat(_) => {
            let scalar = builder.load(Class::Scalar(ty), at(offset));
            builder.define(class, Expr::Splat(scalar))
        }
        Source::Lanes(first) => {
            let values =
                special_values(ty).into_iter().cycle().skip(first).take(lanes(class, builder.vector_bytes)).collect();
            builder.define(class, Expr::Lanes(values))
        }
    }
}

/// The valid combinations of operands for one lane.
fn cases(operands: &[(Class, Source)], lane: usize, expected: &dyn Fn(&[u64]) -> Option<u64>) -> Vec<Vec<u64>> {
    let mut cases = vec![vec![]];
    for &(class, source) in operands {
        let values = special_values(class.element());
        let values = match source {
            Source::Load | Source::Bitcast => values,
            Source::Constant(bits) | Source::Splat(bits) => vec![bits],
            Source::Lanes(first) => vec![values[(first + lane) % values.len()]],
        };
        cases = cases.iter().flat_map(|case| values.iter().map(|&bits| [&case[..], &[bits]].concat())).collect();
    }
    cases.retain(|case| expected(case).is_some());
    cases
}

/// Pairs of operands in each of the ways that an emitter may treat apart.
fn pairs(class: Class) -> Vec<[(Class, Source); 2]> {
    let values = special_values(class.element());
    let mut sources = vec![[Source::Load; 2], [Source::Bitcast; 2], [Source::Load, Source::Bitcast]];
    sources.extend([3, 7, 9, 15].map(|number| [Source::Load, Source::Constant(values[number])]));
    sources.extend([3, 11].map(|number| [Source::Constant(values[number]), Source::Load]));
    if matches!(class, Class::Vector(_)) {
        sources.extend([3, 5, 7, 14].map(|number| [Source::Load, Source::Splat(values[number])]));
        sources.extend([1, 4].map(|first| [Source::Load, Source::Lanes(first)]));
    }
    sources.into_iter().map(|pair| pair.map(|source| (class, source))).collect()
}

fn check_binary(ops: &[Binary], types: &[Type]) {
    for (&op, class) in ops.iter().flat_map(|op| classes(types).map(move |class| (op, class))) {
        let ty = class.element();
        let valid = |a, b| match op {
            Binary::Div if !ty.is_float() => b != 0 && (a, b) != (1 << (ty.bits() - 1), ty.all_ones()),
            Binary::DivUnsigned => b != 0,
            _ => true,
        };
        for operands in pairs(class) {
            let expected = |x: &[u64]| valid(x[0], x[1]).then(|| op.apply(ty, x[0], x[1]));
            check(&operands, |builder, x| builder.define(class, Expr::Binary(op, x[0], x[1])), expected);
        }
    }
}

#[test]
fn arithmetic() {
    check_binary(&[Binary::Add, Binary::Sub, Binary::Mul, Binary::Div], &TYPES);
    check_binary(&[Binary::DivUnsigned], &INTEGERS);
}

#[test]
fn extremes() {
    check_binary(&[Binary::Greater, Binary::Lesser], &TYPES);
}

#[test]
fn bitwise_ops() {
    check_binary(&[Binary::And, Binary::Or, Binary::Xor, Binary::Shl, Binary::Shr, Binary::Sar], &INTEGERS);
}

#[test]
fn rotations() {
    for (class, left) in classes(&INTEGERS).flat_map(|class| [1, 8, 16, 24].map(|left| (class, left))) {
        let ty = class.element();
        let shifts = [(Binary::Shl, left), (Binary::Shr, u64::from(ty.bits()) - left)];
        let build = |builder: &mut Builder, x: &[Reg]| {
            let [high, low] = shifts.map(|(op, amount)| {
                let amount = builder.define(class, Expr::Constant(amount));
                builder.define(class, Expr::Binary(op, x[0], amount))
            });
            builder.define(class, Expr::Binary(Binary::Or, high, low))
        };
        let expected = |x: &[u64]| Some(shifts.iter().map(|&(op, amount)| op.apply(ty, x[0], amount)).sum());
        check(&[(class, Source::Load)], build, expected);
    }
}

#[test]
fn unary_ops() {
    for op in [Unary::Sqrt, Unary::Floor, Unary::Ceil, Unary::Trunc, Unary::Nearest] {
        for class in classes(&FLOATS) {
            let expected = |x: &[u64]| Some(op.apply(class.element(), x[0]));
            check(&[(class, Source::Load)], |builder, x| builder.define(class, Expr::Unary(op, x[0])), expected);
        }
    }
}

#[test]
fn multiply_add() {
    for class in classes(&FLOATS) {
        let expected = |x: &[u64]| Some(fused_multiply_add(class.element(), [x[0], x[1], x[2]]));
        let build = |builder: &mut Builder, x: &[Reg]| builder.define(class, Expr::MulAdd(x[0], x[1], x[2]));
        check(&[(class, Source::Load); 3], build, expected);
    }
}

#[test]
fn comparisons_and_selects() {
    for relation in [Relation::Eq, Relation::Ne, Relation::Lt, Relation::Le, Relation::Below] {
        for class in classes(if relation == Relation::Below { &INTEGERS } else { &TYPES }) {
            let ty = class.element();
            let holds = |x: &[u64]| relation.holds(ty, x[0], x[1]);
            let compare = |builder: &mut Builder, x: &[Reg]| {
                builder.define(retyped(class, ty.integer()), Expr::Compare(relation, x[0], x[1]))
            };
            let select = |builder: &mut Builder, x: &[Reg]| {
                let mask = compare(builder, x);
                builder.define(class, Expr::Select(mask, x[0], x[1]))
            };
            for operands in pairs(class).into_iter().take(9) {
                check(&operands, compare, |x| Some(if holds(x) { ty.all_ones() } else { 0 }));
                check(&operands, select, |x| Some(x[usize::from(!holds(x))]));
            }
        }
    }
}

#[test]
fn conversions() {
    for (class, to) in classes(&TYPES).flat_map(|class| TYPES.map(|to| (class, to))) {
        let from = class.element();
        let fits = |bits| from.number(bits).abs() < 2f64.powi(to.bits() as i32 - 1);
        for (conversion, exists) in [
            (Conversion::Numeric, true),
            (Conversion::ZeroExtend, (from, to) == (Type::I32, Type::I64)),
            (Conversion::Bitcast, from.bits() == to.bits()),
        ] {
            let truncates = conversion == Conversion::Numeric && from.is_float() && !to.is_float();
            let convert =
                |builder: &mut Builder, x: &[Reg]| builder.define(retyped(class, to), Expr::Convert(conversion, x[0]));
            let expected = |x: &[u64]| (!truncates || fits(x[0])).then(|| conversion.apply(from, to, x[0]));
            for source in [Source::Load, Source::Bitcast, Source::Constant(special_values(from)[9])] {
                if exists {
                    check(&[(class, source)], convert, expected);
                }
            }
            if truncates {
                // What does not fit gives any integer, but no trap.
                let cancel = |builder: &mut Builder, x: &[Reg]| {
                    let integer = convert(builder, x);
                    builder.define(retyped(class, to), Expr::Binary(Binary::Sub, integer, integer))
                };
                check(&[(class, Source::Load)], cancel, |_| Some(0));
            }
        }
    }
}

#[test]
fn index_ops() {
    let index = (Class::Index, Source::Load);
    for op in [IndexOp::Add, IndexOp::Mul, IndexOp::Div, IndexOp::And, IndexOp::Sar, IndexOp::Min, IndexOp::Max] {
        let apply = |a, b| interpreter::index(op, a, b);
        if op != IndexOp::Sar {
            let build =
                |builder: &mut Builder, x: &[Reg]| builder.define(index.0, Expr::Index(op, x[0], Operand::Reg(x[1])));
            check(&[index; 2], build, |x| apply(x[0], x[1]));
        }
        for bits in special_values(Type::I64).into_iter().filter(|&bits| apply(0, bits).is_some()) {
            let known = Operand::Constant(bits as i64);
            check(&[index], |builder, x| builder.define(index.0, Expr::Index(op, x[0], known)), |x| apply(x[0], bits));
        }
    }
    for (ty, source) in INTEGERS.into_iter().flat_map(|ty| [(ty, Source::Load), (ty, Source::Bitcast)]) {
        let class = Class::Scalar(ty);
        check(
            &[(class, source)],
            |builder, x| builder.define(index.0, Expr::ToIndex(x[0])),
            |x| Some(ty.signed(x[0]) as u64),
        );
        check(&[index], |builder, x| builder.define(class, Expr::FromIndex(x[0])), |x| Some(x[0] & ty.all_ones()));
    }
}
