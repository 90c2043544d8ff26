//! Ops that take several instructions, or one that only some targets have, on random values.

use xlift_codegen::elementwise::Primitive;
use xlift_codegen::kernel::{Binary, Graph};

use super::ops::{INTEGERS, agree, classes};
use super::*;

/// Compares a primitive with its formula, on each target that has it. `case` gives random operands.
fn check_primitive(primitive: Primitive, ty: Type, case: impl Fn(&mut fastrand::Rng) -> Vec<(Type, u64)>) {
    let mut random = fastrand::Rng::with_seed(1);
    for (target, class) in
        targets().iter().flat_map(|target| classes(&[ty]).map(move |class| (target, class)).collect::<Vec<_>>())
    {
        let most = lanes(class, target.vector_bytes);
        for count in (1..=most).filter(|_| crate::wide::has_primitive(primitive, class, target.vector_bytes)) {
            let mut builder = Builder::new(target.vector_bytes);
            let types = case(&mut random).into_iter().map(|(ty, _)| retyped(class, ty));
            let regs: Vec<_> = types.enumerate().map(|(row, class)| builder.load(class, at(ROW * row))).collect();
            let result = builder.define(class, Expr::Primitive(primitive, regs[0], regs.get(1).copied()));
            builder.block.push(Stmt::Store(at(0), cell(class), count, result));
            let run = target.load(&builder.finish());
            for _ in 0..40 {
                let (cases, mut memory): (Vec<_>, _) = ((0..count).map(|_| case(&mut random)).collect(), [0; 3 * ROW]);
                for (lane, case) in cases.iter().enumerate() {
                    for (row, &(_, bits)) in case.iter().enumerate() {
                        write(&mut memory, ROW * row + lane * lane_bytes(ty), cell(class), bits);
                    }
                }
                assert_eq!(run(memory.as_mut_ptr()), 0);
                for (lane, case) in cases.iter().enumerate() {
                    let mut graph = Graph::default();
                    let operands: Vec<_> = case.iter().map(|&(ty, bits)| graph.constant(ty, bits)).collect();
                    let expected = graph.inline(primitive.formula(ty), &operands)[0];
                    let (got, want) =
                        (read(&memory, lane * lane_bytes(ty), cell(class)), graph.known(expected).unwrap());
                    assert!(
                        agree(ty, got, want),
                        "{}: {primitive:?} of {case:x?} gave {got:x}, not {want:x}",
                        target.name
                    );
                }
            }
        }
    }
}

#[test]
fn primitives_match_their_formulas() {
    for (ty, bias) in [(Type::F32, 127), (Type::F64, 1023)] {
        check_primitive(Primitive::Scale, ty, |random| {
            let n = random.i64(-bias * 3 / 2..=bias * 3 / 2);
            vec![
                (ty, ty.rounded(0.5 + random.f64())),
                (ty, ty.rounded(n as f64)),
                (ty.integer(), (n + 2 * bias) as u64),
            ]
        });
    }
    let word = |random: &mut fastrand::Rng| (Type::I32, u64::from(random.u32(..)));
    check_primitive(Primitive::MulHigh, Type::I32, |random| vec![word(random), word(random)]);
    check_primitive(Primitive::WidenHalf, Type::F32, |random| vec![word(random)]);
    let half = |random: &mut fastrand::Rng| half::f16::from_bits(random.u16(..) & !1 | 1).to_f32().to_bits();
    check_primitive(Primitive::NarrowHalf, Type::I32, |random| vec![(Type::F32, half(random).into())]);
    // Ties, and the floats beside them.
    let near_half = |random: &mut fastrand::Rng| half(random) - 0x2000 * random.u32(..2) + random.u32(0xfff..=0x1001);
    check_primitive(Primitive::RoundHalf, Type::F32, |random| vec![(Type::F32, near_half(random).into())]);
}

#[test]
fn vectors_divide_random_integers() {
    let mut random = fastrand::Rng::with_seed(1);
    for (target, ty) in targets().iter().flat_map(|target| INTEGERS.map(|ty| (target, ty))) {
        let (class, mut builder, mut memory) = (Class::Vector(ty), Builder::new(target.vector_bytes), Vec::new());
        for round in 0..200 {
            let (start, count) = (memory.len(), lanes(class, target.vector_bytes));
            memory.extend([0; 2 * ROW]);
            for offset in (start..start + ROW).step_by(lane_bytes(ty)) {
                // Whole multiples and their neighbours are the hard cases.
                let divisor = (random.u64(..) & ty.all_ones()) >> random.u32(..ty.bits()) | 2;
                let multiple = (random.u64(..) & ty.all_ones()) / divisor * divisor;
                write(&mut memory, offset, cell(class), multiple.wrapping_add_signed(random.i64(-1..=1)));
                write(&mut memory, offset + ROW, cell(class), divisor);
            }
            let [a, b] = [start, start + ROW].map(|offset| builder.load(class, at(offset)));
            let quotient = builder.define(class, Expr::Binary([Binary::Div, Binary::DivUnsigned][round % 2], a, b));
            builder.block.push(Stmt::Store(at(start), cell(class), count - round / 2 % count, quotient));
        }
        interpreter::check(target, &builder.finish(), &memory);
    }
}
