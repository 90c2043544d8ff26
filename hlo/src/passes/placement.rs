//! Takes memory spaces out of a module, so that no later pass meets one. They never change a value.
//!
//! A backend with memory of its own finds the spaces of parameters and results in the original module. It can also ask
//! for a [`PLACEMENT_CALL`] in place of each `copy-to-host`. A `copy-to-device` needs none: whatever computes on an
//! array has it brought to the device.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::rewrite::{Renaming, control_callees, scalar_callees};
use crate::op::{Communication, CustomCall};
use crate::{ArrayShape, Builder, Computation, Error, Instruction, MemorySpace, Module, Op, Result, Shape};

/// The custom call that says where an array is kept. With no settings, it returns its operand in host memory.
pub const PLACEMENT_CALL: &str = "xlift.placement";

/// What becomes of a `copy-to-host`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Copies {
    Dropped,
    Marked,
}

pub(super) fn erase(entry: &Arc<Computation>) -> Result<Arc<Computation>> {
    Eraser::default().computation(entry, Copies::Dropped)
}

/// A module with no memory spaces, and with a [`PLACEMENT_CALL`] for each `copy-to-host`, which the passes then keep.
pub fn mark_host_copies(module: &Module) -> Result<Module> {
    let entry = Eraser { reserves_name: true, ..Eraser::default() }.computation(&module.entry, Copies::Marked)?;
    Ok(Module { entry, ..module.clone() })
}

#[derive(Default)]
struct Eraser {
    /// Whether to refuse a call that would pass for a placement.
    reserves_name: bool,
    is_placed: FxHashMap<*const Computation, bool>,
    erased: FxHashMap<(*const Computation, Copies), Arc<Computation>>,
}

impl Eraser {
    /// Whether there is anything to take out of a computation or its callees.
    fn is_placed(&mut self, computation: &Arc<Computation>) -> Result<bool> {
        if let Some(&known) = self.is_placed.get(&Arc::as_ptr(computation)) {
            return Ok(known);
        }
        let mut found = false;
        for Instruction { op, shape, location, .. } in computation.instructions() {
            if self.reserves_name && matches!(op, Op::CustomCall(call) if call.target == PLACEMENT_CALL) {
                let what = format!("host function `{PLACEMENT_CALL}`, whose name is the compiler's own,");
                return Err(Error::Unsupported { what, location: location.clone() });
            }
            found |= matches!(op, Op::CopyTo(_)) || holds_host_array(shape);
            for callee in op.callees() {
                found |= self.is_placed(callee)?;
            }
        }
        self.is_placed.insert(Arc::as_ptr(computation), found);
        Ok(found)
    }

    fn computation(&mut self, computation: &Arc<Computation>, copies: Copies) -> Result<Arc<Computation>> {
        if !self.is_placed(computation)? {
            return Ok(computation.clone());
        }
        if let Some(known) = self.erased.get(&(Arc::as_ptr(computation), copies)) {
            return Ok(known.clone());
        }
        let (mut builder, mut renaming) = (Builder::new(computation.name()), Renaming::new(computation));
        for (id, instruction) in computation.iter() {
            let mut copy = renaming.copy(instruction);
            copy.shape = on_device(&copy.shape);
            if let Op::CopyTo(space) = copy.op {
                // A call takes no bounded array, and an empty one has nothing to move.
                let can_move = copy.array().bounded == 0 && copy.array().elements() > 0;
                if !(can_move && space == MemorySpace::Host && copies == Copies::Marked) {
                    renaming.set(id, copy.operands[0]);
                    continue;
                }
            }
            self.op(&mut copy.op, &copy.shape, copies)?;
            renaming.set(id, builder.push(copy));
        }
        let erased = builder.finish(renaming[computation.root()])?;
        self.erased.insert((Arc::as_ptr(computation), copies), erased.clone());
        Ok(erased)
    }

    /// Makes an op one that gives this result.
    fn op(&mut self, op: &mut Op, result: &Shape, copies: Copies) -> Result<()> {
        match op {
            Op::CopyTo(_) => *op = placement_call(Vec::new(), result.clone()),
            Op::Parameter { shape, .. } => *shape = result.clone(),
            Op::Iota { shape, .. } => shape.memory = MemorySpace::Device,
            Op::Constant(literal) => *literal = literal.reinterpret(&literal.shape().in_memory(MemorySpace::Device)),
            Op::CustomCall(call) => Arc::make_mut(call).result = result.clone(),
            Op::Communicate(exchange) if exchange.combiner().is_none() => {
                if let Communication::Recv(_, data) | Communication::Infeed(data) = Arc::make_mut(exchange) {
                    *data = on_device(data);
                }
            }
            Op::Call(callee) => *callee = self.computation(callee, copies)?,
            // Both are inlined next, and a fusion's stages would need new names.
            Op::Fusion(fusion) => *op = Op::Call(self.computation(&fusion.body, copies)?),
            _ => {
                for callee in control_callees(op) {
                    *callee = self.computation(callee, copies)?;
                }
                // A placement is a step of the plan, which no function of single elements has.
                for callee in scalar_callees(op) {
                    *callee = self.computation(callee, Copies::Dropped)?;
                }
            }
        }
        Ok(())
    }
}

/// A [`PLACEMENT_CALL`] with these settings.
pub fn placement_call(config: Vec<u8>, result: Shape) -> Op {
    Op::CustomCall(Arc::new(CustomCall { target: PLACEMENT_CALL.into(), config, has_effects: false, result }))
}

fn holds_host_array(shape: &Shape) -> bool {
    match shape {
        Shape::Array(ArrayShape { memory, .. }) => *memory == MemorySpace::Host,
        Shape::Tuple(parts) => parts.iter().any(holds_host_array),
        Shape::Token => false,
    }
}

fn on_device(shape: &Shape) -> Shape {
    match shape {
        Shape::Array(array) => array.in_memory(MemorySpace::Device).into(),
        Shape::Tuple(parts) if holds_host_array(shape) => Shape::tuple(parts.iter().map(on_device)),
        Shape::Tuple(_) | Shape::Token => shape.clone(),
    }
}
