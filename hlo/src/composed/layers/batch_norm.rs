//! Batch normalisation and its gradient.

use crate::composed::check::checked_static;
use crate::composed::{Term, compose};
use crate::op::{BinaryOp, UnaryOp};
use crate::{ArrayShape, Builder, Id, Result};

/// Which `batch_norm_*` op.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BatchNorm {
    /// `[x, scale, offset, mean, variance]` to `[y]`
    Inference,
    /// `[x, scale, offset]` to `[y, mean, variance]`
    Training,
    /// `[x, scale, mean, variance, dy]` to `[dx, dscale, doffset]`
    Gradient,
}

impl BatchNorm {
    fn name(self) -> &'static str {
        match self {
            Self::Inference => "batch-norm-inference",
            Self::Training => "batch-norm-training",
            Self::Gradient => "batch-norm-grad",
        }
    }

    fn check(self, feature: usize, operands: &[&ArrayShape]) -> Result<(), String> {
        let count = if self == Self::Training { 3 } else { 5 };
        if operands.len() != count {
            return Err(format!("it takes {count} operands, not {}", operands.len()));
        }
        let x = operands[0];
        let features = *x.dims.get(feature).ok_or_else(|| format!("{x} has no dimension {feature}"))?;
        for (number, operand) in operands.iter().enumerate() {
            let is_like_x = number == 0 || (self, number) == (Self::Gradient, 4);
            let dims = if is_like_x { &x.dims[..] } else { &[features] };
            if !operand.element.is_float() || operand.dims[..] != *dims {
                return Err(format!("operand {number} must be floats of sizes {dims:?}, not {operand}"));
            }
        }
        Ok(())
    }
}

/// The results of a batch normalisation. As in XLA, the statistics may have another float type than `x`.
pub fn batch_norm(
    builder: &mut Builder,
    kind: BatchNorm,
    epsilon: f64,
    feature: usize,
    operands: &[Id],
) -> Result<Vec<Id>> {
    checked_static(builder, kind.name(), operands, |operands| kind.check(feature, operands))?;
    let [whole, statistics] = [0, 1].map(|number| builder[operands[number]].array().clone());
    let others = whole.dimensions_except(&[&[feature]]);
    let count = whole.sizes_of(&others).iter().product::<usize>() as f64;
    let working = whole.element.working().max(statistics.element.working());
    compose(builder, |formula| {
        let operand = |number: usize| formula.term(operands[number]).convert(working);
        let spread = |statistic| Term::broadcast(statistic, &whole.dims, &[feature]);
        let sum = |terms| Term::reduce(terms, BinaryOp::Add, 0.0, &others);
        let deviation = |variance| Term::unary(variance + epsilon, UnaryOp::Sqrt);
        let (x, scale) = (operand(0), operand(1));
        let normalize = |centered, variance| centered * spread(scale / deviation(variance)) + spread(operand(2));
        let (first, rest) = match kind {
            BatchNorm::Inference => (normalize(x - spread(operand(3)), operand(4)), vec![]),
            BatchNorm::Training => {
                let mean = sum(x) / count;
                let centered = x - spread(mean);
                let variance = sum(centered * centered) / count;
                (normalize(centered, variance), vec![mean, variance])
            }
            BatchNorm::Gradient => {
                let (centered, deviation, dy) = (x - spread(operand(2)), deviation(operand(3)), operand(4));
                let (dscale, doffset) = (sum(dy * centered) / deviation, sum(dy));
                let residual = dy - spread(doffset / count) - centered * spread(dscale / deviation / count);
                (residual * spread(scale / deviation), vec![dscale, doffset])
            }
        };
        let rest = rest.into_iter().map(|statistic| statistic.convert(statistics.element).id);
        std::iter::once(first.convert(whole.element).id).chain(rest).collect()
    })
}
