//! Stores whose loads run across them, which meet in tiles of shared memory so that both are coalesced.

use xlift_codegen::kernel::{Analysis, Index, Motion, Node, Value};

use super::crew::{Crew, is_below};
use super::lanes::Lanes;
use super::point::Point;
use super::space::Space;
use super::stores::store;
use super::writer::Slots;
use super::{Job, points};
use crate::ir::{Type, Val};

/// The side of a tile.
const SIDE: usize = 32;
/// The length of its rows in memory, which puts a column in as many banks.
const PITCH: usize = SIDE + 1;
/// An axis shorter than this leaves most of a tile empty, and its strides are short enough for the cache.
const SHORTEST: usize = 12;

/// A nest that is cut into square tiles, one for each block.
pub struct Transpose<'a> {
    analysis: &'a Analysis<'a>,
    /// The axis that the loads run along, then that of the stores.
    axes: [usize; 2],
    loads: Vec<Value>,
    others: Space,
}

impl<'a> Transpose<'a> {
    /// The tiling of a nest of stores, if it gains by one.
    pub fn choose(job: &Job, analysis: &'a Analysis<'a>) -> Option<Self> {
        let nest = analysis.nest;
        let is_long = |&axis: &usize| nest.axes[axis].extent >= SHORTEST;
        let last = nest.axes.len().checked_sub(1).filter(|last| is_long(last) && points(nest) >= 4 * SIDE * SIDE)?;
        let crosses = |index: &Index, axis: usize| {
            matches!(analysis.motion(index, Some(axis)), Motion::Stride(1 | -1))
                && !matches!(analysis.motion(index, Some(last)), Motion::Stride(-2..=2))
                && index.values().is_empty()
        };
        let loads = |axis: usize| {
            let is_crossing =
                |value: &Value| matches!(&nest.graph[*value], Node::Load(_, index) if crosses(index, axis));
            let most = job.capabilities.shared_bytes / (SIDE * PITCH * 8);
            (axis, analysis.values.iter().copied().filter(is_crossing).take(most).collect::<Vec<_>>())
        };
        let (axis, loads) = (0..last).filter(is_long).map(loads).max_by_key(|(_, loads)| loads.len())?;
        let others = Space::new(nest, (0..last).filter(|&other| other != axis), Lanes::ONE);
        (!loads.is_empty()).then_some(Self { analysis, axes: [axis, last], loads, others })
    }

    fn extents(&self) -> [usize; 2] {
        self.axes.map(|axis| self.analysis.nest.axes[axis].extent)
    }

    pub fn blocks(&self) -> usize {
        self.others.items() * self.extents().map(|extent| extent.div_ceil(SIDE)).iter().product::<usize>()
    }

    pub fn write(&self, crew: Crew<'a>, block: Val<'a>) {
        let (writer, builder, graph) = (crew.writer, crew.writer.builder, &self.analysis.nest.graph);
        let [down, across] = self.extents().map(|extent| extent.div_ceil(SIDE));
        let corner = [block / across % down * SIDE, block % across * SIDE];
        let plane = Point::new(writer, self.analysis, Lanes::ONE).at(&self.others, block / (across * down));
        let at = |within: [Val<'a>; 2]| {
            let (mut point, mut exists) = (plane.clone(), builder.truth(true));
            for (side, extent) in self.extents().into_iter().enumerate() {
                let counter = corner[side] + within[side].to(block.ty());
                point.counters[self.axes[side]] = counter;
                exists = exists & is_below(counter, extent, extent.next_multiple_of(SIDE));
            }
            (point, exists)
        };
        let (column, row, rows) = (builder.thread() % SIDE, builder.thread() / SIDE, builder.threads() / SIDE);
        let types: Vec<Type> = self.loads.iter().map(|&load| graph.ty(load)).collect();
        let zeros: Vec<_> = types.iter().map(|&ty| builder.constant(ty, 0)).collect();
        builder.borrowing_shared(|| {
            let tiles: Vec<_> = types.iter().map(|&ty| Slots::shared(builder, ty, SIDE * PITCH)).collect();
            let load = |first: usize| {
                let (mut point, exists) = at([column, row + first]);
                (row + first, builder.guarded(exists, &zeros, || point.compute(&self.loads).remove(0)))
            };
            for (row, values) in (0..SIDE).step_by(rows).map(load).collect::<Vec<_>>() {
                tiles.iter().zip(values).for_each(|(tile, value)| tile.set(row * PITCH + column, value));
            }
            builder.barrier();
            builder.for_range(builder.int(0), SIDE, rows, |first| {
                let (mut point, exists) = at([row + first, column]);
                builder.when(exists, || {
                    for (tile, &load) in tiles.iter().zip(&self.loads) {
                        point.define(load, [tile.get(column * PITCH + row + first)]);
                    }
                    store(point);
                });
            });
        });
    }
}
