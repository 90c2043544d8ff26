//! A transposed convolution, without the work on the holes in its input.
//!
//! Along a dimension whose input is spread `period` apart, the results fall into that many phases. Each phase meets the
//! input with only every `period`th tap of the kernel, and is a plain convolution. Their results are interleaved.

use std::ops::Range;
use std::sync::Arc;

use crate::op::{BinaryOp, Convolution, Padding, SliceRange, UnaryOp, WindowDimension};
use crate::passes::simplify::constants::number;
use crate::passes::simplify::{Rewritten, Simplifier};
use crate::shape::inverse_permutation;
use crate::{ArrayShape, Dims, ElementType, Id, Op, Result};

/// The most dimensions that are split. Each has up to three classes, and each combination is a convolution.
const MOST_DIMENSIONS: usize = 3;
const LONGEST_PERIOD: usize = 1024;

/// Neighbouring phases that read the same inputs with as many taps. They are one convolution, with more features.
struct Class {
    phases: usize,
    /// The input under the first tap of the first result.
    start: i64,
    taps: usize,
    /// The first tap of the last phase. That of each earlier phase is one further.
    first_tap: usize,
}

/// The phases of one spatial dimension.
struct Split {
    position: usize,
    period: usize,
    low: i64,
    /// The results in all, and in each phase.
    results: usize,
    each: usize,
    classes: Vec<Class>,
}

impl Split {
    fn new(position: usize, window: &WindowDimension, results: usize) -> Option<Self> {
        let (period, low) = (window.padding.interior.saturating_add(1), window.padding.low);
        if window.stride != 1 || window.dilation != 1 || !(2..=LONGEST_PERIOD.min(results)).contains(&period) {
            return None;
        }
        i32::try_from(low).ok()?;
        let mut classes = Vec::<Class>::new();
        for phase in 0..period as i64 {
            let first_tap = (low - phase).rem_euclid(period as i64);
            let (start, first_tap) = ((phase + first_tap - low) / period as i64, first_tap as usize);
            let taps = window.size.saturating_sub(first_tap).div_ceil(period);
            match classes.last_mut() {
                Some(last) if (last.start, last.taps) == (start, taps) => {
                    (last.phases, last.first_tap) = (last.phases + 1, first_tap);
                }
                _ => classes.push(Class { phases: 1, start, taps, first_tap }),
            }
        }
        Some(Self { position, period, low, results, each: results.div_ceil(period), classes })
    }

    /// The inputs that a class reads.
    fn inputs(&self, class: &Class) -> Range<i64> {
        class.start..class.start + (self.each + class.taps.max(1) - 1) as i64
    }

    /// The inputs that any class reads.
    fn all_inputs(&self) -> Range<i64> {
        let ranges = self.classes.iter().map(|class| self.inputs(class));
        ranges.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).expect("there are at least two phases")
    }
}

impl Simplifier<'_> {
    /// Splits a convolution that does not reverse its kernel, if it has holes that phases can skip.
    pub(super) fn split_phases(&mut self, [input, kernel]: [Id; 2], convolution: &Convolution) -> Rewritten {
        let op = Op::Convolution(Arc::new(convolution.clone()));
        let result = self.builder.inferred(op, &[input, kernel])?.array().clone();
        let split =
            |(position, window)| Split::new(position, window, result.dims[convolution.output.spatial[position]]);
        let splits: Vec<_> = convolution.window.iter().enumerate().filter_map(split).take(MOST_DIMENSIONS).collect();
        let has_room = result.rank() + 2 * MOST_DIMENSIONS <= ArrayShape::MAX_RANK;
        if splits.is_empty() || !has_room {
            return Ok(None);
        }
        let mut plain = convolution.clone();
        let mut padding = super::take_padding(&mut plain);
        for split in &splits {
            let (dim, inputs) = (plain.input.spatial[split.position], split.all_inputs());
            let high = inputs.end - self.shape(input).dims[dim] as i64;
            padding[dim] = Padding { low: -inputs.start, high, interior: 0 };
        }
        let input = self.pad_with_zeros(input, padding)?;
        let sums = self.phases([input, kernel], &plain, &splits, &result)?;
        if !self.element(kernel).is_float() {
            return Ok(Some(sums));
        }
        let is_spoiled = self.spoiled(kernel, convolution, &splits, &result.dims)?;
        let nan = self.filled_like(sums, f64::NAN)?;
        self.select(is_spoiled, nan, sums).map(Some)
    }

    /// The convolution of an input that holds [all that the classes read](Split::all_inputs).
    fn phases(
        &mut self,
        [input, kernel]: [Id; 2],
        plain: &Convolution,
        splits: &[Split],
        result: &ArrayShape,
    ) -> Result<Id> {
        let Some((split, others)) = splits.split_first() else {
            return self.add(Op::Convolution(Arc::new(plain.clone())), &[input, kernel]);
        };
        let groups = plain.feature_groups * plain.batch_groups;
        let [from, along, to] = [&plain.input, &plain.kernel, &plain.output].map(|side| side.spatial[split.position]);
        let mut pieces = Vec::new();
        for class in &split.classes {
            let mut piece = result.clone();
            piece.dims[to] = split.each;
            piece.dims[plain.output.feature] *= class.phases;
            let sums = if class.taps == 0 {
                self.zeros(&piece)?
            } else {
                let (inputs, first) = (split.inputs(class), split.all_inputs().start);
                let input =
                    self.slice_along(input, from, (inputs.start - first) as usize..(inputs.end - first) as usize)?;
                let kernel = self.taps(kernel, along, split.period, class)?;
                let kernel = self.phases_into_features(kernel, along + 1, plain.kernel.batch, groups)?;
                let mut plain = plain.clone();
                plain.window[split.position].size = class.taps;
                self.phases([input, kernel], &plain, others, &piece)?
            };
            pieces.push(self.phases_out_of_features(sums, to + 1, plain.output.feature, [groups, class.phases])?);
        }
        let joined = self.add(Op::Concatenate(to + 1), &pieces)?;
        let mut dims = result.dims.clone();
        dims[to] = split.each * split.period;
        let joined = self.reshape(joined, &dims)?;
        self.slice_along(joined, to, 0..split.results)
    }

    /// The taps of a class, with its phases as a new dimension after `along`.
    fn taps(&mut self, kernel: Id, along: usize, period: usize, class: &Class) -> Result<Id> {
        let (mut dims, start) = (self.dims(kernel), class.first_tap);
        let (mut ranges, size): (Vec<SliceRange>, _) =
            (dims.iter().map(|&size| (0..size).into()).collect(), dims[along]);
        dims[along] = class.taps;
        if class.phases == 1 {
            ranges[along] = SliceRange { start, limit: size, stride: period };
            let taps = self.slice(kernel, ranges)?;
            dims.insert(along + 1, 1);
            return self.reshape(taps, &dims);
        }
        let mut padding = vec![Padding::default(); dims.len()];
        padding[along].high = (class.taps * period) as i64 - size as i64;
        let whole_periods = self.pad_with_zeros(kernel, padding)?;
        dims.insert(along + 1, period);
        let periods = self.reshape(whole_periods, &dims)?;
        let taps = self.slice_along(periods, along + 1, start..start + class.phases)?;
        self.add(Op::Reverse(Dims::from_slice(&[along + 1])), &[taps])
    }

    /// Merges dimension `phases` into that which is `features` without it, in the order group, phase, feature.
    fn phases_into_features(&mut self, x: Id, phases: usize, features: usize, groups: usize) -> Result<Id> {
        let mut dims = self.dims(x);
        let (apart, order) = feature_order(&dims, phases, features, groups);
        let count = dims.remove(phases);
        dims[features] *= count;
        if count == 1 {
            return self.reshape(x, &dims);
        }
        let x = self.reshape(x, &apart)?;
        let x = self.add(Op::Transpose(order), &[x])?;
        self.reshape(x, &dims)
    }

    /// Undoes [`Self::phases_into_features`].
    fn phases_out_of_features(
        &mut self,
        x: Id,
        phases: usize,
        features: usize,
        [groups, count]: [usize; 2],
    ) -> Result<Id> {
        let mut dims = self.dims(x);
        dims[features] /= count;
        dims.insert(phases, count);
        if count == 1 {
            return self.reshape(x, &dims);
        }
        let (apart, order) = feature_order(&dims, phases, features, groups);
        let x = self.reshape(x, &order.iter().map(|&dim| apart[dim]).collect::<Dims>())?;
        let x = self.add(Op::Transpose(inverse_permutation(&order)), &[x])?;
        self.reshape(x, &dims)
    }

    /// Whether each result skips a tap that is infinite or NaN, whose product with the zero in a hole is NaN.
    fn spoiled(&mut self, kernel: Id, convolution: &Convolution, splits: &[Split], result: &[usize]) -> Result<Id> {
        let (layout, zero) = (&convolution.kernel, self.constant(number(ElementType::S32, 0.0))?);
        let is_finite = self.unary(UnaryOp::IsFinite, kernel)?;
        let is_bad = self.unary(UnaryOp::Not, is_finite)?;
        let kept: Dims =
            [layout.batch].into_iter().chain(splits.iter().map(|it| layout.spatial[it.position])).collect();
        let (others, no) =
            (self.shape(kernel).dimensions_except(&[&kept]), self.constant(number(ElementType::Pred, 0.0))?);
        let is_bad = self.reduce(BinaryOp::Or, is_bad, no, others)?;
        let order = kept.iter().map(|dim| kept.iter().filter(|&other| other < dim).count()).collect();
        let is_bad = self.add(Op::Transpose(order), &[is_bad])?;
        let counts = self.convert(is_bad, ElementType::S32)?;
        let total = self.reduce(BinaryOp::Add, counts, zero, (1..kept.len()).collect())?;

        // Shifted so that each period holds the taps of the phases from last to first.
        let features = self.shape(counts).dims[0];
        let (mut padding, mut periods) = (vec![Padding::default()], Dims::from_slice(&[features]));
        for (split, &size) in splits.iter().zip(&self.dims(counts)[1..]) {
            let low = (-1 - split.low).rem_euclid(split.period as i64);
            let whole = (low as usize + size).div_ceil(split.period);
            padding.push(Padding { low, high: (whole * split.period - size) as i64 - low, interior: 0 });
            periods.extend([whole, split.period]);
        }
        let counts = self.pad_with_zeros(counts, padding)?;
        let counts = self.reshape(counts, &periods)?;
        let met = self.reduce(BinaryOp::Add, counts, zero, (1..periods.len()).step_by(2).collect())?;
        let met = self.add(Op::Reverse((1..kept.len()).collect()), &[met])?;
        let total = self.broadcast(total, &self.dims(met), &[0])?;
        let is_spoiled = self.compare(crate::op::Direction::Gt, total, met)?;

        let (output, mut apart, mut whole) = (&convolution.output, Dims::new(), Dims::from_slice(result));
        let mut places: Dims = kept.clone();
        for (dim, &size) in result.iter().enumerate() {
            if let Some(index) = splits.iter().position(|split| output.spatial[split.position] == dim) {
                apart.extend([splits[index].each, splits[index].period]);
                (places[index + 1], whole[dim]) = (apart.len() - 1, splits[index].each * splits[index].period);
            } else {
                places[0] = if dim == output.feature { apart.len() } else { places[0] };
                apart.push(size);
            }
        }
        let is_spoiled = self.broadcast(is_spoiled, &apart, &places)?;
        let is_spoiled = self.reshape(is_spoiled, &whole)?;
        self.slice(is_spoiled, result.iter().map(|&size| (0..size).into()))
    }
}

/// `dims` with the groups of the features apart, and the order that puts `phases` between those two.
fn feature_order(dims: &[usize], phases: usize, features: usize, groups: usize) -> (Dims, Dims) {
    let (mut apart, at) = (Dims::from_slice(dims), features + usize::from(features >= phases));
    apart[at] /= groups;
    apart.insert(at, groups);
    let mut order: Dims = (0..apart.len()).collect();
    let moved = order.remove(phases + usize::from(phases > at));
    order.insert(features + 1, moved);
    (apart, order)
}
