//! The ops on a variable within a graph.

use std::sync::Arc;

use super::Variable;
use super::ledger::{Entry, Version};
use super::status::{Check, Site};
use crate::op::BinaryOp;
use crate::tensor::Checked;
use crate::{ArrayShape, ElementType, Graph, Op, Tensor};

/// A [`Variable`] or a temporary, as one graph sees it. Its reads and updates take effect in the order written.
///
/// If an op fails while the program runs, it leaves its variable unchanged, no later update is applied, and the call
/// returns [`Error::State`](crate::Error::State). Any op but `assign` fails on a variable that has no value.
#[derive(Clone, Copy)]
pub struct VariableRef<'g> {
    pub(super) graph: &'g Graph,
    /// None after a mistake.
    entry: Option<usize>,
}

impl Graph {
    /// The ops on a variable.
    #[track_caller]
    pub fn variable(&self, variable: &Variable) -> VariableRef<'_> {
        let entry = self.check("variable", &[], || {
            let address = Arc::as_ptr(&variable.0).addr();
            if let Some(&entry) = self.ledger.borrow().known.get(&address) {
                return Ok(entry);
            }
            if self.ledger.borrow().backend.as_ref().is_some_and(|backend| !Arc::ptr_eq(backend, &variable.0.backend)) {
                return Err(format!("{variable} belongs to another client"));
            }
            let incoming = variable.held_shape();
            let version = self.at_top(|| match &incoming {
                Some(shape) => self.version(self.parameter(shape), true),
                None => self.version(self.zeros(variable.0.declared.element, &variable.0.declared.dims), false),
            });
            let (name, is_surely_set) = (variable.to_string(), incoming.is_some());
            let entry = self.enter(Entry {
                variable: Some(variable.clone()),
                name,
                incoming,
                versions: vec![version],
                is_surely_set,
                is_written: false,
            });
            self.ledger.borrow_mut().known.insert(address, entry);
            Ok(entry)
        });
        VariableRef { graph: self, entry }
    }

    /// A variable that starts as zeros and lasts until it is [destroyed](Self::destroy_temporary), or to the end of the
    /// closure that makes it.
    #[track_caller]
    pub fn temporary(&self, name: &str, element: ElementType, dims: &[usize]) -> VariableRef<'_> {
        let entry = self.check("temporary", &[], || {
            if name.is_empty() {
                return Err("it needs a name".to_owned());
            }
            let versions = vec![self.version(self.zeros(element, dims), true)];
            let entry = Entry {
                variable: None,
                name: format!("the temporary `{name}`"),
                incoming: None,
                versions,
                is_surely_set: true,
                is_written: false,
            };
            let entry = self.enter(entry);
            self.ledger.borrow_mut().temporaries.insert(name.to_owned(), entry);
            Ok(entry)
        });
        VariableRef { graph: self, entry }
    }

    /// Ends the latest temporary of this name, and gives its last value.
    #[track_caller]
    pub fn destroy_temporary(&self, name: &str) -> Tensor<'_> {
        let last = self.check("destroy_temporary", &[], || {
            let entry = self.ledger.borrow_mut().temporaries.remove(name);
            let entry = entry.ok_or_else(|| format!("there is no temporary `{name}`"))?;
            let last = VariableRef { graph: self, entry: Some(entry) }.read();
            self.ledger.borrow_mut().entries[entry].versions.clear();
            Ok(last)
        });
        last.unwrap_or_else(|| self.scalar(0f32))
    }

    fn version(&self, value: Tensor, is_set: bool) -> Version {
        Version { value: self.new_cell(value), is_set: self.new_cell(self.scalar(is_set)) }
    }

    fn enter(&self, entry: Entry) -> usize {
        let entries = &mut self.ledger.borrow_mut().entries;
        entries.push(entry);
        entries.len() - 1
    }
}

/// One op on a variable, while it is being written.
pub(super) struct Access<'g> {
    pub graph: &'g Graph,
    op: &'static str,
    entry: usize,
    pub version: Version,
    /// The value before the op.
    pub old: Tensor<'g>,
}

impl<'g> VariableRef<'g> {
    /// The value at this point of the program.
    #[track_caller]
    pub fn read(self) -> Tensor<'g> {
        self.query("read", |access| Ok(access.initialized().old))
    }

    /// Whether it has a value at this point of the program.
    #[track_caller]
    pub fn is_initialized(self) -> Tensor<'g> {
        self.query("is_initialized", |access| Ok(self.graph.get(access.version.is_set)))
    }

    /// Replaces the value with one of the same shape.
    #[track_caller]
    pub fn assign(self, value: Tensor<'g>) {
        self.access("assign", &[value], |access| access.require_shape(value).map(|()| access.assign(value)));
    }

    /// Replaces the value with one of any dimensions. They cannot change within a loop or a branch.
    #[track_caller]
    pub fn assign_reshaping(self, value: Tensor<'g>) {
        self.access("assign_reshaping", &[value], |mut access| {
            if value.element() != access.old.element() || !self.graph.is_at_top() {
                access.require_shape(value)?;
            } else if value.shape() != access.old.shape() {
                // A failure before this must leave the old value, so both are kept.
                access.version = self.graph.version(value, false);
                access.with_entry(|entry| entry.versions.push(access.version));
            }
            access.assign(value);
            Ok(())
        });
    }

    /// Adds an array of the same shape.
    #[track_caller]
    pub fn assign_add(self, value: Tensor<'g>) {
        self.combine("assign_add", BinaryOp::Add, value);
    }

    /// Subtracts an array of the same shape.
    #[track_caller]
    pub fn assign_sub(self, value: Tensor<'g>) {
        self.combine("assign_sub", BinaryOp::Subtract, value);
    }

    /// Adds 1 to an `s32` or `s64` scalar, and gives the value before. It fails if that is not below `limit`.
    #[track_caller]
    pub fn count_up_to(self, limit: i64) -> Tensor<'g> {
        self.query("count_up_to", |access| {
            let shape = access.old.shape();
            if ![ElementType::S32, ElementType::S64].map(ArrayShape::scalar).contains(&shape) {
                return Err(format!("a counter is one s32 or s64, not {shape}"));
            }
            self.graph.fail_if(access.initialized().old.ge(limit), access.site(Check::IsBelow(limit)), &[]);
            access.commit(access.old + 1);
            Ok(access.old)
        })
    }

    #[track_caller]
    fn combine(self, name: &'static str, op: BinaryOp, value: Tensor<'g>) {
        self.access(name, &[value], |access| {
            access.require_shape(value)?;
            access.initialized().commit(access.old.apply(Op::Binary(op), &[value]));
            Ok(())
        });
    }

    #[track_caller]
    fn query(self, op: &'static str, build: impl FnOnce(Access<'g>) -> Checked<Tensor<'g>>) -> Tensor<'g> {
        self.access(op, &[], build).unwrap_or_else(|| self.graph.scalar(0f32))
    }

    #[track_caller]
    pub(super) fn access<T>(
        self,
        op: &'static str,
        operands: &[Tensor],
        build: impl FnOnce(Access<'g>) -> Checked<T>,
    ) -> Option<T> {
        let (graph, entry) = (self.graph, self.entry?);
        graph.check(op, operands, || {
            let last = graph.ledger.borrow().entries[entry].versions.last().copied();
            let version = last.ok_or("the temporary has been destroyed")?;
            build(Access { graph, op, entry, version, old: graph.get(version.value) })
        })
    }
}

impl<'g> Access<'g> {
    fn with_entry<T>(&self, change: impl FnOnce(&mut Entry) -> T) -> T {
        change(&mut self.graph.ledger.borrow_mut().entries[self.entry])
    }

    /// The variable with its shape, for an error.
    pub fn subject(&self) -> String {
        format!("{} is {}", self.with_entry(|entry| entry.name.clone()), self.old.shape())
    }

    pub fn site(&self, check: Check) -> Site {
        let variable = self.with_entry(|entry| entry.name.clone());
        Site::State { op: self.op, variable, location: self.graph.location(), check }
    }

    /// Makes the op fail if the variable has no value.
    pub fn initialized(&self) -> &Self {
        if !self.with_entry(|entry| entry.is_surely_set) {
            self.graph.fail_if(!self.graph.get(self.version.is_set), self.site(Check::IsInitialized), &[]);
        }
        self
    }

    fn require_shape(&self, value: Tensor) -> Checked<()> {
        if value.shape() == self.old.shape() { Ok(()) } else { Err(self.subject()) }
    }

    fn assign(&self, value: Tensor<'g>) {
        self.commit(value);
        self.graph.commit(self.version.is_set, self.graph.scalar(true));
        let is_unconditional = self.graph.is_at_top();
        self.with_entry(|entry| entry.is_surely_set |= is_unconditional);
    }

    /// Stores a value, unless an op has failed.
    fn commit(&self, value: Tensor<'g>) {
        self.graph.commit(self.version.value, value);
        self.with_entry(|entry| entry.is_written = true);
    }

    /// Stores a value that is the old one if an op has failed.
    pub fn store(&self, value: Tensor<'g>) {
        self.graph.set(self.version.value, value);
        self.with_entry(|entry| entry.is_written = true);
    }
}
