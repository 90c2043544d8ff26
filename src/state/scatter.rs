//! Sparse updates. Each checks all its indices and divisors, and is then one HLO `scatter`, in place.

use std::sync::Arc;

use super::VariableRef;
use super::reference::Access;
use super::status::Check;
use crate::op::IndexingDimensions;
use crate::tensor::Checked;
use crate::{Dims, ElementType, Op, Operand, Tensor};

/// The most coordinates in an index of a `scatter_nd_*`, as in TensorFlow.
const MAX_DEPTH: usize = 7;

#[derive(Clone, Copy, PartialEq)]
enum Update {
    Replace,
    Add,
    Subtract,
    Multiply,
    Divide,
    Minimum,
    Maximum,
}

macro_rules! row_scatters {
    ($($(#[$doc:meta])* $method:ident $update:ident,)*) => {
        $($(#[$doc])*
        #[track_caller]
        pub fn $method(self, indices: Tensor<'g>, updates: impl Operand<'g>) {
            let updates = self.access(stringify!($method), &[], |access| Ok(updates.beside(access.old))).unwrap_or(indices);
            self.access(stringify!($method), &[indices, updates], |access| access.rows(Update::$update, indices, updates));
        })*
    };
}

macro_rules! slice_scatters {
    ($($(#[$doc:meta])* $method:ident $update:ident,)*) => {
        $($(#[$doc])*
        #[track_caller]
        pub fn $method(self, indices: Tensor<'g>, updates: Tensor<'g>) {
            self.access(stringify!($method), &[indices, updates], |access| access.slices(Update::$update, indices, updates));
        })*
    };
}

/// In the row scatters, `indices` are `s32` or `s64` of any rank, and name rows along the first axis. `updates` has a
/// row for each index, or is one number for all. In the `nd` ones, the last axis of `indices` holds leading coordinates.
///
/// Duplicates are applied one by one, in order. An index out of range fails the op before it writes anything.
impl<'g> VariableRef<'g> {
    row_scatters! {
        /// Replaces rows. Of duplicates, the last wins.
        scatter_update Replace,
        /// Adds to rows.
        scatter_add Add,
        /// Subtracts from rows.
        scatter_sub Subtract,
        /// Multiplies rows.
        scatter_mul Multiply,
        /// Divides rows. An integer divisor of zero fails the op, and the minimum divided by -1 wraps.
        scatter_div Divide,
        /// Lowers rows to the updates. A NaN that is stored stays, and one in an update is ignored.
        scatter_min Minimum,
        /// Raises rows to the updates. A NaN that is stored stays, and one in an update is ignored.
        scatter_max Maximum,
    }

    slice_scatters! {
        /// Replaces elements or slices. Of duplicates, the last wins.
        scatter_nd_update Replace,
        /// Adds to elements or slices.
        scatter_nd_add Add,
        /// Subtracts from elements or slices.
        scatter_nd_sub Subtract,
    }
}

impl<'g> Access<'g> {
    fn rows(&self, update: Update, indices: Tensor<'g>, updates: Tensor<'g>) -> Checked<()> {
        if self.old.rank() == 0 {
            return Err(format!("{}, which has no rows", self.subject()));
        }
        self.scatter(update, indices, &indices.dims(), 1, updates, updates.rank() == 0)
    }

    fn slices(&self, update: Update, indices: Tensor<'g>, updates: Tensor<'g>) -> Checked<()> {
        let (dims, most) = (indices.dims(), self.old.rank().min(MAX_DEPTH));
        match dims.split_last() {
            None | Some((_, [])) => Err("the indices need at least 2 axes, with coordinates along the last".to_owned()),
            Some((depth, _)) if !(1..=most).contains(depth) => {
                Err(format!("{}, so an index has from 1 to {most} coordinates, not {depth}", self.subject()))
            }
            _ if self.old.shape().elements() == 0 && indices.shape().elements() > 0 => {
                Err(format!("{}, which has no elements to update", self.subject()))
            }
            Some((&depth, batch)) => self.scatter(update, indices, batch, depth, updates, false),
        }
    }

    fn scatter(
        &self,
        update: Update,
        indices: Tensor<'g>,
        batch: &[usize],
        depth: usize,
        updates: Tensor<'g>,
        is_repeated: bool,
    ) -> Checked<()> {
        let (graph, element, dims) = (self.graph, self.old.element(), self.old.dims());
        let (bounds, window) = dims.split_at(depth);
        let wanted = [batch, window].concat();
        if !matches!(indices.element(), ElementType::S32 | ElementType::S64) {
            return Err("the indices must be s32 or s64".to_owned());
        }
        if updates.element() != element || !(is_repeated || *updates.dims() == *wanted) {
            return Err(format!(
                "{}, so the updates must be {}",
                self.subject(),
                crate::ArrayShape::new(element, &wanted)
            ));
        }
        self.initialized();

        let fits = bounds.iter().all(|&bound| i32::try_from(bound).is_ok());
        let vectors =
            indices.reshape(&[batch, &[depth]].concat()).cast(if fits { indices.element() } else { ElementType::S64 });
        let limits = graph.array(&[depth], &bounds.iter().map(|&bound| bound as i64).collect::<Vec<_>>());
        let site = self.site(Check::Indices { dims: indices.dims(), bounds: bounds.into() });
        graph.fail_at_first(vectors.lt(0) | vectors.ge(limits.cast(vectors.element())), vectors, site);
        if update == Update::Divide && element.is_integer() && !wanted.contains(&0) {
            graph.fail_at_first(updates.eq(0), updates, self.site(Check::Divisors(updates.dims())));
        }

        let combiner = graph.scalar_function("update", [element; 2], |[old, new]| {
            [match update {
                Update::Replace => new,
                Update::Add => old + new,
                Update::Subtract => old - new,
                Update::Multiply => old * new,
                Update::Divide => old / new,
                Update::Minimum => new.lt(old).select(new, old),
                Update::Maximum => new.gt(old).select(new, old),
            }]
        });
        let leading: Dims = (0..depth).collect();
        let dimensions = Arc::new(IndexingDimensions {
            window: (batch.len()..wanted.len()).collect(),
            collapsed: leading.clone(),
            indexed: leading,
            index_vector: batch.len(),
            in_order: true,
            ..IndexingDimensions::default()
        });
        // A scatter drops what is out of range, so after a failure it writes nothing.
        let vectors = graph.is_sound().map_or(vectors, |is_sound| is_sound.select(vectors, -1));
        if let Some(combiner) = combiner.filter(|_| !dims.contains(&0)) {
            self.store(self.old.apply(Op::Scatter { dimensions, combiner }, &[vectors, updates.broadcast_to(&wanted)]));
        }
        Ok(())
    }
}
