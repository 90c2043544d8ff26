//! Nests whose points are independent.

use xlift_codegen::kernel::{Action, Analysis};

use super::crew::{Crew, Share};
use super::lanes::Lanes;
use super::point::Point;
use super::space::Space;
use super::{Job, points};
use crate::ir::Val;

/// A visit to every point of a nest.
pub struct Sweep<'a> {
    analysis: &'a Analysis<'a>,
    lanes: Lanes,
}

impl<'a> Sweep<'a> {
    /// With lanes that may leave out the end of the first axis, if one crew takes the whole nest.
    pub fn with_lanes(analysis: &'a Analysis<'a>, lanes: Lanes) -> Self {
        Self { analysis, lanes }
    }

    /// For a nest of stores, by crews that want at least `threads` items each.
    pub fn new(job: &Job, analysis: &'a Analysis<'a>, share: Share, threads: usize) -> Self {
        let nest = analysis.nest;
        let Some(last) = nest.axes.len().checked_sub(1) else { return Self { analysis, lanes: Lanes::ONE } };
        let is_packed = nest.written().any(|(buffer, _)| job.kernel.buffers[buffer].element.is_packed());
        // Whole words of packed elements need no atomics.
        let most = (share.of(points(nest)) / threads).max(if is_packed { 16 } else { 1 });
        let mut lanes = Lanes::adjacent(job, analysis, last, most, nest.written());
        if last > 0 || share != Share::WHOLE || nest.axes[0].extent < lanes.count {
            lanes = lanes.dividing(analysis, share);
        }
        if lanes.count == 1 && share == Share::WHOLE {
            lanes = Lanes::spaced(analysis, points(nest) / job.capabilities.resident_threads);
        }
        Self { analysis, lanes }
    }

    fn space(&self, lanes: Lanes) -> Space {
        Space::new(self.analysis.nest, 0..self.analysis.nest.axes.len(), lanes)
    }

    /// The threads that it has work for.
    pub fn threads(&self) -> usize {
        self.space(self.lanes).items()
    }

    /// Has a crew run `body` at each of its points.
    pub fn visit(&self, crew: Crew<'a>, body: impl Fn(Point<'a>)) {
        let visit = |lanes: Lanes, item: Val<'a>| {
            body(Point::new(crew.writer, self.analysis, lanes).at(&self.space(lanes), item));
        };
        crew.each(self.threads(), |item| visit(self.lanes, item));
        let covered = self.threads() * self.lanes.count;
        let left = points(self.analysis.nest) - covered;
        if left > 0 {
            crew.each(left, |item| visit(Lanes::ONE, item + covered));
        }
    }
}

/// Does what a nest of stores does at a point.
pub fn store(mut point: Point) {
    let Action::Stores(stores) = &point.analysis.nest.action else { unreachable!("the nest stores") };
    point.compute_outside(0);
    let values = point.compute(&stores.iter().map(|store| store.value).collect::<Vec<_>>());
    for (number, store) in stores.iter().enumerate() {
        point.store(point.place(store.buffer, &store.index), &store.index, |lane| values[lane][number]);
    }
}
