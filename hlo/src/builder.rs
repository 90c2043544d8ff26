//! Making computations.

use std::ops;
use std::sync::Arc;

use crate::infer::infer;
use crate::{Computation, Error, Id, Instruction, Literal, Location, MemorySpace, Op, Result, Shape};

/// Makes a [`Computation`], checking each instruction as it is added.
#[derive(Debug)]
pub struct Builder {
    name: String,
    instructions: Vec<Instruction>,
    parameters: Vec<Id>,
    /// Given to the instructions added from now on.
    pub location: Location,
}

impl Builder {
    /// Starts a computation.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), instructions: Vec::new(), parameters: Vec::new(), location: Location::default() }
    }

    /// Adds the next parameter.
    pub fn parameter(&mut self, shape: impl Into<Shape>) -> Result<Id> {
        self.add(Op::Parameter { number: self.parameters.len(), shape: shape.into() }, &[])
    }

    /// Adds a constant.
    pub fn constant(&mut self, literal: Literal) -> Result<Id> {
        self.add(Op::Constant(literal), &[])
    }

    /// Adds a copy of an array in pinned host memory.
    pub fn copy_to_host(&mut self, x: Id) -> Result<Id> {
        self.add(Op::CopyTo(MemorySpace::Host), &[x])
    }

    /// Adds a copy of an array in the device's memory.
    pub fn copy_to_device(&mut self, x: Id) -> Result<Id> {
        self.add(Op::CopyTo(MemorySpace::Device), &[x])
    }

    /// Puts each array of a value behind an [`Op::Barrier`], if that takes it.
    pub fn barrier(&mut self, x: Id) -> Result<Id> {
        let Shape::Tuple(parts) = &self[x].shape else { return Ok(self.add(Op::Barrier, &[x]).unwrap_or(x)) };
        let parts = (0..parts.len()).map(|index| {
            let part = self.add(Op::GetTupleElement(index), &[x])?;
            self.barrier(part)
        });
        let parts = parts.collect::<Result<Vec<_>>>()?;
        self.add(Op::Tuple, &parts)
    }

    /// Adds an instruction, with the shape that inference gives it. Parameters must come in order of their numbers.
    pub fn add(&mut self, op: Op, operands: &[Id]) -> Result<Id> {
        let instruction = self.inferred(op, operands)?;
        Ok(self.push(instruction))
    }

    /// The instruction that [`add`](Self::add) would add.
    pub(crate) fn inferred(&self, op: Op, operands: &[Id]) -> Result<Instruction> {
        let shapes = operands.iter().map(|&id| self.checked(id).map(|operand| &operand.shape));
        let shapes = shapes.collect::<Result<smallvec::SmallVec<[_; 4]>>>()?;
        let inferred = match &op {
            Op::Parameter { number, .. } if *number != self.parameters.len() => {
                Err(format!("the next parameter is number {}, not {number}", self.parameters.len()))
            }
            _ => infer(&op, &shapes),
        };
        let shape = inferred.map_err(|reason| Error::invalid_op(&op, &shapes, &self.location, reason))?;
        Ok(Instruction { op, operands: operands.into(), shape, location: self.location.clone() })
    }

    /// Adds an instruction unchecked, for passes that move one without changing the shapes of its operands.
    pub(crate) fn push(&mut self, instruction: Instruction) -> Id {
        let id = Id::new(self.instructions.len());
        if matches!(instruction.op, Op::Parameter { .. }) {
            self.parameters.push(id);
        }
        self.instructions.push(instruction);
        id
    }

    /// The number of instructions so far.
    pub(crate) fn size(&self) -> usize {
        self.instructions.len()
    }

    /// Ends the computation, which returns `root`.
    pub fn finish(self, root: Id) -> Result<Arc<Computation>> {
        self.checked(root)?;
        Ok(Arc::new(Computation::new(self.name, self.instructions, self.parameters, root)))
    }

    fn checked(&self, id: Id) -> Result<&Instruction> {
        let missing = || Error::InvalidArgument(format!("`{}` has no instruction {id}", self.name));
        self.instructions.get(id.index()).ok_or_else(missing)
    }
}

impl ops::Index<Id> for Builder {
    type Output = Instruction;

    fn index(&self, id: Id) -> &Instruction {
        &self.instructions[id.index()]
    }
}
