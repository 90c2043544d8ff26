//! A computation that is being imported, and the values of its instructions that shapes depend on.

use rustc_hash::FxHashMap;

use crate::passes::is_foldable;
use crate::{Builder, Id, Literal, Result, evaluate_op};

pub struct Scope {
    pub builder: Builder,
    /// Each instruction that has been asked about, with its value if it is a small constant.
    folded: FxHashMap<Id, Option<Literal>>,
}

impl Scope {
    pub fn new(name: &str) -> Self {
        Self { builder: Builder::new(name), folded: FxHashMap::default() }
    }

    /// The value of an instruction, if it follows from constants. None is evaluated twice.
    pub fn fold(&mut self, wanted: Id) -> Result<Option<Literal>> {
        let mut pending = vec![wanted];
        while let Some(id) = pending.pop() {
            if self.folded.contains_key(&id) {
                continue;
            }
            let instruction = &self.builder[id];
            if !is_foldable(instruction) {
                self.folded.insert(id, None);
                continue;
            }
            let mut unasked = instruction.operands.iter().filter(|id| !self.folded.contains_key(id)).peekable();
            if unasked.peek().is_some() {
                pending.push(id);
                pending.extend(unasked);
                continue;
            }
            let operands: Option<Vec<_>> = instruction.operands.iter().map(|id| self.folded[id].clone()).collect();
            let value = operands.map(|operands| evaluate_op(&instruction.op, instruction.array(), &operands));
            self.folded.insert(id, value.transpose()?);
        }
        Ok(self.folded[&wanted].clone())
    }
}
