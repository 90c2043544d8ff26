//! A kernel that is being written, and the buffers that it has asked for.

use std::cell::RefCell;
use std::ops::Deref;

use indexmap::IndexSet;
use xlift_hlo::ElementType;

use crate::ir::{Array, Builder};
use crate::{Argument, Routine};

/// A [`Builder`] that numbers buffers as they are first used.
pub struct Draft {
    builder: Builder,
    buffers: RefCell<IndexSet<Argument>>,
}

impl Draft {
    pub fn new(threads: usize) -> Self {
        Self { builder: Builder::new(threads), buffers: RefCell::default() }
    }

    pub fn array(&self, argument: Argument, element: ElementType) -> Array<'_> {
        self.buffer(self.buffers.borrow_mut().insert_full(argument).0, element)
    }

    /// What a launch must pass.
    pub fn buffers(&self) -> Vec<Argument> {
        self.buffers.borrow().iter().copied().collect()
    }

    /// Adds the kernel to a routine, with one launch.
    pub fn launch(&self, routine: &mut Routine, name: &str, blocks: usize) {
        routine.launch(self.finish(name, blocks), self.buffers());
    }
}

impl Deref for Draft {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        &self.builder
    }
}
