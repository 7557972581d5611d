//! The fast paths, each of which has to give exactly what its general path gives.
//!
//! Unit tests close them to compare the two. In any other build they are always open, at no cost.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shortcut {
    /// The hot loops, compiled for AVX2.
    #[cfg(target_arch = "x86_64")]
    Avx2,
    /// Quantising and storing the usual body.
    Set,
    /// Turning the usual body back into floats.
    Restore,
    /// Writing a run of plain updates.
    Write,
    /// Reading a run of plain updates, in version 1.
    Read,
    /// Keeping and applying a run of plain updates, in version 2.
    Apply,
}

#[cfg(test)]
thread_local! {
    static CLOSED: std::cell::Cell<Option<Shortcut>> = const { std::cell::Cell::new(None) };
}

impl Shortcut {
    #[cfg(not(test))]
    #[inline(always)]
    pub fn is_open(self) -> bool {
        true
    }

    #[cfg(test)]
    pub fn is_open(self) -> bool {
        CLOSED.get() != Some(self)
    }

    /// Runs `work` with this fast path closed.
    #[cfg(test)]
    pub fn without<R>(self, work: impl FnOnce() -> R) -> R {
        CLOSED.set(Some(self));
        let result = work();
        CLOSED.set(None);
        result
    }
}
