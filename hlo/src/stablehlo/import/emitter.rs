//! Adding the instructions that one op becomes.

use smallvec::{SmallVec, smallvec};

use super::scope::Scope;
use super::site::Site;
use crate::composed::{Formula, compose};
use crate::stablehlo::dense::Dense;
use crate::stablehlo::types::spell_shape;
use crate::{ArrayShape, Builder, Dims, ElementType, Error, Id, Op, Result, Shape};

pub type Ids = SmallVec<[Id; 4]>;

/// A builder whose instructions, and errors, belong to one op.
pub struct Emitter<'a> {
    pub scope: &'a mut Scope,
    pub site: Site<'a>,
    /// The op's operands, as far as they have been prepared for its instruction.
    pub operands: Ids,
}

impl<'a> Emitter<'a> {
    pub fn new(scope: &'a mut Scope, site: Site<'a>, operands: Ids) -> Self {
        scope.builder.location = site.location(site.op.location);
        Self { scope, site, operands }
    }

    /// Lends the builder to `build`, and blames its errors on the op.
    pub fn build<T>(&mut self, build: impl FnOnce(&mut Builder, &[Id]) -> Result<T>) -> Result<T> {
        build(&mut self.scope.builder, &self.operands).map_err(|error| match error {
            Error::InvalidOp { reason, .. } => self.site.invalid(reason),
            other => other,
        })
    }

    pub fn compose<T>(&mut self, write: impl FnOnce(&Formula) -> T) -> Result<T> {
        self.build(|builder, _| compose(builder, write))
    }

    pub fn add(&mut self, op: Op, operands: &[Id]) -> Result<Id> {
        self.build(|builder, _| builder.add(op, operands))
    }

    /// Applies an op that returns one result to the operands.
    pub fn apply(&mut self, op: Op) -> Result<Ids> {
        Ok(smallvec![self.build(|builder, operands| builder.add(op, operands))?])
    }

    /// Applies an op that returns a tuple, and takes that apart.
    pub fn apply_unpacked(&mut self, op: Op) -> Result<Ids> {
        let tuple = self.apply(op)?[0];
        self.unpack(tuple)
    }

    /// Applies an op that returns one result as it is, and any other number as a tuple.
    pub fn apply_variadic(&mut self, op: Op) -> Result<Ids> {
        if self.site.op.results.len() == 1 { self.apply(op) } else { self.apply_unpacked(op) }
    }

    pub fn unpack(&mut self, tuple: Id) -> Result<Ids> {
        (0..self.shape(tuple).parts().len()).map(|index| self.add(Op::GetTupleElement(index), &[tuple])).collect()
    }

    pub fn constant(&mut self, dense: &Dense) -> Result<Id> {
        let values = self.add(Op::Constant(dense.values.clone()), &[])?;
        self.spread_scalar(values, &dense.dims)
    }

    /// Broadcasts `x` to these sizes if it is a scalar.
    pub fn spread_scalar(&mut self, x: Id, sizes: &Dims) -> Result<Id> {
        if sizes.is_empty() || self.array(x).is_none_or(|array| array.rank() > 0) {
            return Ok(x);
        }
        self.add(Op::Broadcast { sizes: sizes.clone(), dimensions: Dims::new() }, &[x])
    }

    pub fn convert(&mut self, x: Id, element: ElementType) -> Result<Id> {
        if self.array(x).is_some_and(|array| array.element == element) {
            Ok(x)
        } else {
            self.add(Op::Convert(element), &[x])
        }
    }

    pub fn shape(&self, x: Id) -> &Shape {
        &self.scope.builder[x].shape
    }

    pub fn array(&self, x: Id) -> Option<&ArrayShape> {
        self.shape(x).as_array()
    }

    /// The shape of an operand that must be an array.
    pub fn operand(&self, index: usize) -> Result<&ArrayShape> {
        let array = self.operands.get(index).and_then(|&x| self.array(x));
        array.ok_or_else(|| self.site.invalid(format!("it needs a tensor as operand {index}")))
    }

    /// The operands, which must be `N` arrays.
    pub fn exactly<const N: usize>(&self) -> Result<[Id; N]> {
        let count = self.operands.len();
        let operands = self.operands[..].try_into();
        let operands = operands.map_err(|_| self.site.invalid(format!("it cannot take {count} operands")))?;
        (0..N).try_for_each(|index| self.operand(index).map(drop)).map(|()| operands)
    }

    /// The dimension of the first operand that an attribute counts from either end.
    pub fn dimension(&self, number: i64) -> Result<usize> {
        let rank = self.operand(0)?.rank();
        let from_start = usize::try_from(if number < 0 { number + rank as i64 } else { number });
        from_start
            .ok()
            .filter(|&dim| dim < rank)
            .ok_or_else(|| self.site.invalid(format!("there is no dimension {number}")))
    }

    /// Checks that the op's declared results admit those that inference gave.
    pub fn check_results(&self, results: &[Id]) -> Result<()> {
        let (types, declared) = (&self.site.program.types, self.site.op.results.clone());
        if declared.len() != results.len() {
            let reason = format!("its number of results is {}, but it declares {}", results.len(), declared.len());
            return Err(self.site.invalid(reason));
        }
        for (value, &id) in declared.zip(results) {
            if !types.admits(types.of(value), self.shape(id)) {
                let (inferred, declared) = (spell_shape(self.shape(id)), types.spell([types.of(value)]));
                return Err(self.site.invalid(format!("it gives {inferred}, but declares {declared}")));
            }
        }
        Ok(())
    }
}
