//! The wide emitter: it compiles procedures that make no call, for x86-64 with AVX2 or AVX-512.
//!
//! It takes four steps, none worse than n log n:
//!
//! 1. `select` turns statements into machine instructions on any number of variables.
//! 2. `liveness` gives each variable one interval, and merges those that should share a register.
//! 3. `allocate` gives each a home for its whole life: a register, a stack slot or the constant pool.
//! 4. `encode` writes the bytes. Where an instruction cannot read a home in memory, it uses a scratch register.

mod allocate;
mod assembler;
mod encode;
mod instructions;
mod liveness;
mod machine;
mod select;

use xlift_hlo::{Error, Result};

use self::machine::{Encoding, Width};
pub(crate) use self::select::has_primitive;
use crate::link::Code;
use crate::loops::Procedure;

/// Compiles a procedure that makes no call, in the instruction set that has its vectors.
pub(crate) fn compile(procedure: &Procedure) -> Result<Code> {
    let encoding = if procedure.vector_bytes == Width::Zmm.bytes() { Encoding::Evex } else { Encoding::Vex };
    let program = select::select(procedure, encoding);
    let program = program.ok_or_else(|| Error::Internal("wide code cannot make calls".into()))?;
    let allocation = allocate::allocate(&program, &liveness::analyze(&program));
    let code = encode::encode(&program, &allocation);
    code.map_err(|error| Error::Internal(format!("cannot encode an instruction: {error}")))
}
