//! The files in `adapter`, compiled once for each release, which they know as `api`.
#![allow(clippy::duplicate_mod)]

#[path = "adapter"]
pub mod first {
    #[cfg(feature = "first-release")]
    use first_release as api;
    // This lets clippy run on a bare checkout. `main` refuses to run so.
    #[cfg(not(feature = "first-release"))]
    use snapwire as api;

    mod convert;
    pub mod release;
    mod room;
    mod stream;
}

#[path = "adapter"]
pub mod today {
    use snapwire as api;

    mod convert;
    pub mod release;
    mod room;
    mod stream;
}
