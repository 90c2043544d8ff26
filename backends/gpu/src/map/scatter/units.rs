//! A scatter as a numbered list of updates whose places are equal or apart.

use xlift_codegen::kernel::{Analysis, AxisKind, Index, Node, Scatter, Update};

use crate::ir::{Type, Val};
use crate::map::crew::Share;
use crate::map::lanes::Lanes;
use crate::map::point::Point;
use crate::map::space::Space;
use crate::map::writer::{Place, Writer};
use crate::map::{Job, points};

/// A table of claims may have this many slots, or this many for each unit.
const FREE_SLOTS: usize = 4 << 20;
const SLOTS_PER_UNIT: usize = 16;

/// The *units* of a scatter, in index order: its windows, or their elements if windows may overlap in part. The *key* of
/// a unit is the element at which it starts, or -1 if it is dropped.
pub struct Units<'a> {
    analysis: &'a Analysis<'a>,
    scatter: &'a Scatter,
    lanes: Lanes,
    windows: Space,
    /// The units of a window, and the items of a unit. One of these has the axes of a window.
    parts: Space,
    items: Space,
    /// The index of an element from the key of its unit.
    offset: Index,
    /// A number that divides every key.
    pub spacing: usize,
    pub count: usize,
}

impl<'a> Units<'a> {
    pub fn new(job: &Job, analysis: &'a Analysis<'a>, scatter: &'a Scatter) -> Self {
        let (nest, axes) = (analysis.nest, analysis.nest.axes.len());
        let inner = nest.axes.iter().take_while(|axis| axis.kind == AxisKind::Ordered).count();
        let windows = Space::new(nest, 0..inner, Lanes::ONE);
        let updates = windows.items() * scatter.updates.len();
        let (cut, offset) =
            if scatter.may_overlap && updates > 1 { (axes, 0.into()) } else { (inner, scatter.offset.clone()) };
        let spacing = if cut == inner && points(nest) == windows.items() * scatter.run { scatter.run } else { 1 };
        let lanes = if cut < axes && spacing > 1 {
            let most = points(nest) / job.busy_threads();
            Lanes::adjacent(job, analysis, axes - 1, most, nest.written()).dividing(analysis, Share::WHOLE)
        } else {
            Lanes::ONE
        };
        let (parts, items) = (Space::new(nest, inner..cut, lanes), Space::new(nest, cut..axes, lanes));
        Self { analysis, scatter, lanes, count: updates * parts.items(), windows, parts, items, offset, spacing }
    }

    /// One for each item of each unit.
    pub fn threads(&self) -> usize {
        self.count * self.items.items()
    }

    /// The unit and the item of one of those threads.
    pub fn divide(&self, thread: Val<'a>) -> (Val<'a>, Val<'a>) {
        (thread / self.items.items(), thread % self.items.items())
    }

    /// Whether combining ignores what is stored, so that only the last unit of each key matters.
    pub fn overwrites(&self) -> bool {
        let (combine, parts) = (&self.scatter.combine, self.scatter.targets.len());
        let needed = combine.graph.needed_by(combine.results.iter().copied());
        !needed.into_iter().any(|value| matches!(combine.graph[value], Node::Argument(number) if number < parts))
    }

    /// The number of possible keys, if a table of them is a cheap way to find the units that matter.
    pub fn claim_slots(&self, job: &Job) -> Option<usize> {
        let slots = job.kernel.buffers[self.scatter.targets[0]].elements / self.spacing;
        (self.overwrites() && job.ty == Type::I32 && slots <= FREE_SLOTS.max(SLOTS_PER_UNIT * self.count))
            .then_some(slots)
    }

    /// What `compute` gives for the update and the point of a unit: values like `zeros`.
    fn within(
        &self,
        writer: &'a Writer<'a>,
        unit: Val<'a>,
        zeros: &[Val<'a>],
        compute: impl Fn(&Update, Point<'a>) -> Vec<Val<'a>>,
    ) -> Vec<Val<'a>> {
        let (updates, parts) = (&self.scatter.updates, self.parts.items());
        let point = Point::new(writer, self.analysis, self.lanes);
        let point = point.at(&self.windows, unit / (parts * updates.len())).at(&self.parts, unit % parts);
        updates.iter().enumerate().fold(zeros.to_vec(), |found, (number, update)| {
            writer
                .builder
                .guarded((unit / parts % updates.len()).equals(number), &found, || compute(update, point.clone()))
        })
    }

    pub fn key(&self, writer: &'a Writer<'a>, unit: Val<'a>) -> Val<'a> {
        self.within(writer, unit, &[writer.count(0)], |update, mut point| {
            let start = point.compute(&[update.start])[0][0].to(writer.job.ty);
            let part = point.index(&(self.scatter.offset.clone() - self.offset.clone()), 0);
            vec![start.lt(0).select(start, start + part)]
        })[0]
    }

    /// Replaces an item at a key. `update` gets what is stored and a function that combines that with a unit.
    pub fn replace(
        &self,
        writer: &'a Writer<'a>,
        key: Val<'a>,
        item: Val<'a>,
        update: impl FnOnce(&[Val<'a>], &dyn Fn(&[Val<'a>], Val<'a>) -> Vec<Val<'a>>) -> Vec<Val<'a>>,
    ) {
        let (builder, Scatter { targets, combine, .. }) = (writer.builder, self.scatter);
        let point = Point::new(writer, self.analysis, self.lanes).at(&self.items, item);
        let places: Vec<_> = targets
            .iter()
            .map(|&target| Place { origin: key, multiple: self.spacing, ..writer.place(target) })
            .collect();
        let load = |place: &Place<'a>| -> Vec<_> {
            let lanes = 0..self.lanes.count;
            if place.array.element().is_packed() && !self.overwrites() {
                lanes.map(|lane| place.array.load_atomically(key + point.index(&self.offset, lane))).collect()
            } else {
                point.load(*place, &self.offset)
            }
        };
        // A load that an overwrite ignores is pruned.
        let loaded: Vec<_> = places.iter().map(load).collect();
        let old: Vec<_> = (0..self.lanes.count).flat_map(|lane| loaded.iter().map(move |part| part[lane])).collect();
        let zeros: Vec<_> = old.iter().map(|part| part.like(0)).collect();
        let new = update(&old, &|stored, unit| {
            self.within(writer, unit, &zeros, |update, point| {
                let lanes = stored.chunks(targets.len()).zip(point.at(&self.items, item).compute(&update.values));
                lanes.flat_map(|(stored, values)| builder.call(combine, &[stored, &values].concat())).collect()
            })
        });
        for (part, place) in places.into_iter().enumerate() {
            point.store(place, &self.offset, |lane| new[lane * targets.len() + part]);
        }
    }
}
