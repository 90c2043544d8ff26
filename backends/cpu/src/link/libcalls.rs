//! The functions that Cranelift calls in place of instructions that older x86-64 processors lack.

use cranelift_codegen::ir::LibCall;

/// The address of a `LibCall`, given by its name.
pub(super) fn address(name: &str) -> Option<*const u8> {
    macro_rules! method {
        ($ty:ident::$method:ident($($argument:ident),+)) => {{
            extern "C" fn call($($argument: $ty),+) -> $ty {
                $ty::$method($($argument),+)
            }
            call as *const u8
        }};
    }
    Some(match name.parse().ok()? {
        LibCall::CeilF32 => method!(f32::ceil(x)),
        LibCall::CeilF64 => method!(f64::ceil(x)),
        LibCall::FloorF32 => method!(f32::floor(x)),
        LibCall::FloorF64 => method!(f64::floor(x)),
        LibCall::TruncF32 => method!(f32::trunc(x)),
        LibCall::TruncF64 => method!(f64::trunc(x)),
        LibCall::NearestF32 => method!(f32::round_ties_even(x)),
        LibCall::NearestF64 => method!(f64::round_ties_even(x)),
        LibCall::FmaF32 => method!(f32::mul_add(a, b, c)),
        LibCall::FmaF64 => method!(f64::mul_add(a, b, c)),
        #[cfg(target_arch = "x86_64")]
        LibCall::X86Pshufb => x86::shuffle_bytes as *const u8,
        _ => return None,
    })
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::__m128i;

    /// SSSE3's `pshufb`.
    #[expect(improper_ctypes_definitions, reason = "Cranelift passes vectors in SSE registers, as the C ABI does")]
    pub(super) extern "C" fn shuffle_bytes(source: __m128i, picks: __m128i) -> __m128i {
        let [source, picks]: [[u8; 16]; 2] = bytemuck::cast([source, picks]);
        bytemuck::cast(picks.map(|pick| if pick < 0x80 { source[usize::from(pick % 16)] } else { 0 }))
    }
}
