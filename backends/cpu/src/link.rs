//! From procedures to callable memory, in two phases: each is compiled on any thread, then all are linked at once.

mod disassemble;
mod libcalls;
#[cfg(test)]
mod tests;

use std::sync::{Mutex, PoisonError};

use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, ModuleError, ModuleReloc, ModuleRelocTarget};
use xlift_hlo::{Error, Result};

use crate::isa::Isa;
use crate::loops::{Entry, Procedure};
use crate::{cranelift, wide};

/// Each procedure starts a cache line, which also aligns its constants and loops.
const ALIGNMENT: usize = 64;

/// Compiles procedures for this machine, from any number of threads.
pub struct Compiler {
    portable: cranelift::Emitter,
}

impl Compiler {
    /// A compiler that uses every extension that the host has.
    pub fn new() -> Result<Self> {
        Ok(Self { portable: cranelift::Emitter::new(cranelift::host(true)?) })
    }

    /// Compiles with the emitter for the procedure's vector width. Only those of 16 bytes may make calls.
    pub fn compile(&self, procedure: &Procedure) -> Result<Code> {
        match procedure.vector_bytes {
            cranelift::VECTOR_BYTES => self.portable.compile(procedure),
            bytes if bytes <= Isa::detect().vector_bytes() => wide::compile(procedure),
            bytes => Err(Error::Internal(format!("this machine has no vectors of {bytes} bytes"))),
        }
    }
}

/// The machine code of one procedure, which has no address yet.
pub struct Code {
    /// Instructions and constants.
    pub(crate) bytes: Vec<u8>,
    /// The offset of the first instruction.
    pub(crate) entry: usize,
    /// Its calls. The index of a user name is the number of a procedure.
    pub(crate) relocations: Vec<ModuleReloc>,
}

/// Procedures in executable memory, which is freed when this is dropped.
pub struct Image {
    entries: Vec<Entry>,
    /// Used only to free the memory. The lock is there to make it `Sync`.
    module: Mutex<Option<JITModule>>,
}

impl Image {
    /// The procedure of this number. It may be called for as long as the image lives.
    pub fn entry(&self, number: usize) -> Entry {
        self.entries[number]
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        if let Some(module) = self.module.get_mut().unwrap_or_else(PoisonError::into_inner).take() {
            // SAFETY: callers of an entry promise that the image is alive, so none of its code is running.
            unsafe { module.free_memory() };
        }
    }
}

/// Places procedures in executable memory. They are numbered in the order given.
pub fn link(procedures: Vec<Code>) -> Result<Image> {
    if procedures.is_empty() {
        return Ok(Image { entries: Vec::new(), module: Mutex::new(None) });
    }
    // To the module they are one function: that takes one mapping, and keeps every call within reach.
    let mut bytes = Vec::with_capacity(procedures.iter().map(|code| code.bytes.len() + ALIGNMENT).sum());
    let mut starts = Vec::with_capacity(procedures.len());
    for code in &procedures {
        bytes.resize(bytes.len().next_multiple_of(ALIGNMENT), 0);
        starts.push(bytes.len());
        bytes.extend_from_slice(&code.bytes);
    }
    let out_of_memory = || Error::OutOfMemory { bytes: bytes.len(), purpose: "machine code".into() };
    i32::try_from(bytes.len()).map_err(|_| out_of_memory())?;
    let offsets: Vec<usize> = procedures.iter().zip(&starts).map(|(code, start)| start + code.entry).collect();
    let failure = |error| match error {
        ModuleError::Allocation { .. } => out_of_memory(),
        error => Error::Internal(format!("cannot link machine code: {error:?}")),
    };

    let mut builder = JITBuilder::with_isa(cranelift::host(true)?, Box::new(|libcall| libcall.to_string()));
    builder.symbol_lookup_fn(Box::new(libcalls::address));
    let mut image = Image { entries: Vec::new(), module: Mutex::new(None) };
    let module = image.module.get_mut().unwrap_or_else(PoisonError::into_inner).insert(JITModule::new(builder));
    let whole = module.declare_anonymous_function(&module.make_signature()).map_err(failure)?;

    let mut relocations = Vec::new();
    for (code, start) in procedures.into_iter().zip(starts) {
        for mut relocation in code.relocations {
            relocation.offset += start as u32;
            if let ModuleRelocTarget::User { index, .. } = relocation.name {
                let missing = || Error::Internal(format!("procedure {index} is called but not linked"));
                let offset = offsets.get(index as usize).ok_or_else(missing)?;
                relocation.name = ModuleRelocTarget::FunctionOffset(whole, *offset as u32);
            }
            relocations.push(relocation);
        }
    }
    module.define_function_bytes(whole, ALIGNMENT as u64, &bytes, &relocations).map_err(failure)?;
    module.finalize_definitions().map_err(failure)?;

    let base = module.get_finalized_function(whole);
    // SAFETY: each offset is that of a procedure's first instruction, and both emitters give it this signature.
    let entry = |offset| unsafe { std::mem::transmute::<*const u8, Entry>(base.add(offset)) };
    image.entries = offsets.into_iter().map(entry).collect();
    Ok(image)
}
