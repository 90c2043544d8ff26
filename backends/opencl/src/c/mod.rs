//! OpenCL C 1.2 for kernels in thread IR.
//!
//! The text leaves a compiler no freedom. Integers are unsigned, so they wrap. Memory is accessed through types that may
//! alias. Each op is a statement of its own, contraction is off, and the only built-in functions are exact ones.

mod expression;
mod memory;
mod statement;

use std::fmt::{self, Display, Formatter};

use xlift_gpu::ir::{Kernel, Type};

/// Narrow floats are bits in integers, so no kernel needs `cl_khr_fp16`. A build may qualify every `ACCESS` to memory.
const PRELUDE: &str = "\
#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#if defined cl_khr_int64_base_atomics && defined cl_khr_int64_extended_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#endif
#ifndef ACCESS
#define ACCESS
#endif
#define CELL(type, name) typedef ACCESS type __attribute__((may_alias)) name
CELL(char, s8); CELL(uchar, b8); CELL(short, s16); CELL(ushort, b16);
CELL(uint, b32); CELL(uint2, b32x2); CELL(uint4, b32x4); CELL(ulong, b64); CELL(ulong2, b64x2);
";

/// The size of the subgroups of a kernel that shuffles. Only Intel's extensions let a kernel ask for one.
pub const SUBGROUP: usize = 16;

/// How many buffers fit in so many bytes of parameters, with room left for scalars. Each is a pointer and an offset.
pub const fn buffers_within(bytes: usize) -> usize {
    (bytes / 16).saturating_sub(1)
}

/// One program with a function for each kernel. They were mapped for an OpenCL device.
pub fn program(kernels: &[&Kernel]) -> String {
    let functions = kernels.iter().map(|kernel| Printer { kernel, shuffles: kernel.shuffles() }.to_string());
    PRELUDE.to_owned() + &String::from_iter(functions)
}

#[derive(Clone, Copy)]
struct Printer<'a> {
    kernel: &'a Kernel,
    shuffles: bool,
}

impl Display for Printer<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Kernel { buffers, scalars, threads, shared_bytes, .. } = *self.kernel;
        let pointers = (0..buffers).map(|number| format!("global uchar *buffer{number}, ulong start{number}"));
        let parameters = Vec::from_iter(pointers.chain((0..scalars).map(|number| format!("uint scalar{number}"))));
        writeln!(f, "\nkernel __attribute__((reqd_work_group_size({threads}, 1, 1)))")?;
        if self.shuffles {
            writeln!(f, "__attribute__((intel_reqd_sub_group_size({SUBGROUP})))")?;
        }
        writeln!(f, "void {}(\n    {}) {{", self.kernel.symbol(), parameters.join(",\n    "))?;
        if shared_bytes > 0 {
            writeln!(f, "  local uchar scratch[{shared_bytes}] __attribute__((aligned(16)));")?;
        }
        (0..buffers).try_for_each(|number| writeln!(f, "  buffer{number} += start{number};"))?;
        self.block(f, &self.kernel.body, 2)?;
        writeln!(f, "}}")
    }
}

/// The type of a register.
fn type_name(ty: Type) -> &'static str {
    match ty {
        Type::Bool => "bool",
        Type::I32 => "uint",
        Type::I64 => "ulong",
        Type::F32 => "float",
        Type::F64 => "double",
    }
}

/// The type of a number with a sign.
fn signed_name(ty: Type) -> &'static str {
    type_name(ty).trim_start_matches('u')
}
