//! Rules for reductions.

use std::sync::Arc;

use super::emit::is_mappable;
use super::{Rewritten, Simplifier};
use crate::op::BinaryOp;
use crate::passes::rewrite::Ids;
use crate::{Computation, Dims, Id, Op, Result};

impl Simplifier<'_> {
    pub(super) fn simplify_reduce(
        &mut self,
        operands: &[Id],
        dimensions: &[usize],
        combiner: &Arc<Computation>,
    ) -> Rewritten {
        let (inputs, inits) = operands.split_at(operands.len() / 2);
        let shape = self.shape(inputs[0]);
        let (units, long): (Dims, Dims) = dimensions.iter().copied().partition(|&dim| shape.dims[dim] == 1);
        let rest = shape.dimensions_except(&[&units]);
        let sizes = shape.sizes_of(&rest);
        if long.is_empty() && is_mappable(combiner) {
            // The combiner still runs once: 0 + -0 is not -0.
            let old = self.each(inits, |this, init| this.broadcast(init, &sizes, &[]))?;
            let new = self.each(inputs, |this, input| this.reshape(input, &sizes))?;
            let results = self.combine(combiner, &old, &new)?;
            return self.bundle(&results).map(Some);
        }
        if !units.is_empty() {
            let inputs = self.each(inputs, |this, input| this.reshape(input, &sizes))?;
            let dimensions = long.iter().map(|dim| rest.partition_point(|other| other < dim)).collect();
            return self
                .add(Op::Reduce { dimensions, combiner: combiner.clone() }, &[&inputs, inits].concat())
                .map(Some);
        }
        match combiner.as_binary_op() {
            Some(op) if op.is_commutative() => self.split_reduce(op, inputs[0], inits[0], dimensions),
            _ => Ok(None),
        }
    }

    pub(super) fn reduce(&mut self, op: BinaryOp, x: Id, init: Id, dimensions: Dims) -> Result<Id> {
        let combiner = self.scalar_callee(op.name(), [self.element(x); 2], |callee, parameters| {
            Ok(Ids::from_slice(&[callee.binary(op, parameters[0], parameters[1])?]))
        })?;
        self.add(Op::Reduce { dimensions, combiner }, &[x, init])
    }
}
