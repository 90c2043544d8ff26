//! Scatters whose threads each own a range of the target.
//!
//! A thread takes the indices a block at a time. It first lists those that are its own, in vectors and with no branch,
//! and then applies them in order.

use std::slice;

use xlift_codegen::kernel::{
    Analysis, AxisKind, Binary, Index, Node, Relation, Scatter, Type, Update, Value, counter_type,
};

use super::arithmetic::{Registers, resized, splat};
use super::memory::Positions;
use super::nest::{NestWriter, Share};
use super::points::Point;
use super::prefetch::AHEAD;
use super::strategy::Strategy;
use crate::loops::{Address, Builder, Cell, Class, Expr, IndexOp, Operand, Reg, Stmt, Sum};

/// The most entries in a list, which then stays in the first-level cache.
const ENTRIES: usize = 1024;
/// The bytes from one column of a list to the next. A whole vector can be stored at the last entry.
const COLUMN_BYTES: usize = ENTRIES * 8 + 192;
/// Updates that are gathered by at most this many ops are computed only by their owner, a lane at a time.
const GATHERING_OPS: usize = 12;

/// The scratch memory that the lists of a scatter need.
pub fn list_bytes(analysis: &Analysis, scatter: &Scatter) -> usize {
    (1 + analysis.nest.axes.len().max(scatter.targets.len())) * COLUMN_BYTES
}

/// The range of the target that a thread owns, and the memory for its list.
#[derive(Clone, Copy)]
pub struct Owner {
    pub first: Reg,
    pub count: Reg,
    pub list: Address,
}

impl Owner {
    /// Where a column holds an entry of this type.
    fn entry(&self, builder: &mut Builder, column: usize, entry: Reg, ty: Type) -> (Address, Cell) {
        let start = Address { offset: self.list.offset + (column * COLUMN_BYTES) as i32, ..self.list };
        let cell = Cell { bytes: ty.bits() as u8 / 8, signed: false };
        (builder.address(start, &Sum::of(entry, 1, 0), cell.bytes.into()), cell)
    }

    fn load(&self, builder: &mut Builder, column: usize, entry: Reg, ty: Type) -> Reg {
        let (address, cell) = self.entry(builder, column, entry, ty);
        builder.pure(Class::Scalar(ty), Expr::Load(address, cell, 1))
    }

    fn load_index(&self, builder: &mut Builder, column: usize, entry: Reg, ty: Type) -> Reg {
        let value = self.load(builder, column, entry, ty);
        builder.pure(Class::Index, Expr::ToIndex(value))
    }

    /// Adds the lanes of `columns` whose start, the first column, is in range.
    fn append(&self, builder: &mut Builder, length: Reg, columns: &[Reg], lanes: usize) {
        let ty = builder.ty(columns[0]);
        let [first, count] = [self.first, self.count].map(|index| {
            let scalar = builder.pure(Class::Scalar(ty), Expr::FromIndex(index));
            splat(builder, scalar)
        });
        let distance = builder.pure(Class::Vector(ty), Expr::Binary(Binary::Sub, columns[0], first));
        let mut is_ours = builder.pure(Class::Vector(ty), Expr::Compare(Relation::Below, distance, count));
        if lanes < builder.lane_count(ty) {
            let used = builder.pure(Class::Vector(ty), Expr::Lanes(smallvec::smallvec![ty.all_ones(); lanes]));
            is_ours = builder.pure(Class::Vector(ty), Expr::Binary(Binary::And, is_ours, used));
        }
        for (column, &values) in columns.iter().enumerate() {
            let ty = builder.ty(values);
            let mask = resized(builder, is_ours, ty);
            let kept = builder.pure(Class::Vector(ty), Expr::Compress(mask, values));
            let (address, cell) = self.entry(builder, column, length, ty);
            builder.push(Stmt::Store(address, cell, lanes.next_power_of_two(), kept));
        }
        let added = builder.pure(Class::Index, Expr::Count(is_ours));
        let longer = builder.index(IndexOp::Add, length, Operand::Reg(added));
        builder.assign(&[length], &[longer]);
    }
}

/// The loops that fill one list.
#[derive(Clone, Copy)]
struct Block {
    /// The outermost, of which it takes only some iterations, and the end of the ordered axes.
    axis: usize,
    end: usize,
    share: Share,
}

impl NestWriter<'_> {
    /// Applies the windows that start in the owner's range.
    pub fn scatter_owned(&mut self, scatter: &Scatter, owner: Owner) {
        let nest = self.analysis.nest;
        let end = nest.axes.iter().take_while(|axis| axis.kind == AxisKind::Ordered).count();
        let lists_values = end == nest.axes.len() && !self.only_gathers(scatter);
        let listing = Strategy::along(self.analysis, end - 1, self.builder.vector_bytes);
        let scalar = Strategy::scalar(nest);
        let applying = if end == nest.axes.len() { &scalar } else { self.strategy };

        let (mut axis, mut room) = (end - 1, ENTRIES / if lists_values { scatter.updates.len() } else { 1 });
        while axis > 0 && nest.axes[axis].extent <= room {
            room /= nest.axes[axis].extent;
            axis -= 1;
        }
        let (length, extent) = (room - room % listing.step(axis), nest.axes[axis].extent);
        self.with(&scalar, Share::Whole).walk(0..axis, &[Point::origin()], &mut |this, points| {
            let start = this.builder.open_for();
            let block = Block { axis, end, share: Share::Iterations { axis, start, length } };
            if lists_values {
                this.by_values(scatter, owner, &listing, block, &points[0]);
            } else {
                for update in &scatter.updates {
                    this.with(applying, Share::Whole).by_places(scatter, update, owner, &listing, block, &points[0]);
                }
            }
            this.builder.close_for(start, Operand::Constant(0), Operand::Constant(extent as i64), length);
        });
    }

    /// Whether the updates gain nothing from vectors.
    fn only_gathers(&self, scatter: &Scatter) -> bool {
        let ([update], graph) = (&scatter.updates[..], &self.analysis.nest.graph) else { return false };
        let mut needed = graph.needed_by(update.values.iter().copied());
        needed.retain(|&value| graph.known(value).is_none());
        let gathers = |&value: &Value| matches!(&graph[value], Node::Load(_, index) if !index.values().is_empty());
        needed.len() <= GATHERING_OPS && needed.iter().any(gathers)
    }

    /// Fills the list with the `rows` of each point of a block, and returns its length.
    fn fill(
        &mut self,
        owner: Owner,
        block: Block,
        outer: &Point,
        needed: &[Value],
        mut rows: impl FnMut(&mut NestWriter, &Point, &Registers) -> Vec<Vec<Reg>>,
    ) -> Reg {
        let zero = self.builder.sum(Sum::default());
        let length = self.builder.variable(zero);
        self.walk(block.axis..block.end, slice::from_ref(outer), &mut |this, points| {
            for (point, registers) in points.iter().zip(this.compute(needed, points)) {
                for columns in rows(this, point, &registers) {
                    owner.append(this.builder, length, &columns, point.lanes);
                }
            }
        });
        self.builder.pinned(Class::Index, Expr::Copy(length))
    }

    /// Lists single elements with their values.
    fn by_values(&mut self, scatter: &Scatter, owner: Owner, listing: &Strategy, block: Block, outer: &Point) {
        let (analysis, first) = (self.analysis, &scatter.updates[0]);
        let graph = &analysis.nest.graph;
        let is_fixed = |part: usize| {
            let value = first.values[part];
            graph.known(value).is_some() && scatter.updates.iter().all(|update| update.values[part] == value)
        };
        let listed: Vec<_> = (0..first.values.len()).filter(|&part| !is_fixed(part)).collect();
        let length = self.with(listing, block.share).fill(owner, block, outer, &analysis.values, |this, _, known| {
            let mut row = |update: &Update| {
                let values = [update.start].into_iter().chain(listed.iter().map(|&part| update.values[part]));
                let mut column = |value| {
                    let vector = known.shaped(this.builder, graph, value, true);
                    resized(this.builder, vector, register(graph.ty(value)))
                };
                values.map(&mut column).collect()
            };
            scatter.updates.iter().map(&mut row).collect()
        });

        let entry = self.builder.open_for();
        let (start, constants) = (graph.ty(first.start), Registers::new(graph, 1));
        let mut value = |(part, &value): (usize, &Value)| match listed.binary_search(&part) {
            Ok(column) => owner.load(self.builder, 1 + column, entry, register(graph.ty(value))),
            Err(_) => constants.get(self.builder, graph, value),
        };
        let values: Vec<_> = first.values.iter().enumerate().map(&mut value).collect();
        let start = owner.load_index(self.builder, 0, entry, start);
        self.combine(scatter, start, &Positions::Single(Sum::default()), &values, 1);
        self.builder.close_for(entry, Operand::Constant(0), Operand::Reg(length), 1);
    }

    /// Lists the places on the ordered axes at which to compute an update.
    fn by_places(
        &mut self,
        scatter: &Scatter,
        update: &Update,
        owner: Owner,
        listing: &Strategy,
        block: Block,
        outer: &Point,
    ) {
        let nest = self.analysis.nest;
        let counters: Vec<Index> = (block.axis..block.end).map(|axis| nest.counter(axis)).collect();
        let needed = nest.graph.needed_by([update.start]);
        let length = self.with(listing, block.share).fill(owner, block, outer, &needed, |this, point, known| {
            let start = known.shaped(this.builder, &nest.graph, update.start, true);
            let mut place = |counter| {
                let counter = this.counter(counter, counter_type(counter), point, known);
                splat(this.builder, counter)
            };
            vec![[start].into_iter().chain(counters.iter().map(&mut place)).collect()]
        });

        let read = |builder: &mut Builder, entry: Reg| {
            let mut point = outer.clone();
            for (column, counter) in (1..).zip(&counters) {
                point.places.push((Some(owner.load_index(builder, column, entry, counter_type(counter))), 0));
            }
            (owner.load_index(builder, 0, entry, nest.graph.ty(update.start)), point)
        };
        let entry = self.builder.open_for();
        let values = nest.graph.needed_by(update.values.iter().copied());
        if block.end < nest.axes.len() {
            let (later, last) = (Sum::of(entry, 1, AHEAD), Sum::of(length, 1, -1));
            let (later, last) = (self.builder.sum(later), self.builder.sum(last));
            let later = self.builder.index(IndexOp::Min, later, Operand::Reg(last));
            let (start, point) = read(self.builder, later);
            self.prefetch_gathered(&values, &point);
            scatter.targets.iter().for_each(|&target| self.prefetch_row(target, Sum::of(start, 1, 0), &scatter.offset));
        }
        let (start, point) = read(self.builder, entry);
        self.scatter_window(scatter, update, start, &point);
        self.builder.close_for(entry, Operand::Constant(0), Operand::Reg(length), 1);
    }
}

/// The type in which a list holds a value.
fn register(ty: Type) -> Type {
    if ty == Type::Bool { Type::I32 } else { ty }
}
