//! Which instruction set the kernels use.

/// An instruction set that this processor has: holding one is the proof that kernels rely on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Isa {
    Portable,
    /// AVX2 with F16C. Only [`Isa::best`] makes this value.
    #[cfg(target_arch = "x86_64")]
    Avx2(Detected),
}

#[cfg(target_arch = "x86_64")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Detected(());

impl Isa {
    pub fn best() -> Self {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("f16c") {
            return Self::Avx2(Detected(()));
        }
        Self::Portable
    }
}
