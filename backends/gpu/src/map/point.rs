//! Computing a nest's values at the lanes of one thread.

use xlift_codegen::kernel::{Analysis, Atom, Axes, Index, Node, Value};
use xlift_hlo::gcd;

use super::family::Family;
use super::lanes::Lanes;
use super::space::Space;
use super::writer::{Place, Writer};
use crate::ir::{Type, Val};

/// Where a thread is in a nest, and what it has computed there. A block of code works on a clone.
#[derive(Clone)]
pub struct Point<'b> {
    pub writer: &'b Writer<'b>,
    pub analysis: &'b Analysis<'b>,
    pub lanes: Lanes,
    /// The family that the nest stands for, and the number of one of its members.
    pub member: Option<(&'b Family, Val<'b>)>,
    /// By axis, at the first lane.
    pub counters: Vec<Val<'b>>,
    /// By lane, then by value.
    values: Vec<Vec<Val<'b>>>,
    is_known: Vec<bool>,
}

impl<'b> Point<'b> {
    /// The start of a nest.
    pub fn new(writer: &'b Writer<'b>, analysis: &'b Analysis<'b>, lanes: Lanes) -> Self {
        let (zero, size) = (writer.count(0), analysis.nest.graph.values().len());
        let (counters, values) = (vec![zero; analysis.nest.axes.len()], vec![vec![zero; size]; lanes.count]);
        Self { writer, analysis, lanes, member: None, counters, values, is_known: vec![false; size] }
    }

    /// The point at an item of a space, on whose axes nothing computed so far depends.
    pub fn at(&self, space: &Space, item: Val<'b>) -> Self {
        let mut point = self.clone();
        space.counters(item).for_each(|(axis, counter)| point.counters[axis] = counter);
        point
    }

    /// Computes all the values that these axes do not change.
    pub fn compute_outside(&mut self, axes: Axes) {
        let analysis = self.analysis;
        analysis.values.iter().filter(|&&value| analysis.axes(value) & axes == 0).for_each(|&value| self.add(value));
    }

    /// Computes some values, and returns them by lane.
    pub fn compute(&mut self, wanted: &[Value]) -> Vec<Vec<Val<'b>>> {
        self.analysis.nest.graph.needed_by(wanted.iter().copied()).into_iter().for_each(|value| self.add(value));
        self.values.iter().map(|lane| wanted.iter().map(|value| lane[value.index()]).collect()).collect()
    }

    /// Says what a value is, by lane.
    pub fn define(&mut self, value: Value, lanes: impl IntoIterator<Item = Val<'b>>) {
        self.values.iter_mut().zip(lanes).for_each(|(values, lane)| values[value.index()] = lane);
        self.is_known[value.index()] = true;
    }

    fn add(&mut self, value: Value) {
        if self.is_known[value.index()] {
            return;
        }
        let graph = &self.analysis.nest.graph;
        let lanes = 0..self.distinct(self.analysis.axes(value));
        let results: Vec<_> = match &graph[value] {
            Node::Load(buffer, index) => self.load(self.place(*buffer, index), index),
            Node::Index(index) => lanes.map(|lane| self.index(index, lane).to(graph.ty(value))).collect(),
            Node::NotNegative(index) => lanes.map(|lane| self.index(index, lane).ge(0)).collect(),
            _ => {
                let compute = |lane: &mut Vec<Val<'b>>| {
                    self.writer.builder.compute(graph, value, lane);
                    lane[value.index()]
                };
                self.values[lanes].iter_mut().map(compute).collect()
            }
        };
        self.define(value, results.into_iter().cycle());
    }

    /// How many lanes differ in what depends on these axes.
    fn distinct(&self, axes: Axes) -> usize {
        if axes >> self.lanes.axis & 1 == 1 { self.lanes.count } else { 1 }
    }

    /// An index at one lane. The data in it must be computed.
    pub fn index(&self, index: &Index, lane: usize) -> Val<'b> {
        let term = |(atom, factor): &(Atom, i64)| self.atom(atom, lane) * *factor;
        index.terms().iter().map(term).fold(self.writer.count(0) + index.offset(), |sum, term| sum + term)
    }

    fn atom(&self, atom: &Atom, lane: usize) -> Val<'b> {
        match atom {
            Atom::Axis(axis, _) if *axis == self.lanes.axis => self.counters[*axis] + lane * self.lanes.step,
            Atom::Axis(axis, _) => self.counters[*axis],
            Atom::Data(value, _) => self.values[lane][value.index()].to(self.writer.job.ty),
            Atom::Quotient(inner, divisor) => self.index(inner, lane) / *divisor,
            Atom::Remainder(inner, divisor) => self.index(inner, lane) % *divisor,
            Atom::Clamp(inner, bound) => self.index(inner, lane).max(0).min(*bound),
        }
    }

    /// Where one of the nest's accesses goes.
    pub fn place(&self, buffer: usize, index: &Index) -> Place<'b> {
        let place = self.writer.place(buffer);
        let Some((family, member)) = self.member else { return place };
        let [buffers, elements] = family.step(buffer, index);
        Place {
            array: place.array.picked(member.to(Type::I32) * buffers + buffer),
            origin: place.origin + member * elements,
            multiple: gcd(place.multiple, elements.unsigned_abs() as usize),
        }
    }

    /// The lanes of each vector of this width, in the order of memory, with the element at which it starts.
    fn vectors(&self, place: Place<'b>, index: &Index, width: usize) -> impl Iterator<Item = (Vec<usize>, Val<'b>)> {
        (0..self.distinct(self.analysis.index_axes(index))).step_by(width).map(move |first| {
            let mut lanes: Vec<_> = (first..first + width).collect();
            if index.stride(self.lanes.axis) < 0 {
                lanes.reverse();
            }
            let start = place.origin + self.index(index, lanes[0]);
            (lanes, start)
        })
    }

    /// The element at an index, for each lane in which it differs.
    pub fn load(&self, place: Place<'b>, index: &Index) -> Vec<Val<'b>> {
        let width = self.lanes.vector(self.analysis, index, place.multiple);
        let load = |(lanes, start): (Vec<usize>, _)| {
            let vector = place.array.load_vector(start, width);
            lanes.into_iter().map(move |lane| vector[lane % width])
        };
        self.vectors(place, index, width).flat_map(load).collect()
    }

    /// Writes the value of each lane.
    pub fn store(&self, place: Place<'b>, index: &Index, value: impl Fn(usize) -> Val<'b>) {
        let (width, element) = (self.lanes.vector(self.analysis, index, place.multiple), place.array.element());
        // A word of packed elements is written whole or by atomics, never by both.
        let width = if element.is_packed() && width * element.bits() < 32 { 1 } else { width };
        for (lanes, start) in self.vectors(place, index, width) {
            place.array.store_vector(start, &lanes.into_iter().map(&value).collect::<Vec<_>>());
        }
    }
}
