//! The instruction sets that the backend has code for.

/// The instructions that generated code and library routines may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Isa {
    /// What every CPU of the target architecture has.
    Portable,
    /// x86-64 with AVX2, FMA, F16C and BMI2.
    Avx2,
}

impl Isa {
    /// The widest set that this machine runs.
    pub fn detect() -> Self {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("f16c")
            && is_x86_feature_detected!("bmi2")
        {
            return Self::Avx2;
        }
        Self::Portable
    }
}
