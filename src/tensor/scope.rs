//! The open computations of a graph. What a closure uses from outside it becomes a parameter.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use crate::{ArrayShape, Builder, Computation, ElementType, Error, Id, Op, Result, Shape};

/// Names a place whose tensor changes as the program runs, such as a variable's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Cell(usize);

/// What a parameter or a result of a closure stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Role {
    /// The closure's own argument or result of this number.
    Own(usize),
    /// The tensor in this slot, from outside.
    Captured(usize),
    Cell(Cell),
}

struct Value {
    shape: ArrayShape,
    /// The serial number of its scope, and its instruction there.
    home: Option<(usize, Id)>,
}

pub(super) struct Scope {
    serial: usize,
    builder: Builder,
    /// The slot of each parameter.
    inputs: IndexMap<Role, usize>,
    /// The slot that each cell holds now, if it was made or set here.
    cells: IndexMap<Cell, usize>,
}

pub(super) struct Scopes {
    /// Outermost first.
    pub open: Vec<Scope>,
    opened: usize,
    /// By slot. The first stands for a tensor that could not be made.
    values: Vec<Value>,
    /// The shape of each cell, and the serial number of the scope that made it.
    cells: Vec<(ArrayShape, usize)>,
}

impl Scopes {
    pub fn new(name: &str) -> Self {
        let values = vec![Value { shape: ArrayShape::scalar(ElementType::F32), home: None }];
        let mut this = Self { open: Vec::new(), opened: 0, values, cells: Vec::new() };
        this.enter(name);
        this
    }

    pub fn enter(&mut self, name: &str) {
        let (inputs, cells) = Default::default();
        self.open.push(Scope { serial: self.opened, builder: Builder::new(name), inputs, cells });
        self.opened += 1;
    }

    /// Ends the innermost scope with a tuple, and says what its parameters stand for.
    pub fn close(&mut self, results: &[Id]) -> Result<(Arc<Computation>, IndexSet<Role>)> {
        let root = self.builder().add(Op::Tuple, results)?;
        let Scope { builder, inputs, .. } = self.open.pop().expect("a scope is open");
        Ok((builder.finish(root)?, inputs.into_keys().collect()))
    }

    fn innermost(&mut self) -> &mut Scope {
        self.open.last_mut().expect("a scope is open")
    }

    pub fn builder(&mut self) -> &mut Builder {
        &mut self.innermost().builder
    }

    pub fn shape(&self, slot: usize) -> &ArrayShape {
        &self.values[slot].shape
    }

    /// New slots for the arrays of an instruction's result. A token has none.
    pub fn arrays_of(&mut self, id: Id) -> Result<Vec<usize>> {
        match self.builder()[id].shape.clone() {
            Shape::Array(shape) => {
                let home = Some((self.innermost().serial, id));
                self.values.push(Value { shape, home });
                Ok(vec![self.values.len() - 1])
            }
            Shape::Tuple(parts) => {
                let part = |index| {
                    let part = self.builder().add(Op::GetTupleElement(index), &[id])?;
                    self.arrays_of(part)
                };
                Ok((0..parts.len()).map(part).collect::<Result<Vec<_>>>()?.concat())
            }
            Shape::Token => Ok(Vec::new()),
        }
    }

    fn input(&mut self, role: Role, shape: &ArrayShape) -> Result<usize> {
        if let Some(&slot) = self.innermost().inputs.get(&role) {
            return Ok(slot);
        }
        let id = self.builder().parameter(shape.clone())?;
        let slot = self.arrays_of(id)?[0];
        self.innermost().inputs.insert(role, slot);
        Ok(slot)
    }

    /// Adds an argument. In a closure, they all come before what it captures.
    pub fn argument(&mut self, shape: &ArrayShape) -> Result<usize> {
        let number = self.innermost().inputs.len();
        self.input(Role::Own(number), shape)
    }

    fn is_open(&self, serial: usize) -> bool {
        self.open.iter().any(|scope| scope.serial == serial)
    }

    /// The instruction that holds a tensor in the innermost scope.
    pub fn resolve(&mut self, slot: usize) -> Result<Id> {
        match self.values[slot].home {
            Some((serial, id)) if self.open.last().is_some_and(|scope| scope.serial == serial) => Ok(id),
            Some((serial, _)) if self.is_open(serial) => {
                let captured = self.input(Role::Captured(slot), &self.shape(slot).clone())?;
                self.resolve(captured)
            }
            _ => Err(escaped("a tensor")),
        }
    }

    pub fn new_cell(&mut self, slot: usize) -> Cell {
        let (cell, serial) = (Cell(self.cells.len()), self.innermost().serial);
        self.cells.push((self.shape(slot).clone(), serial));
        self.set(cell, slot);
        cell
    }

    pub fn get(&mut self, cell: Cell) -> Result<usize> {
        let (shape, home) = self.cells[cell.0].clone();
        match self.innermost().cells.get(&cell).copied() {
            Some(slot) => Ok(slot),
            None if self.is_open(home) => self.input(Role::Cell(cell), &shape),
            None => Err(escaped("a temporary")),
        }
    }

    pub fn set(&mut self, cell: Cell, slot: usize) {
        self.innermost().cells.insert(cell, slot);
    }

    /// The cells from outside the innermost scope that it has set, with their slots.
    pub fn changed_cells(&mut self) -> Vec<(Cell, usize)> {
        let (serial, cells) = (self.innermost().serial, self.innermost().cells.clone());
        cells.into_iter().filter(|(cell, _)| self.cells[cell.0].1 != serial).collect()
    }
}

fn escaped(what: &str) -> Error {
    Error::InvalidArgument(format!("{what} is used outside the loop or branch that made it"))
}
