//! Scatters in which every element of an update is applied by itself, in any order.

use xlift_codegen::elementwise::stored_type;
use xlift_codegen::kernel::{Analysis, Scatter};
use xlift_hlo::ElementType;
use xlift_hlo::op::BinaryOp;

use super::Grid;
use crate::Routine;
use crate::ir::{Array, Atomic, Val};
use crate::map::lanes::Lanes;
use crate::map::stores::Sweep;
use crate::map::writer::Writer;
use crate::map::{Job, points};

/// Whether atomics can apply a scatter, and give the result of index order if that is asked for.
pub fn suits(job: &Job, scatter: &Scatter, in_order: bool) -> bool {
    use BinaryOp::*;
    let element = job.kernel.buffers[scatter.targets[0]].element;
    let commutes = match scatter.op {
        Some(Minimum | Maximum | And | Or | Xor) => true,
        Some(Add | Subtract) => !element.is_float() || !in_order,
        Some(Multiply) => !element.is_float(),
        _ => false,
    };
    commutes && (element.bits() < 64 || job.capabilities.wide_atomics)
}

pub fn launch(job: &Job, analysis: &Analysis, scatter: &Scatter, routine: &mut Routine) {
    let lanes = Lanes::spaced(analysis, points(analysis.nest) / job.capabilities.resident_threads);
    let sweep = Sweep::with_lanes(analysis, lanes);
    let grid = Grid::new(job, sweep.threads());
    let writer = Writer::new(&grid.builder, job);
    let target = writer.place(scatter.targets[0]).array;
    sweep.visit(grid.crew(&writer), |mut point| {
        point.compute_outside(0);
        for update in &scatter.updates {
            for (lane, values) in point.compute(&[update.start, update.values[0]]).into_iter().enumerate() {
                let index = values[0].to(job.ty) + point.index(&scatter.offset, lane);
                grid.builder.when(values[0].ge(0), || apply(job, scatter, target, index, values[1]));
            }
        }
    });
    grid.builder.launch(routine, "scatter", grid.blocks);
}

fn apply<'b>(job: &Job, scatter: &Scatter, target: Array<'b>, index: Val<'b>, value: Val<'b>) {
    let (builder, element) = (value.builder(), target.element());
    let combined = |old| builder.call(&scatter.combine, &[old, value])[0];
    if let Some(op) = scatter.op.and_then(|op| native(job, op, element)) {
        target.atomic(op, index, if scatter.op == Some(BinaryOp::Subtract) { value * -1 } else { value });
    } else if element.bits() < 32 {
        let (words, word, shift) = target.word(index);
        swap(words, word, |old| {
            let own = target.extract(old, shift);
            old ^ (((own ^ combined(own)) & target.mask()) << shift)
        });
    } else {
        let words = target.cast(if element.bits() == 64 { ElementType::U64 } else { ElementType::U32 });
        swap(words, index, |old| combined(old.bitcast(value.ty())).bitcast(old.ty()));
    }
}

/// The atomic that does an op. It subtracts by adding the negation.
fn native(job: &Job, op: BinaryOp, element: ElementType) -> Option<Atomic> {
    let adds_floats = job.capabilities.float_atomics && job.capabilities.computes(stored_type(element));
    Some(match op {
        _ if element.bits() < 32 => return None,
        BinaryOp::Add | BinaryOp::Subtract if !element.is_float() || adds_floats => Atomic::Add,
        _ if element.is_float() => return None,
        BinaryOp::Minimum if element.is_signed() => Atomic::Min,
        BinaryOp::Maximum if element.is_signed() => Atomic::Max,
        BinaryOp::Minimum => Atomic::MinUnsigned,
        BinaryOp::Maximum => Atomic::MaxUnsigned,
        BinaryOp::And => Atomic::And,
        BinaryOp::Or => Atomic::Or,
        BinaryOp::Xor => Atomic::Xor,
        _ => return None,
    })
}

/// Replaces a word by a function of it, trying again whenever another thread came between.
fn swap<'b>(words: Array<'b>, index: Val<'b>, update: impl Fn(Val<'b>) -> Val<'b>) {
    let builder = index.builder();
    builder.repeat(&[builder.truth(true), words.load_atomically(index)], |state| {
        let (old, new) = (state[1], update(state[1]));
        let found = builder
            .guarded(new.differs(old), &[old], || vec![words.atomic(Atomic::CompareSwap(old.operand()), index, new)]);
        vec![found[0].differs(old), found[0]]
    });
}
