//! Vector instructions, each in all its widths and in both its encodings.

use iced_x86::Code::{self, *};
use xlift_codegen::kernel::Type::{self, F32, F64, I32, I64};
use xlift_codegen::kernel::{Binary, Conversion, Unary};

use super::machine::{Encoding, Width};

/// An instruction on whole vectors, named by its widest form in AVX2 and in AVX-512. Either may be `INVALID`.
#[derive(Clone, Copy)]
pub(super) struct Packed(pub Code, pub Code);

impl Packed {
    pub(super) fn exists(self, encoding: Encoding) -> bool {
        encoding.pick(self.0, self.1) != INVALID
    }

    /// The form whose widest operand has this width. iced lists each form right after the one of half its width.
    pub(super) fn code(self, encoding: Encoding, width: Width) -> Code {
        let widest = encoding.pick(self.0, self.1);
        let halvings = (encoding.vector_bytes() / width.bytes()).ilog2() as usize;
        let code = Code::try_from(widest as usize - halvings).unwrap_or(INVALID);
        debug_assert_eq!(code.mnemonic(), widest.mnemonic(), "{widest:?} has no form for {width:?}");
        code
    }
}

/// The first for a 32-bit type, and the second for a 64-bit one.
pub(super) fn sized<T>(ty: Type, narrow: T, wide: T) -> T {
    if ty.bits() == 64 { wide } else { narrow }
}

/// An instruction that only AVX-512 has.
pub(super) fn evex(ty: Type, narrow: Code, wide: Code) -> Packed {
    Packed(INVALID, sized(ty, narrow, wide))
}

/// An instruction that only AVX2 has.
pub(super) fn vex(ty: Type, narrow: Code, wide: Code) -> Packed {
    Packed(sized(ty, narrow, wide), INVALID)
}

pub(super) const LOAD: Packed = Packed(VEX_Vmovups_ymm_ymmm256, EVEX_Vmovups_zmm_k1z_zmmm512);
pub(super) const STORE: Packed = Packed(VEX_Vmovups_ymmm256_ymm, EVEX_Vmovups_zmmm512_k1z_zmm);
pub(super) const STREAM: Packed = Packed(VEX_Vmovntps_m256_ymm, EVEX_Vmovntps_m512_zmm);
pub(super) const SHUFFLE_BYTES: Packed = Packed(VEX_Vpshufb_ymm_ymm_ymmm256, INVALID);

pub(super) fn broadcast(ty: Type) -> Packed {
    let narrow = Packed(VEX_Vpbroadcastd_ymm_xmmm32, EVEX_Vpbroadcastd_zmm_k1z_xmmm32);
    sized(ty, narrow, Packed(VEX_Vpbroadcastq_ymm_xmmm64, EVEX_Vpbroadcastq_zmm_k1z_xmmm64))
}

/// Its shifts treat large amounts as loop IR does.
pub(super) fn binary(op: Binary, ty: Type) -> Packed {
    use Binary::*;
    match (op, ty) {
        (Add, F32) => Packed(VEX_Vaddps_ymm_ymm_ymmm256, EVEX_Vaddps_zmm_k1z_zmm_zmmm512b32_er),
        (Add, F64) => Packed(VEX_Vaddpd_ymm_ymm_ymmm256, EVEX_Vaddpd_zmm_k1z_zmm_zmmm512b64_er),
        (Add, I32) => Packed(VEX_Vpaddd_ymm_ymm_ymmm256, EVEX_Vpaddd_zmm_k1z_zmm_zmmm512b32),
        (Add, I64) => Packed(VEX_Vpaddq_ymm_ymm_ymmm256, EVEX_Vpaddq_zmm_k1z_zmm_zmmm512b64),
        (Sub, F32) => Packed(VEX_Vsubps_ymm_ymm_ymmm256, EVEX_Vsubps_zmm_k1z_zmm_zmmm512b32_er),
        (Sub, F64) => Packed(VEX_Vsubpd_ymm_ymm_ymmm256, EVEX_Vsubpd_zmm_k1z_zmm_zmmm512b64_er),
        (Sub, I32) => Packed(VEX_Vpsubd_ymm_ymm_ymmm256, EVEX_Vpsubd_zmm_k1z_zmm_zmmm512b32),
        (Sub, I64) => Packed(VEX_Vpsubq_ymm_ymm_ymmm256, EVEX_Vpsubq_zmm_k1z_zmm_zmmm512b64),
        (Mul, F32) => Packed(VEX_Vmulps_ymm_ymm_ymmm256, EVEX_Vmulps_zmm_k1z_zmm_zmmm512b32_er),
        (Mul, F64) => Packed(VEX_Vmulpd_ymm_ymm_ymmm256, EVEX_Vmulpd_zmm_k1z_zmm_zmmm512b64_er),
        (Mul, I32) => Packed(VEX_Vpmulld_ymm_ymm_ymmm256, EVEX_Vpmulld_zmm_k1z_zmm_zmmm512b32),
        (Mul, I64) => Packed(INVALID, EVEX_Vpmullq_zmm_k1z_zmm_zmmm512b64),
        (Div, F32) => Packed(VEX_Vdivps_ymm_ymm_ymmm256, EVEX_Vdivps_zmm_k1z_zmm_zmmm512b32_er),
        (Div, F64) => Packed(VEX_Vdivpd_ymm_ymm_ymmm256, EVEX_Vdivpd_zmm_k1z_zmm_zmmm512b64_er),
        (Greater, F32) => Packed(VEX_Vmaxps_ymm_ymm_ymmm256, EVEX_Vmaxps_zmm_k1z_zmm_zmmm512b32_sae),
        (Greater, F64) => Packed(VEX_Vmaxpd_ymm_ymm_ymmm256, EVEX_Vmaxpd_zmm_k1z_zmm_zmmm512b64_sae),
        (Greater, I32) => Packed(VEX_Vpmaxsd_ymm_ymm_ymmm256, EVEX_Vpmaxsd_zmm_k1z_zmm_zmmm512b32),
        (Greater, I64) => Packed(INVALID, EVEX_Vpmaxsq_zmm_k1z_zmm_zmmm512b64),
        (Lesser, F32) => Packed(VEX_Vminps_ymm_ymm_ymmm256, EVEX_Vminps_zmm_k1z_zmm_zmmm512b32_sae),
        (Lesser, F64) => Packed(VEX_Vminpd_ymm_ymm_ymmm256, EVEX_Vminpd_zmm_k1z_zmm_zmmm512b64_sae),
        (Lesser, I32) => Packed(VEX_Vpminsd_ymm_ymm_ymmm256, EVEX_Vpminsd_zmm_k1z_zmm_zmmm512b32),
        (Lesser, I64) => Packed(INVALID, EVEX_Vpminsq_zmm_k1z_zmm_zmmm512b64),
        (And, I32) => Packed(VEX_Vpand_ymm_ymm_ymmm256, EVEX_Vpandd_zmm_k1z_zmm_zmmm512b32),
        (And, I64) => Packed(VEX_Vpand_ymm_ymm_ymmm256, EVEX_Vpandq_zmm_k1z_zmm_zmmm512b64),
        (Or, I32) => Packed(VEX_Vpor_ymm_ymm_ymmm256, EVEX_Vpord_zmm_k1z_zmm_zmmm512b32),
        (Or, I64) => Packed(VEX_Vpor_ymm_ymm_ymmm256, EVEX_Vporq_zmm_k1z_zmm_zmmm512b64),
        (Xor, I32) => Packed(VEX_Vpxor_ymm_ymm_ymmm256, EVEX_Vpxord_zmm_k1z_zmm_zmmm512b32),
        (Xor, I64) => Packed(VEX_Vpxor_ymm_ymm_ymmm256, EVEX_Vpxorq_zmm_k1z_zmm_zmmm512b64),
        (Shl, I32) => Packed(VEX_Vpsllvd_ymm_ymm_ymmm256, EVEX_Vpsllvd_zmm_k1z_zmm_zmmm512b32),
        (Shl, I64) => Packed(VEX_Vpsllvq_ymm_ymm_ymmm256, EVEX_Vpsllvq_zmm_k1z_zmm_zmmm512b64),
        (Shr, I32) => Packed(VEX_Vpsrlvd_ymm_ymm_ymmm256, EVEX_Vpsrlvd_zmm_k1z_zmm_zmmm512b32),
        (Shr, I64) => Packed(VEX_Vpsrlvq_ymm_ymm_ymmm256, EVEX_Vpsrlvq_zmm_k1z_zmm_zmmm512b64),
        (Sar, I32) => Packed(VEX_Vpsravd_ymm_ymm_ymmm256, EVEX_Vpsravd_zmm_k1z_zmm_zmmm512b32),
        (Sar, I64) => Packed(INVALID, EVEX_Vpsravq_zmm_k1z_zmm_zmmm512b64),
        _ => Packed(INVALID, INVALID),
    }
}

/// The form of a float op that reads only one value from memory.
pub(super) fn binary_on_cell(op: Binary, ty: Type, encoding: Encoding) -> Option<Code> {
    use Binary::*;
    Some(match (op, ty) {
        (Add, F32) => encoding.pick(VEX_Vaddss_xmm_xmm_xmmm32, EVEX_Vaddss_xmm_k1z_xmm_xmmm32_er),
        (Add, F64) => encoding.pick(VEX_Vaddsd_xmm_xmm_xmmm64, EVEX_Vaddsd_xmm_k1z_xmm_xmmm64_er),
        (Sub, F32) => encoding.pick(VEX_Vsubss_xmm_xmm_xmmm32, EVEX_Vsubss_xmm_k1z_xmm_xmmm32_er),
        (Sub, F64) => encoding.pick(VEX_Vsubsd_xmm_xmm_xmmm64, EVEX_Vsubsd_xmm_k1z_xmm_xmmm64_er),
        (Mul, F32) => encoding.pick(VEX_Vmulss_xmm_xmm_xmmm32, EVEX_Vmulss_xmm_k1z_xmm_xmmm32_er),
        (Mul, F64) => encoding.pick(VEX_Vmulsd_xmm_xmm_xmmm64, EVEX_Vmulsd_xmm_k1z_xmm_xmmm64_er),
        _ => return None,
    })
}

pub(super) fn shift_by_constant(op: Binary, ty: Type) -> Packed {
    match (op, ty) {
        (Binary::Shl, I32) => Packed(VEX_Vpslld_ymm_ymm_imm8, EVEX_Vpslld_zmm_k1z_zmmm512b32_imm8),
        (Binary::Shl, I64) => Packed(VEX_Vpsllq_ymm_ymm_imm8, EVEX_Vpsllq_zmm_k1z_zmmm512b64_imm8),
        (Binary::Shr, I32) => Packed(VEX_Vpsrld_ymm_ymm_imm8, EVEX_Vpsrld_zmm_k1z_zmmm512b32_imm8),
        (Binary::Shr, I64) => Packed(VEX_Vpsrlq_ymm_ymm_imm8, EVEX_Vpsrlq_zmm_k1z_zmmm512b64_imm8),
        (Binary::Sar, I32) => Packed(VEX_Vpsrad_ymm_ymm_imm8, EVEX_Vpsrad_zmm_k1z_zmmm512b32_imm8),
        (Binary::Sar, I64) => Packed(INVALID, EVEX_Vpsraq_zmm_k1z_zmmm512b64_imm8),
        _ => Packed(INVALID, INVALID),
    }
}

pub(super) fn unary(op: Unary, ty: Type) -> Packed {
    match (op, ty) {
        (Unary::Sqrt, F32) => Packed(VEX_Vsqrtps_ymm_ymmm256, EVEX_Vsqrtps_zmm_k1z_zmmm512b32_er),
        (Unary::Sqrt, _) => Packed(VEX_Vsqrtpd_ymm_ymmm256, EVEX_Vsqrtpd_zmm_k1z_zmmm512b64_er),
        (_, F32) => Packed(VEX_Vroundps_ymm_ymmm256_imm8, EVEX_Vrndscaleps_zmm_k1z_zmmm512b32_imm8_sae),
        _ => Packed(VEX_Vroundpd_ymm_ymmm256_imm8, EVEX_Vrndscalepd_zmm_k1z_zmmm512b64_imm8_sae),
    }
}

/// The forms that overwrite the addend, that take a factor from memory, and that take the addend from memory.
pub(super) fn multiply_add(ty: Type) -> [Packed; 3] {
    let single = [
        Packed(VEX_Vfmadd231ps_ymm_ymm_ymmm256, EVEX_Vfmadd231ps_zmm_k1z_zmm_zmmm512b32_er),
        Packed(VEX_Vfmadd132ps_ymm_ymm_ymmm256, EVEX_Vfmadd132ps_zmm_k1z_zmm_zmmm512b32_er),
        Packed(VEX_Vfmadd213ps_ymm_ymm_ymmm256, EVEX_Vfmadd213ps_zmm_k1z_zmm_zmmm512b32_er),
    ];
    let double = [
        Packed(VEX_Vfmadd231pd_ymm_ymm_ymmm256, EVEX_Vfmadd231pd_zmm_k1z_zmm_zmmm512b64_er),
        Packed(VEX_Vfmadd132pd_ymm_ymm_ymmm256, EVEX_Vfmadd132pd_zmm_k1z_zmm_zmmm512b64_er),
        Packed(VEX_Vfmadd213pd_ymm_ymm_ymmm256, EVEX_Vfmadd213pd_zmm_k1z_zmm_zmmm512b64_er),
    ];
    sized(ty, single, double)
}

/// Between two different types.
pub(super) fn convert(conversion: Conversion, from: Type, to: Type) -> Packed {
    match (from, to) {
        (I32, I64) if conversion == Conversion::ZeroExtend => {
            Packed(VEX_Vpmovzxdq_ymm_xmmm128, EVEX_Vpmovzxdq_zmm_k1z_ymmm256)
        }
        (I32, I64) => Packed(VEX_Vpmovsxdq_ymm_xmmm128, EVEX_Vpmovsxdq_zmm_k1z_ymmm256),
        (I32, F32) => Packed(VEX_Vcvtdq2ps_ymm_ymmm256, EVEX_Vcvtdq2ps_zmm_k1z_zmmm512b32_er),
        (I32, F64) => Packed(VEX_Vcvtdq2pd_ymm_xmmm128, EVEX_Vcvtdq2pd_zmm_k1z_ymmm256b32_er),
        (I64, F32) => Packed(INVALID, EVEX_Vcvtqq2ps_ymm_k1z_zmmm512b64_er),
        (I64, F64) => Packed(INVALID, EVEX_Vcvtqq2pd_zmm_k1z_zmmm512b64_er),
        (F32, I32) => Packed(VEX_Vcvttps2dq_ymm_ymmm256, EVEX_Vcvttps2dq_zmm_k1z_zmmm512b32_sae),
        (F32, I64) => Packed(INVALID, EVEX_Vcvttps2qq_zmm_k1z_ymmm256b32_sae),
        (F32, F64) => Packed(VEX_Vcvtps2pd_ymm_xmmm128, EVEX_Vcvtps2pd_zmm_k1z_ymmm256b32_sae),
        (F64, I32) => Packed(VEX_Vcvttpd2dq_xmm_ymmm256, EVEX_Vcvttpd2dq_ymm_k1z_zmmm512b64_sae),
        (F64, I64) => Packed(INVALID, EVEX_Vcvttpd2qq_zmm_k1z_zmmm512b64_sae),
        (F64, F32) => Packed(VEX_Vcvtpd2ps_xmm_ymmm256, EVEX_Vcvtpd2ps_ymm_k1z_zmmm512b64_er),
        _ => Packed(INVALID, INVALID),
    }
}
