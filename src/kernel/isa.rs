//! Which instruction set the kernels use.

/// An instruction set that this processor has: holding one is the proof that kernels rely on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Isa {
    Portable,
    /// AVX2 with F16C, FMA and the bit instructions of its time. Only [`Isa::best`] makes this value.
    #[cfg(target_arch = "x86_64")]
    Avx2(Detected),
}

#[cfg(target_arch = "x86_64")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Detected(());

/// Calls a kernel in `portable` or its twin in `avx2`.
macro_rules! dispatch {
    ($isa:expr, $kernel:ident($($argument:expr),*)) => {
        match $isa {
            Isa::Portable => portable::$kernel($($argument),*),
            #[cfg(target_arch = "x86_64")]
            // SAFETY: an `Isa::Avx2` exists only where AVX2 was detected.
            Isa::Avx2(_) => unsafe { avx2::$kernel($($argument),*) },
        }
    };
}
pub(super) use dispatch;

impl Isa {
    pub fn best() -> Self {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("f16c")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("movbe")
        {
            return Self::Avx2(Detected(()));
        }
        Self::Portable
    }

    /// Runs plain code with this instruction set at the compiler's disposal. That reaches only what
    /// is inlined, so the closure and all that it calls in its loops are `#[inline(always)]`.
    #[inline(always)]
    pub fn compiled_for<T>(self, task: impl FnOnce() -> T) -> T {
        #[cfg(target_arch = "x86_64")]
        #[target_feature(enable = "avx2,fma,bmi1,bmi2,movbe")]
        fn with_avx2<T>(task: impl FnOnce() -> T) -> T {
            task()
        }
        match self {
            Self::Portable => task(),
            #[cfg(target_arch = "x86_64")]
            // SAFETY: an `Isa::Avx2` exists only where these were detected.
            Self::Avx2(_) => unsafe { with_avx2(task) },
        }
    }
}
