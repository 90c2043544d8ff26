//! The points of a nest that one thread takes at once, for wide accesses or to have several in flight.

use xlift_codegen::kernel::{Analysis, Atom, Index, Motion};
use xlift_hlo::gcd;

use super::crew::Share;
use super::{Job, power_within};

/// The most ops that the copies of a nest's body may come to. A longer body waits on arithmetic, not on memory.
const UNROLLED_OPS: usize = 768;
/// The bits of the widest access.
const VECTOR_BITS: usize = 128;
/// The loads of single elements that a thread needs in flight to keep memory busy.
const LOADS_IN_FLIGHT: usize = 4;

/// Evenly spaced points along one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lanes {
    pub axis: usize,
    /// A power of two.
    pub count: usize,
    /// With 1 they start at a multiple of their count, and otherwise below the step.
    pub step: usize,
}

impl Lanes {
    /// A single point.
    pub const ONE: Self = Self { axis: 0, count: 1, step: 1 };

    /// At most `most` neighbours along an axis, if one of the `wanted` accesses can then be a vector.
    pub fn adjacent<'a>(
        job: &Job,
        analysis: &Analysis,
        axis: usize,
        most: usize,
        wanted: impl Iterator<Item = (usize, &'a Index)>,
    ) -> Self {
        let nest = analysis.nest;
        let bits = |buffer: usize| job.kernel.buffers[buffer].element.bits();
        let moves = |(_, index): &(usize, &Index)| matches!(analysis.motion(index, Some(axis)), Motion::Stride(1 | -1));
        let widths: Vec<_> =
            nest.loaded().chain(nest.written()).filter(moves).map(|(buffer, _)| bits(buffer)).collect();
        let (Some(narrowest), Some(widest)) = (widths.iter().min(), widths.iter().max()) else { return Self::ONE };
        // Packed elements are worth a word at least, and need not fill a vector.
        let useful = (VECTOR_BITS / narrowest.max(&8)).min(2 * VECTOR_BITS / widest).max(32 / narrowest);
        let lanes = Self { axis, count: useful.min(affordable(analysis, most)), step: 1 };
        Self { count: wanted.map(|(_, index)| lanes.vector(analysis, index, 0)).max().unwrap_or(1), ..lanes }
    }

    /// At most `most` points far apart, so that each of their accesses is next to those of the neighbouring threads.
    /// If no axis divides evenly, they leave out the end of the first.
    pub fn spaced(analysis: &Analysis, most: usize) -> Self {
        let axes = &analysis.nest.axes;
        let count = affordable(analysis, most.min(LOADS_IN_FLIGHT / analysis.nest.loaded().count().max(1)));
        let axis = axes.iter().position(|axis| axis.extent.is_multiple_of(count)).unwrap_or(0);
        let step = axes.get(axis).map_or(0, |axis| axis.extent / count);
        if count > 1 && step > 0 { Self { axis, count, step } } else { Self::ONE }
    }

    /// As many of these neighbours as divide every crew's part of their axis.
    pub fn dividing(self, analysis: &Analysis, share: Share) -> Self {
        let Some(axis) = analysis.nest.axes.get(self.axis) else { return self };
        let own = if self.axis == 0 { share.of(axis.extent) } else { axis.extent };
        Self { count: gcd(self.count, gcd(axis.extent, own)), ..self }
    }

    /// How many lanes one aligned access takes, at an index that counts from a multiple of `multiple`.
    pub fn vector(self, analysis: &Analysis, index: &Index, multiple: usize) -> usize {
        let edge = match analysis.motion(index, Some(self.axis)) {
            Motion::Stride(1) if self.step == 1 => index.offset(),
            Motion::Stride(-1) if self.step == 1 => index.offset() + 1,
            _ => return 1,
        };
        let others =
            index.terms().iter().filter(|(atom, _)| !matches!(atom, Atom::Axis(axis, _) if *axis == self.axis));
        let distances = others.map(|(_, factor)| *factor).chain([edge]);
        distances.fold(gcd(self.count, multiple), |width, distance| gcd(width, distance.unsigned_abs() as usize))
    }
}

fn affordable(analysis: &Analysis, most: usize) -> usize {
    power_within(most.min(UNROLLED_OPS / analysis.values.len().max(1)))
}
