//! Products in which one dimension is cut into groups at run time.
//!
//! The rows of each group are copied into tiles of their own, as long as an average group, and one batched product
//! multiplies the tiles. However the groups fall, that takes at most about twice the memory and work of a plain product.

use std::sync::Arc;

use crate::ElementType::{S64, U64};
use crate::composed::check::checked_static;
use crate::composed::{Term, compose};
use crate::infer::infer_arrays;
use crate::op::{BinaryOp, Dot, IndexingDimensions, Padding, WindowDimension};
use crate::{ArrayShape, Builder, Dims, ElementType, Id, Op, Result, Shape};

/// The dimensions of a `ragged_dot`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RaggedDot {
    /// Those that it shares with a plain product.
    pub dot: Dot,
    /// The dimensions of the left side that are cut into groups.
    pub lhs_ragged: Dims,
    /// The dimensions of the right side that number the groups.
    pub rhs_group: Dims,
}

/// The product of `[lhs, rhs, group_sizes]`. What lies past the last group counts as zero.
pub fn ragged_dot(builder: &mut Builder, ragged: &RaggedDot, operands: [Id; 3]) -> Result<Id> {
    let roles = checked_static(builder, "ragged-dot", &operands, |shapes| Roles::new(ragged, shapes))?;
    let Roles { mode, place, free, sets, result } = &roles;
    let Dot { batch, contracting, element } = &ragged.dot;
    if *mode == Mode::Batch {
        return builder.add(Op::Dot(Arc::new(ragged.dot.clone())), &operands[..2]);
    }
    compose(builder, |formula| {
        let [lhs, rhs, sizes] = operands.map(|id| formula.term(id));
        if [lhs, rhs, sizes].iter().any(|operand| operand.shape().elements() == 0) {
            return formula.filled(*element, result, 0.0).id;
        }
        let (cut, other) = if *mode == Mode::Rows { (free, contracting) } else { (contracting, free) };
        // One side as `[batch, rows, more of each row, the other role]`.
        let by_rows = |side: usize| {
            let (rows, more) = cut[side].split_at(place + 1);
            grouped([lhs, rhs][side], [&batch[side], rows, more, &other[side]])
        };
        let sizes = if sizes.dims().len() == 1 { sizes.broadcast(sets, &[sets.len() - 1]) } else { sizes };
        if formula.has_failed() {
            return sizes.id;
        }
        let numbers: Dims = (0..sets.len()).collect();
        let (outer, last) = (batch[0].len(), sets.len() - 1);
        let sizes = grouped(sizes, [&numbers[..outer], &numbers[outer..last], &[last]]);
        let tiles = Tiles::new(sizes, lhs.dims()[cut[0][*place]]);
        let product = if *mode == Mode::Rows {
            let rhs = grouped(rhs, [&batch[1], &ragged.rhs_group, &contracting[1], &free[1]]);
            tiles.multiply_rows(by_rows(0), rhs, *element)
        } else {
            tiles.sum_rows(by_rows(0), by_rows(1), *element)
        };
        product.reshape(result).id
    })
}

/// What the ragged dimension is for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    /// Each group of rows has its own right side.
    Rows,
    /// Each group of terms has its own result.
    Terms,
    /// Groups of a batch change nothing.
    Batch,
}

/// What the dimensions of a `ragged_dot` that keeps the rules are for.
struct Roles {
    mode: Mode,
    /// The ragged dimension's place among those with its role.
    place: usize,
    /// The dimensions of each side that the result keeps.
    free: [Dims; 2],
    /// The sizes that `group_sizes` is broadcast to.
    sets: Dims,
    result: Dims,
}

impl Roles {
    fn new(RaggedDot { dot, lhs_ragged, rhs_group }: &RaggedDot, operands: &[&ArrayShape]) -> Result<Self, String> {
        let (lhs, rhs, sizes) = (operands[0], operands[1], operands[2]);
        infer_arrays(&Op::Dot(Arc::new(dot.clone())), [lhs.clone(), rhs.clone()])?;
        let mut free = [0, 1].map(|side| operands[side].dimensions_except(&[&dot.batch[side], &dot.contracting[side]]));
        let roles = [(Mode::Rows, &free[0]), (Mode::Terms, &dot.contracting[0]), (Mode::Batch, &dot.batch[0])];
        let (mode, peers, place) = roles
            .into_iter()
            .find_map(|(mode, peers)| Some((mode, peers, peers.iter().position(|&dim| lhs_ragged[..] == [dim])?)))
            .ok_or_else(|| format!("it needs one ragged dimension of {lhs}, not {lhs_ragged:?}"))?;

        let groups = sizes.dims.last().filter(|_| sizes.element.is_integer());
        let groups = *groups.ok_or_else(|| format!("the group sizes must be a list of integers, not {sizes}"))?;
        let batch = lhs.sizes_of(&dot.batch[0]);
        let outer = if mode == Mode::Batch { &[] } else { &batch[..] };
        let sets = [outer, &lhs.sizes_of(&peers[..place]), &[groups]].concat();
        if sizes.rank() > 1 && sizes.dims[..] != sets {
            return Err(format!("the group sizes must have sizes [{groups}] or {sets:?}, not {:?}", sizes.dims));
        }
        match (mode, &rhs_group[..]) {
            (Mode::Rows, &[group]) if free[1].contains(&group) && rhs.dims[group] == groups => {
                free[1].retain(|dim| *dim != group);
            }
            (Mode::Rows, _) => return Err(format!("{rhs} needs one group dimension of size {groups}: {rhs_group:?}")),
            (_, []) => {}
            _ => return Err("a ragged batch or contracting dimension allows no group dimension".into()),
        }
        let leading = if mode == Mode::Terms { &[groups][..] } else { &[] };
        let result = [leading, &batch, &lhs.sizes_of(&free[0]), &rhs.sizes_of(&free[1])].concat().into();
        Ok(Self { mode, place, free, sets: sets.into(), result })
    }
}

/// `array` with each list of dimensions merged into one.
fn grouped<'f, const N: usize>(array: Term<'f>, lists: [&[usize]; N]) -> Term<'f> {
    let shape = array.shape();
    array.transpose(&lists.concat()).reshape(&lists.map(|list| shape.sizes_of(list).iter().product()))
}

/// Where the rows of the groups go.
struct Tiles<'f> {
    /// The sizes `[batch, tiles, rows of a tile]`.
    dims: [usize; 3],
    groups: usize,
    /// For each row, its place among the rows of all tiles, or -1 if it is in no group.
    slots: Term<'f>,
    /// For each tile, its group, or `groups` if it is spare.
    owners: Term<'f>,
}

impl<'f> Tiles<'f> {
    /// `sizes` is `[batch, sets, groups]`. Each set has `length` rows, and the sets of one batch share their tiles.
    fn new(sizes: Term<'f>, length: usize) -> Self {
        let (formula, [batch, sets, groups]) = (sizes.formula, sizes.sizes());
        let rows = sets * length;
        let tile = rows.div_ceil(groups);
        let count = (rows + groups * (tile - 1)) / tile;

        let at_most_length = |size: Term<'f>| size.binary(BinaryOp::Minimum, length as f64);
        let sizes = if sizes.element().is_signed() { sizes.binary(BinaryOp::Maximum, 0.0) } else { sizes };
        let sizes = at_most_length(sizes.convert(U64)).convert(S64);
        let ends = running_sum(sizes, 2);
        let (starts, ends) = (at_most_length(ends - sizes), at_most_length(ends));
        let sizes = ends - starts;

        let needed = (sizes.reduce(BinaryOp::Add, 0.0, &[1]) + (tile - 1) as f64) / tile as f64;
        let tile_ends = running_sum(needed, 1);
        let each_tile = [batch, count, groups];
        let is_past = formula.iota(S64, &each_tile, 1).ge(tile_ends.broadcast(&each_tile, &[0, 2]));
        let owners = is_past.convert(S64).reduce(BinaryOp::Add, 0.0, &[2]);

        let first_slots = ((tile_ends - needed) * tile as f64).broadcast(&[batch, sets, groups], &[0, 2]);
        let shifts = first_slots + running_sum(sizes, 1) - sizes - starts;
        let each_row = [batch, sets, length, groups];
        let [starts, ends, shifts] = [starts, ends, shifts].map(|term| term.broadcast(&each_row, &[0, 1, 3]));
        let row = formula.iota(S64, &each_row, 2);
        let slots = (row.ge(starts) & row.lt(ends)).select(row + shifts, -1.0).reduce(BinaryOp::Maximum, -1.0, &[3]);
        Self { dims: [batch, count, tile], groups, slots: slots.reshape(&[batch, rows]), owners }
    }

    /// `[batch, rows, more, depth]` times the `[batch, groups, depth, columns]` of each row's group.
    fn multiply_rows(&self, lhs: Term<'f>, rhs: Term<'f>, element: ElementType) -> Term<'f> {
        let [batch, count, tile] = self.dims;
        let products = self.fill(lhs).dot(take(rhs, self.owners), &[0, 1], [3, 2], element);
        let ([more, _], [columns]) = (lhs.sizes(), rhs.sizes());
        let rows = take(products.reshape(&[batch, count * tile, more, columns]), self.slots);
        self.slots.ge(0.0).broadcast(&rows.dims(), &[0, 1]).select(rows, 0.0)
    }

    /// The products of two `[batch, rows, more, free]`, summed over each group, as `[groups, batch, free, free]`.
    fn sum_rows(&self, lhs: Term<'f>, rhs: Term<'f>, element: ElementType) -> Term<'f> {
        let products = self.fill(lhs).dot(self.fill(rhs), &[0, 1], [2, 2], element.working());
        let sums = put(self.dims[0], self.groups, self.owners, products, |old, new| old + new);
        sums.convert(element).transpose(&[1, 0, 2, 3])
    }

    /// The `[batch, tiles, rows and more, last]` that hold `[batch, rows, more, last]`.
    fn fill(&self, rows: Term<'f>) -> Term<'f> {
        let ([batch, count, tile], [more, last]) = (self.dims, rows.sizes());
        put(batch, count * tile, self.slots, rows, |_, new| new).reshape(&[batch, count, tile * more, last])
    }
}

fn running_sum(terms: Term<'_>, dimension: usize) -> Term<'_> {
    let along = |(dim, size): (usize, usize)| {
        let size = if dim == dimension { size } else { 1 };
        WindowDimension {
            padding: Padding { low: size as i64 - 1, ..Padding::default() },
            ..WindowDimension::of_size(size)
        }
    };
    let window = terms.dims().into_iter().enumerate().map(along).collect();
    let combiner = terms.formula.function("add", vec![Shape::array(S64, &[]); 2], |_, x| x[0] + x[1]);
    terms.apply(Op::ReduceWindow { window, combiner }, &[terms.formula.filled(S64, &[], 0.0)])
}

/// Picks matrices of `[batch, index, rows, columns]` by a `[batch, count]` of indices.
fn by_matrix() -> Arc<IndexingDimensions> {
    let (window, index, batch) = (&[2, 3][..], &[1][..], &[0][..]);
    Arc::new(IndexingDimensions::from_lists([window, index, index, batch, batch].map(Dims::from_slice), 2))
}

fn take<'f>(matrices: Term<'f>, indices: Term<'f>) -> Term<'f> {
    let slice_sizes = [[1, 1], matrices.sizes()].concat().into();
    matrices.apply(Op::Gather { dimensions: by_matrix(), slice_sizes }, &[indices])
}

/// `count` matrices of zeros for each of a batch, combined with those of `matrices` whose indices are in range.
fn put<'f>(
    batch: usize,
    count: usize,
    indices: Term<'f>,
    matrices: Term<'f>,
    combine: impl for<'g> FnOnce(Term<'g>, Term<'g>) -> Term<'g>,
) -> Term<'f> {
    let (formula, element) = (matrices.formula, matrices.element());
    let combiner = formula.function("combine", vec![Shape::array(element, &[]); 2], |_, x| combine(x[0], x[1]));
    let zeros = formula.filled(element, &[[batch, count], matrices.sizes()].concat(), 0.0);
    zeros.apply(Op::Scatter { dimensions: by_matrix(), combiner }, &[indices, matrices])
}
