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
        if is_x86_feature_detected!("avx2")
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
