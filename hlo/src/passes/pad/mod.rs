//! Rewrites the bounded arrays of a flattened computation as static ones of their bounds, with a scalar for each size.
//!
//! The padding holds anything. An op that could carry it into live elements masks it first.

mod carrier;
mod masking;

use std::sync::Arc;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::flatten::flatten;
use super::rewrite::{Memo, any_instruction, rewrite_callees};
use crate::bounds::{self, axes};
use crate::composed::{Formula, Term, compose};
use crate::op::{Communication, CustomCall};
use crate::{
    ArrayShape, Builder, Computation, ElementType, Error, Id, Instruction, Literal, Location, Op, Result, Shape,
};

pub(super) fn pad(entry: &Arc<Computation>) -> Result<Arc<Computation>> {
    if !any_instruction(entry, &|_, it| is_bounded(&it.shape) || matches!(it.op, Op::GetDimensionSize(_))) {
        return Ok(entry.clone());
    }
    flatten(&*rewrite(entry, Passing::Carriers, &mut Memo::default())?)
}

fn is_bounded(shape: &Shape) -> bool {
    shape.parts().iter().any(|part| part.as_array().is_some_and(|array| array.bounded != 0))
}

/// An array as large as its bounds.
#[derive(Clone)]
struct Padded<'f> {
    data: Term<'f>,
    /// An `s32` for each bounded dimension.
    sizes: SmallVec<[Option<Term<'f>>; 4]>,
}

impl<'f> Padded<'f> {
    fn whole(data: Term<'f>) -> Self {
        Self { data, sizes: data.dims().iter().map(|_| None).collect() }
    }

    /// The `s32` size of any dimension.
    fn size(&self, dim: usize) -> Term<'f> {
        self.sizes[dim].unwrap_or_else(|| self.data.formula.constant(Literal::scalar(self.data.dims()[dim] as i32)))
    }

    /// The data, with zeros for the padding in these dimensions.
    fn zeroed(&self, dims: &[usize]) -> Term<'f> {
        self.masked(dims, 0)
    }

    /// The data, with the element of these bits for the padding in these dimensions.
    fn masked(&self, dims: &[usize], bits: u64) -> Term<'f> {
        let Some(is_live) = self.is_live(dims) else { return self.data };
        is_live.select(self.data, self.data.like_bits(bits))
    }

    /// Whether each element is within the sizes of these dimensions, unless all are static.
    fn is_live(&self, dims: &[usize]) -> Option<Term<'f>> {
        let (formula, bounds) = (self.data.formula, self.data.dims());
        let is_below =
            |dim, size: Term<'f>| formula.iota(ElementType::S32, &bounds, dim).lt(size.broadcast(&bounds, &[]));
        dims.iter().filter_map(|&dim| Some(is_below(dim, self.sizes[dim]?))).reduce(|all, next| all & next)
    }
}

/// How bounded arrays enter and leave.
#[derive(Clone, Copy)]
enum Passing {
    /// To and from the host: as the bytes of a buffer.
    Carriers,
    /// Between computations: each is followed by its sizes.
    Sizes,
}

impl Passing {
    fn give<'f>(self, arrays: &[Padded<'f>], location: &Location) -> Result<Vec<Term<'f>>> {
        let with_sizes = |x: &Padded<'f>| [x.data].into_iter().chain(x.sizes.clone().into_iter().flatten());
        match self {
            Self::Carriers => arrays.iter().map(|array| carrier::store(array, location)).collect(),
            Self::Sizes => Ok(arrays.iter().flat_map(with_sizes).collect()),
        }
    }

    /// Arrays of these shapes, from the terms that `next` gives for the static shapes that it is asked for.
    fn take<'f>(
        self,
        shape: &Shape,
        location: &Location,
        mut next: impl FnMut(ArrayShape) -> Term<'f>,
    ) -> Result<Vec<Padded<'f>>> {
        let take = |shape: &ArrayShape| match self {
            Self::Carriers => carrier::load(next(bounds::carrier(shape)), shape, location),
            Self::Sizes => {
                let data = next(ArrayShape { bounded: 0, ..shape.clone() });
                let size = |dim| shape.is_bounded(dim).then(|| next(ArrayShape::scalar(ElementType::S32)));
                Ok(Padded { data, sizes: (0..shape.rank()).map(size).collect() })
            }
        };
        shape.arrays().into_iter().map(take).collect()
    }

    /// Applies an op that takes and gives arrays in this way.
    fn apply<'f>(
        self,
        formula: &'f Formula,
        op: Op,
        it: &Instruction,
        operands: &[Padded<'f>],
    ) -> Result<Vec<Padded<'f>>> {
        let mut results = formula.add(op, &self.give(operands, &it.location)?).unbundle().into_iter();
        if formula.has_failed() {
            return Ok(Vec::new());
        }
        self.take(&it.shape, &it.location, |_| results.next().expect("the op returns what its callees do"))
    }
}

fn rewrite(computation: &Computation, passing: Passing, memo: &mut Memo) -> Result<Arc<Computation>> {
    let mut builder = Builder::new(computation.name());
    let root = compose(&mut builder, |formula| {
        let mut padder = Padder { formula, computation, compared: FxHashSet::default() };
        let mut values: Vec<Vec<Padded>> = Vec::new();
        for it in computation.instructions() {
            formula.locate(&it.location);
            let value = match it.op {
                Op::Parameter { .. } => passing.take(&it.shape, &it.location, |shape| formula.parameter(shape))?,
                Op::GetTupleElement(index) => vec![values[it.operands[0].index()][index].clone()],
                _ => padder.apply(it, it.operands.iter().map(|id| values[id.index()][0].clone()).collect(), memo)?,
            };
            if formula.has_failed() {
                return Ok(Id::new(0));
            }
            values.push(value);
        }
        let root = &computation[computation.root()];
        let results = passing.give(&values[computation.root().index()], &root.location)?;
        Ok::<_, Error>(if root.shape.as_array().is_some() { results[0] } else { formula.add(Op::Tuple, &results) }.id)
    })??;
    builder.finish(root)
}

struct Padder<'f> {
    formula: &'f Formula,
    computation: &'f Computation,
    /// The pairs of sizes that the program has already checked to be equal.
    compared: FxHashSet<[Id; 2]>,
}

impl<'f> Padder<'f> {
    fn apply(&mut self, it: &Instruction, mut operands: Vec<Padded<'f>>, memo: &mut Memo) -> Result<Vec<Padded<'f>>> {
        let (formula, mut op) = (self.formula, it.op.clone());
        rewrite_callees(&mut op, memo, |callee, memo| rewrite(callee, Passing::Sizes, memo))?;
        let shapes: Vec<_> = it.operands.iter().map(|&id| self.computation[id].array()).collect();
        match op {
            Op::Tuple => return Ok(operands),
            Op::GetDimensionSize(dim) => return Ok(vec![Padded::whole(operands[0].size(dim))]),
            Op::SetDimensionSize(dim) => return Ok(vec![self.set_size(&operands[0], dim, operands[1].data)]),
            Op::While { .. } | Op::Conditional(_) => return Passing::Sizes.apply(formula, op, it, &operands),
            _ if !is_bounded(&it.shape) && shapes.iter().all(|shape| shape.bounded == 0) => {
                return Passing::Sizes.apply(formula, op, it, &operands);
            }
            Op::Communicate(exchange) => {
                return Passing::Carriers.apply(formula, feed_call(&exchange, &shapes, &it.shape), it, &operands);
            }
            _ => {}
        }
        let mut sizes: SmallVec<_> = smallvec::smallvec![None; it.shape.arrays()[0].rank()];
        for axis in axes(&op, &shapes).map_err(Error::Internal)? {
            let known: Vec<_> =
                axis.members.iter().filter_map(|&(operand, dim)| operands[operand].sizes[dim]).collect();
            let size = known[0];
            for &other in &known[1..] {
                if other.id != size.id && self.compared.insert([size.id.min(other.id), size.id.max(other.id)]) {
                    self.require(size.eq(other), &op, [size, other]);
                }
            }
            axis.members.iter().for_each(|&(operand, dim)| operands[operand].sizes[dim] = Some(size));
            if let Some(dim) = axis.result {
                sizes[dim] = Some(if axis.scale == 1 { size } else { size * axis.scale as f64 });
            }
        }
        let results = masking::apply(op, &operands, &mut sizes);
        Ok(results.into_iter().map(|data| Padded { data, sizes: sizes.clone() }).collect())
    }

    fn set_size(&self, x: &Padded<'f>, dim: usize, size: Term<'f>) -> Padded<'f> {
        let bound = size.like(x.data.dims()[dim] as f64);
        self.require(size.ge(0.0) & size.le(bound), &Op::SetDimensionSize(dim), [size, bound]);
        // A larger size would uncover padding.
        let mut result = Padded { data: x.zeroed(&[dim]), sizes: x.sizes.clone() };
        result.sizes[dim] = Some(size);
        result
    }

    /// Fails the run with a [size error](bounds::size_error) unless the condition holds.
    fn require(&self, condition: Term<'f>, op: &Op, sizes: [Term<'f>; 2]) {
        let (target, config) = (bounds::SIZE_ERROR_CALL.into(), op.name().into());
        let fail = Op::CustomCall(Arc::new(CustomCall { target, config, has_effects: true, result: Shape::tuple([]) }));
        let shapes = sizes.map(|size| Shape::from(size.shape()));
        let branches = vec![
            self.formula.function("size_error", shapes.clone(), |formula, sizes| formula.add(fail, sizes)),
            self.formula.function("size_is_right", shapes, |formula, _| formula.add(Op::Tuple, &[])),
        ];
        condition.convert(ElementType::S32).apply(Op::Conditional(branches), &sizes);
    }
}

fn feed_call(exchange: &Communication, operands: &[&ArrayShape], result: &Shape) -> Op {
    let (target, config) = match exchange {
        Communication::Outfeed => (bounds::OUTFEED_CALL, bounds::feed_settings(operands)),
        _ => (bounds::INFEED_CALL, bounds::feed_settings(&result.arrays())),
    };
    let result = Shape::tuple(result.arrays().into_iter().map(|array| bounds::carrier(array).into()));
    Op::CustomCall(Arc::new(CustomCall { target: target.into(), config, has_effects: true, result }))
}
