//! The portable emitter: it compiles every procedure of 16-byte vectors, on any host that Cranelift supports.
//!
//! Cranelift runs without its optimizer, which would undo the interleaving of unrolled loops. The CLIF is the same
//! for all targets, and is written in the shapes that their instruction selectors know.

mod arithmetic;
mod control;
mod memory;
mod translator;

use std::sync::{Mutex, PoisonError};

use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::Function;
use cranelift_codegen::isa::{self, CallConv, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_module::{FuncId, ModuleReloc};
use xlift_hlo::{Error, Result};

use crate::link::Code;
use crate::loops::Procedure;

/// The width of this emitter's vectors.
pub const VECTOR_BYTES: usize = 16;

/// The CLIF of a procedure, which is the same on every machine.
pub fn clif(procedure: &Procedure) -> String {
    let mut function = Function::new();
    translator::translate(procedure, CallConv::SystemV, &mut function);
    function.display().to_string()
}

/// The host's instruction set, with all its extensions or with none.
pub(crate) fn host(extensions: bool) -> Result<OwnedTargetIsa> {
    let target: isa::Builder = cranelift_native::builder_with_options(extensions).map_err(failure)?;
    let mut flags = settings::builder();
    for (name, value) in [
        ("opt_level", "none"),
        ("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }),
        ("unwind_info", "false"),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
    ] {
        flags.set(name, value).map_err(failure)?;
    }
    target.finish(settings::Flags::new(flags)).map_err(failure)
}

fn failure(cause: impl std::fmt::Debug) -> Error {
    Error::Internal(format!("Cranelift failed: {cause:?}"))
}

/// Compiles procedures for one target, from any number of threads.
pub(crate) struct Emitter {
    target: OwnedTargetIsa,
    /// Contexts that are not in use, kept for their allocations.
    idle: Mutex<Vec<Context>>,
}

impl Emitter {
    pub(crate) fn new(target: OwnedTargetIsa) -> Self {
        Self { target, idle: Mutex::default() }
    }

    pub(crate) fn compile(&self, procedure: &Procedure) -> Result<Code> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let mut context = idle().pop().unwrap_or_else(Context::new);
        translator::translate(procedure, self.target.default_call_conv(), &mut context.func);
        let compiled = context.compile(&*self.target, &mut ControlPlane::default());
        let buffer = &compiled.map_err(|error| failure(error.inner))?.buffer;
        let (bytes, relocations) = (buffer.data().to_vec(), buffer.relocs().to_vec());
        let relocations = relocations
            .iter()
            .map(|relocation| ModuleReloc::from_mach_reloc(relocation, &context.func, FuncId::from_u32(0)))
            .collect();
        context.clear();
        idle().push(context);
        Ok(Code { bytes, entry: 0, relocations })
    }
}
