//! Runs the hot loops with the best instructions that the processor has. The results are the same.

/// Runs `work`, compiled for AVX2 and BMI2 where they exist. Only what is inlined into it gains, so pass
/// an `#[inline(always)]` closure.
#[inline(always)]
pub(crate) fn accelerated<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
        fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        if super::shortcut::Shortcut::Avx2.is_open()
            && is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("popcnt")
        {
            // SAFETY: the function is safe code, and asks only for the features that were just detected.
            // `docs/performance.md` has the gain.
            #[allow(unsafe_code)]
            return unsafe { with_avx2(work) };
        }
    }
    work()
}

/// Has a value of up to two cache lines loaded in the background. It does nothing but on x86-64.
#[inline(always)]
pub(crate) fn prefetch<T>(value: &T) {
    let start = std::ptr::from_ref(value).cast::<i8>();
    for _line in [start, start.wrapping_add(size_of::<T>() - 1)] {
        // SAFETY: it needs only SSE, which every x86-64 has, and it neither reads nor writes.
        #[cfg(target_arch = "x86_64")]
        #[allow(unsafe_code)]
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_line);
        }
    }
}
