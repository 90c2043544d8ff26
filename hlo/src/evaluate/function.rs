//! Combiners and comparators, which are called once for each element.

use super::value::Value;
use super::{Bits, run, scalar};
use crate::op::BinaryOp;
use crate::{Computation, Instruction, Literal, Op, Outside, Result};

/// A computation from scalars to scalars, called on their bits.
pub(super) struct ScalarFunction<'a> {
    computation: &'a Computation,
    outside: &'a dyn Outside,
    /// Whether each instruction makes one element from others, so that a call needs no arrays.
    is_plain: bool,
    /// The value of each instruction of a plain computation.
    registers: Vec<Bits>,
    results: Vec<Bits>,
}

impl<'a> ScalarFunction<'a> {
    pub fn new(computation: &'a Computation, outside: &'a dyn Outside) -> Self {
        let is_plain = computation.iter().all(|(id, instruction)| match &instruction.op {
            Op::Parameter { .. } => true,
            Op::Constant(literal) => literal.shape().rank() == 0,
            Op::Tuple => id == computation.root(),
            op => scalar::is_elementwise(op),
        });
        let registers = vec![0; computation.instructions().len()];
        Self { computation, outside, is_plain, registers, results: Vec::new() }
    }

    pub fn as_binary_op(&self) -> Option<BinaryOp> {
        self.computation.as_binary_op()
    }

    /// The results for these arguments.
    pub fn call(&mut self, arguments: impl IntoIterator<Item = Bits>) -> Result<&[Bits]> {
        let computation = self.computation;
        let arguments = computation.parameters().iter().zip(arguments);
        self.results.clear();
        if self.is_plain {
            arguments.for_each(|(id, bits)| self.registers[id.index()] = bits);
            for (id, Instruction { op, operands, .. }) in computation.iter() {
                self.registers[id.index()] = match op {
                    Op::Parameter { .. } | Op::Tuple => continue,
                    Op::Constant(literal) => literal.wide_bits(0),
                    _ => {
                        let ty = computation[operands[0]].array().element;
                        scalar::apply(op, ty, |number| self.registers[operands[number].index()])
                    }
                };
            }
            self.results.extend(computation.results().iter().map(|id| self.registers[id.index()]));
        } else {
            let literals =
                arguments.map(|(&id, bits)| Literal::scalar_from_wide_bits(computation[id].array().element, bits));
            let result = run(computation, literals.map(Value::Array).collect(), self.outside)?;
            self.results.extend(Value::flatten(vec![result]).iter().map(|literal| literal.wide_bits(0)));
        }
        Ok(&self.results)
    }

    /// The verdict of a function that returns a `pred`.
    pub fn holds(&mut self, arguments: impl IntoIterator<Item = Bits>) -> Result<bool> {
        Ok(self.call(arguments)?[0] == 1)
    }
}
