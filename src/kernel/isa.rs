//! Which instruction set the kernels use.

/// An instruction set that this processor has: holding one is the proof that kernels rely on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Isa {
    Portable,
    /// That of every 64-bit Arm processor. A kernel without such a form runs its portable one.
    Neon,
    /// AVX2 with F16C, FMA and the bit instructions of its time. Only this file makes the value.
    #[cfg(target_arch = "x86_64")]
    Avx2(Detected),
}

#[cfg(target_arch = "x86_64")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Detected(());

/// Calls a kernel in `portable`, or its twin in `avx2` or `neon`.
macro_rules! dispatch {
    ($isa:expr, $kernel:ident($($argument:expr),*)) => {
        match $isa {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: an `Isa::Avx2` exists only where AVX2 was detected.
            Isa::Avx2(_) => unsafe { avx2::$kernel($($argument),*) },
            #[cfg(target_arch = "aarch64")]
            // SAFETY: the target has NEON.
            Isa::Neon => unsafe { neon::$kernel($($argument),*) },
            _ => portable::$kernel($($argument),*),
        }
    };
}
pub(super) use dispatch;

impl Isa {
    pub fn best() -> Self {
        #[cfg(target_arch = "x86_64")]
        {
            // Unlike a `LazyLock`, this cannot be caught half made by a fork.
            use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
            static HAS_AVX2: AtomicU8 = AtomicU8::new(u8::MAX);
            if HAS_AVX2.load(Relaxed) == u8::MAX {
                HAS_AVX2.store(has_avx2().into(), Relaxed);
            }
            if HAS_AVX2.load(Relaxed) == 1 {
                return Self::Avx2(Detected(()));
            }
        }
        match cfg!(target_arch = "aarch64") {
            true => Self::Neon,
            false => Self::Portable,
        }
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
            Self::Portable | Self::Neon => task(),
            #[cfg(target_arch = "x86_64")]
            // SAFETY: an `Isa::Avx2` exists only where these were detected.
            Self::Avx2(_) => unsafe { with_avx2(task) },
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[cold]
fn has_avx2() -> bool {
    macro_rules! has {
        ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
    }
    has!("avx2" "f16c" "fma" "bmi1" "bmi2" "movbe")
}
