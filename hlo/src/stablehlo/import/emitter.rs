//! Adding the instructions that one op becomes.

use smallvec::SmallVec;

use super::site::Site;
use crate::stablehlo::dense::Dense;
use crate::stablehlo::types::spell_shape;
use crate::{ArrayShape, Builder, Dims, ElementType, Error, Id, Op, Result, Shape};

pub type Ids = SmallVec<[Id; 4]>;

/// A builder whose instructions, and errors, belong to one op.
pub struct Emitter<'a, 'p> {
    pub builder: &'a mut Builder,
    pub site: Site<'p>,
}

impl<'a, 'p> Emitter<'a, 'p> {
    pub fn new(builder: &'a mut Builder, site: Site<'p>) -> Self {
        builder.location = site.location(site.op.location);
        Self { builder, site }
    }

    pub fn add(&mut self, op: Op, operands: &[Id]) -> Result<Id> {
        self.builder.add(op, operands).map_err(|error| match error {
            Error::InvalidOp { reason, .. } => self.site.invalid(reason),
            other => other,
        })
    }

    pub fn parameter(&mut self, number: usize, shape: Shape) -> Result<Id> {
        self.add(Op::Parameter { number, shape }, &[])
    }

    /// Adds an op that returns a tuple, and takes that apart.
    pub fn add_unpacked(&mut self, op: Op, operands: &[Id]) -> Result<Ids> {
        let tuple = self.add(op, operands)?;
        let count = self.builder[tuple].shape.parts().len();
        (0..count).map(|index| self.add(Op::GetTupleElement(index), &[tuple])).collect()
    }

    /// Adds an op that returns one result as it is, and any other number as a tuple.
    pub fn add_variadic(&mut self, op: Op, operands: &[Id]) -> Result<Ids> {
        match self.site.op.results.len() {
            1 => Ok(Ids::from_slice(&[self.add(op, operands)?])),
            _ => self.add_unpacked(op, operands),
        }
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

    pub fn array(&self, x: Id) -> Option<&ArrayShape> {
        self.builder[x].shape.as_array()
    }

    /// Checks that the op's declared results are those that inference gave.
    pub fn check_results(&self, results: &[Id]) -> Result<()> {
        let declared = self.site.op.results.clone();
        if declared.len() != results.len() {
            return Err(self.site.invalid(format!(
                "its number of results is {}, but it declares {}",
                results.len(),
                declared.len()
            )));
        }
        for (value, &id) in declared.zip(results) {
            let (declared, inferred) = (self.site.shape(value)?, &self.builder[id].shape);
            if declared != inferred {
                let [declared, inferred] = [declared, inferred].map(spell_shape);
                return Err(self.site.invalid(format!("it gives {inferred}, but declares {declared}")));
            }
        }
        Ok(())
    }
}
