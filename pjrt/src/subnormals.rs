//! Keeping subnormals on a caller's thread. JAX compiles on threads that flush them, which would change folded values.

use std::arch::asm;

/// The bits of the control register that flush subnormal results and operands.
const FLUSHING: u64 = if cfg!(target_arch = "x86_64") { 1 << 15 | 1 << 6 } else { 1 << 24 };

/// While it lives, this thread keeps subnormals, and so does any thread that it starts.
pub struct Kept {
    before: u64,
}

impl Kept {
    pub fn begin() -> Self {
        let before = control();
        if before & FLUSHING != 0 {
            set_control(before & !FLUSHING);
        }
        Self { before }
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        if self.before & FLUSHING != 0 {
            set_control(self.before);
        }
    }
}

#[cfg(target_arch = "x86_64")]
fn control() -> u64 {
    let mut bits = 0u32;
    // SAFETY: it writes only `bits`.
    unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut bits, options(nostack, preserves_flags)) };
    bits.into()
}

#[cfg(target_arch = "x86_64")]
fn set_control(bits: u64) {
    // SAFETY: this is the mode that Rust code expects, or the caller's own on the way back to it.
    unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const bits, options(nostack)) };
}

#[cfg(target_arch = "aarch64")]
fn control() -> u64 {
    let bits;
    // SAFETY: it only reads the register.
    unsafe { asm!("mrs {}, fpcr", out(reg) bits, options(nostack, preserves_flags)) };
    bits
}

#[cfg(target_arch = "aarch64")]
fn set_control(bits: u64) {
    // SAFETY: this is the mode that Rust code expects, or the caller's own on the way back to it.
    unsafe { asm!("msr fpcr, {}", in(reg) bits, options(nostack, preserves_flags)) };
}
