//! Asking the processor for memory before it is used.

/// The bytes that one request fetches, at least.
const LINE: usize = 64;

/// Says that an address, which need not be valid, will be used soon.
#[inline(always)]
pub(crate) fn line<T>(_address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction, and it never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(_address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: as above.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) _address, options(nostack, readonly, preserves_flags));
    }
}

#[inline(always)]
pub(crate) fn all(bytes: &[u8]) {
    bytes.chunks(LINE).for_each(|chunk| line(chunk.as_ptr()));
}
