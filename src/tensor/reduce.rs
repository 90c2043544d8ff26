//! Reductions, scans and sorting.

use std::ops::RangeFull;

use xlift_hlo::passes::right_identity;

use super::{Checked, Tensor};
use crate::op::{BinaryOp, Comparison, Direction, Padding, WindowDimension};
use crate::{Dims, ElementType, Literal, Op};

/// The axes of a reduction: one, an array of them, or `..` for all.
pub trait Axes {
    /// Their numbers in an array of this rank. Negative ones count from the end.
    fn numbers(self, rank: usize) -> Vec<isize>;
}

impl Axes for isize {
    fn numbers(self, _: usize) -> Vec<isize> {
        vec![self]
    }
}

impl<const N: usize> Axes for [isize; N] {
    fn numbers(self, _: usize) -> Vec<isize> {
        self.to_vec()
    }
}

impl Axes for &[isize] {
    fn numbers(self, _: usize) -> Vec<isize> {
        self.to_vec()
    }
}

impl Axes for RangeFull {
    fn numbers(self, rank: usize) -> Vec<isize> {
        (0..rank as isize).collect()
    }
}

macro_rules! reductions {
    ($($(#[$doc:meta])* $method:ident $op:ident,)*) => {
        $($(#[$doc])*
        #[track_caller]
        pub fn $method(self, axes: impl Axes) -> Self {
            self.build(stringify!($method), &[], || {
                let dimensions = self.axes(axes)?;
                Ok(self.fold(BinaryOp::$op, |combiner| Op::Reduce { dimensions, combiner }))
            })
        })*
    };
}

impl<'g> Tensor<'g> {
    reductions! {
        /// The sum over some axes, which the result lacks.
        sum Add,
        /// The product over some axes.
        product Multiply,
        /// The greatest element over some axes, or NaN if there is one.
        max Maximum,
        /// The least element over some axes, or NaN if there is one.
        min Minimum,
        /// Whether any pred is true, over some axes.
        any Or,
        /// Whether every pred is true, over some axes.
        all And,
    }

    /// The mean of floats over some axes. Narrow floats are summed as `f32`.
    #[track_caller]
    pub fn mean(self, axes: impl Axes) -> Self {
        self.build("mean", &[], || {
            let (axes, element) = (axes.numbers(self.rank()), self.element());
            let (dimensions, sum) = (self.axes(&axes[..])?, self.widened()?.sum(&axes[..]));
            if dimensions.iter().any(|&dim| self.shape().is_bounded(dim)) {
                let count = axes.iter().map(|&axis| self.size(axis).cast(sum.element())).reduce(|all, size| all * size);
                return Ok(count.map_or(sum, |count| sum / count).cast(element));
            }
            Ok((sum / self.shape().sizes_of(&dimensions).iter().product::<usize>()).cast(element))
        })
    }

    /// The `s32` position along an axis of the first NaN, or else of the first greatest element.
    #[track_caller]
    pub fn argmax(self, axis: isize) -> Self {
        self.build("argmax", &[], || self.first_equal(axis, self.max(axis)))
    }

    /// The `s32` position along an axis of the first NaN, or else of the first least element.
    #[track_caller]
    pub fn argmin(self, axis: isize) -> Self {
        self.build("argmin", &[], || self.first_equal(axis, self.min(axis)))
    }

    fn first_equal(self, axis: isize, wanted: Self) -> Checked<Self> {
        if self.dim(axis) == 0 {
            return Err(format!("axis {axis} is empty"));
        }
        let is_found = self.eq(wanted.expand(axis)) | self.ne(self);
        Ok(is_found.select(self.positions(axis)?, i32::MAX).min(axis))
    }

    /// The running sum along an axis.
    #[track_caller]
    pub fn cumsum(self, axis: isize) -> Self {
        self.build("cumsum", &[], || {
            let mut window = vec![WindowDimension::of_size(1); self.rank()];
            let size = self.dim(axis).max(1);
            let padding = Padding { low: size as i64 - 1, ..Padding::default() };
            window[self.axis(axis)?] = WindowDimension { padding, ..WindowDimension::of_size(size) };
            Ok(self.fold(BinaryOp::Add, |combiner| Op::ReduceWindow { window, combiner }))
        })
    }

    /// `exp(x)`, scaled to sum to 1 along an axis.
    #[track_caller]
    pub fn softmax(self, axis: isize) -> Self {
        self.build("softmax", &[], || {
            let powers = self.below_max(axis)?.exp();
            Ok((powers / powers.sum(axis).expand(axis)).cast(self.element()))
        })
    }

    /// The logarithm of [`softmax`](Self::softmax), with no underflow.
    #[track_caller]
    pub fn log_softmax(self, axis: isize) -> Self {
        self.build("log_softmax", &[], || {
            let shifted = self.below_max(axis)?;
            Ok((shifted - shifted.exp().sum(axis).log().expand(axis)).cast(self.element()))
        })
    }

    fn below_max(self, axis: isize) -> Checked<Self> {
        self.widened().map(|wide| wide - wide.max(axis).expand(axis))
    }

    /// Ascending along an axis, with -0 before +0 and NaN last.
    #[track_caller]
    pub fn sort(self, axis: isize) -> Self {
        self.build("sort", &[], || Ok(self.sorted(axis)?[0]))
    }

    /// The `s32` positions that [`sort`](Self::sort) takes its elements from. Equal elements keep their order.
    #[track_caller]
    pub fn argsort(self, axis: isize) -> Self {
        self.build("argsort", &[], || Ok(self.sorted(axis)?[1]))
    }

    fn sorted(self, axis: isize) -> Checked<[Self; 2]> {
        let (element, positions) = (self.element(), self.positions(axis)?);
        let before = Op::Compare(Comparison { direction: Direction::Lt, total_order: element.is_float() });
        // In total order, a NaN with its sign set would come first.
        let key = |x: Self| if element.is_float() { x.ne(x).select(x.abs(), x) } else { x };
        let types = [element, element, ElementType::S32, ElementType::S32];
        let comparator = self.graph.scalar_function("is_before", types, |[a, b, ..]| [key(a).apply(before, &[key(b)])]);
        let sort = Op::Sort { dimension: self.axis(axis)?, comparator: comparator.ok_or("it cannot order them")? };
        Ok(self.graph.op(sort, &[self, positions]).try_into().unwrap_or([self; 2]))
    }

    /// The `k` greatest elements along the last axis, descending, and their `s32` positions.
    #[track_caller]
    pub fn top_k(self, k: usize) -> [Self; 2] {
        self.graph.op(Op::TopK(k), &[self]).try_into().unwrap_or([self; 2])
    }

    /// A reduction by `op` from its identity.
    pub(super) fn fold(self, op: BinaryOp, make: impl FnOnce(std::sync::Arc<crate::Computation>) -> Op) -> Self {
        let element = self.element();
        let start = match op {
            BinaryOp::Add => self.graph.zeros(element, &[]),
            BinaryOp::Multiply => self.graph.scalar(true).cast(element),
            _ if element.is_complex() => {
                return self.build(op.name(), &[], || Err("complex numbers have no order".into()));
            }
            _ => self.graph.constant(Literal::scalar_from_bits(element, right_identity(op, element).unwrap_or(0))),
        };
        let combiner = self.graph.scalar_function(op.name(), [element; 2], |[a, b]| [a.apply(Op::Binary(op), &[b])]);
        combiner.map_or(self, |combiner| self.apply(make(combiner), &[start]))
    }

    /// Floats in at least 32 bits.
    pub(super) fn widened(self) -> Checked<Self> {
        match self.element() {
            element if !element.real().is_float() => Err(format!("it takes floats, not {element}")),
            element => Ok(if element.bits() < 32 { self.cast(ElementType::F32) } else { self }),
        }
    }

    /// Each element's position along an axis.
    fn positions(self, axis: isize) -> Checked<Self> {
        let (shape, dimension) = (self.shape().with_element(ElementType::S32), self.axis(axis)?);
        i32::try_from(shape.dims[dimension]).map_err(|_| format!("axis {axis} is too long for s32 positions"))?;
        Ok(self.graph.op(Op::Iota { shape, dimension }, &[]).pop().unwrap_or(self))
    }

    fn axes(self, axes: impl Axes) -> Checked<Dims> {
        let mut axes = axes.numbers(self.rank()).into_iter().map(|axis| self.axis(axis)).collect::<Checked<Dims>>()?;
        axes.sort_unstable();
        if axes.windows(2).any(|pair| pair[0] == pair[1]) { Err("an axis is named twice".into()) } else { Ok(axes) }
    }
}
