//! Numbering the points of some of a nest's axes.

use xlift_codegen::kernel::Nest;

use super::lanes::Lanes;
use crate::ir::Val;

/// One digit of an item's number.
#[derive(Clone, Copy)]
struct Digit {
    axis: usize,
    radix: usize,
    /// How far a unit of it moves along the axis.
    stride: usize,
}

/// The *items* of some axes: sets of lanes, or single points if the lanes lie along another axis.
#[derive(Clone)]
pub struct Space {
    /// The most significant first.
    digits: Vec<Digit>,
}

impl Space {
    /// The space of these axes, outermost first.
    pub fn new(nest: &Nest, axes: impl IntoIterator<Item = usize>, lanes: Lanes) -> Self {
        let digit = |axis: usize| {
            let count = if axis == lanes.axis { lanes.count } else { 1 };
            Digit { axis, radix: nest.axes[axis].extent / count, stride: if lanes.step == 1 { count } else { 1 } }
        };
        Self { digits: axes.into_iter().map(digit).collect() }
    }

    pub fn items(&self) -> usize {
        self.digits.iter().map(|digit| digit.radix).product()
    }

    /// Each axis, with its counter at the first lane of an item.
    pub fn counters<'b>(&self, mut item: Val<'b>) -> impl Iterator<Item = (usize, Val<'b>)> {
        self.digits.iter().enumerate().rev().map(move |(position, &Digit { axis, radix, stride })| {
            let digit = if position == 0 && radix > 1 { item } else { item % radix };
            item = item / radix;
            (axis, digit * stride)
        })
    }
}
