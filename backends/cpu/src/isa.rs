//! The instruction sets that the backend has code for.

/// The instructions that generated code and library routines may use. Each set includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Isa {
    /// What every CPU of the target architecture has.
    Portable,
    /// x86-64 with AVX2, FMA, F16C and BMI2.
    Avx2,
    /// The same with AVX-512 F, VL, BW and DQ.
    Avx512,
}

impl Isa {
    /// Every set, narrowest first.
    pub const ALL: [Self; 3] = [Self::Portable, Self::Avx2, Self::Avx512];

    /// The widest set that this machine runs.
    pub fn detect() -> Self {
        #[cfg(target_arch = "x86_64")]
        {
            macro_rules! has {
                ($($feature:tt),*) => { $(is_x86_feature_detected!($feature))&&* };
            }
            if has!("avx2", "fma", "f16c", "bmi2", "popcnt") {
                return if has!("avx512f", "avx512vl", "avx512bw", "avx512dq") { Self::Avx512 } else { Self::Avx2 };
            }
        }
        Self::Portable
    }

    /// The width of the vectors in generated code. The wide emitter follows the System V calling convention.
    pub(crate) fn vector_bytes(self) -> usize {
        match self {
            Self::Avx2 if cfg!(unix) => 32,
            Self::Avx512 if cfg!(unix) => 64,
            _ => crate::cranelift::VECTOR_BYTES,
        }
    }

    /// Its name in `XLIFT_CPU_ISA`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Portable => "portable",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
        }
    }
}
