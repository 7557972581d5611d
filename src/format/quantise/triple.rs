use std::ops::{Add, Sub};

/// Three integers, whose sums and differences wrap.
#[derive(Clone, Copy, Debug, Default, Eq)]
pub(crate) struct Triple(pub [i32; 3]);

impl Triple {
    pub const ZERO: Self = Self([0; 3]);

    /// Unlike the standard library's, this is always inlined.
    #[inline(always)]
    pub fn from_fn(axis: impl Fn(usize) -> i32) -> Self {
        Self([axis(0), axis(1), axis(2)])
    }

    #[inline(always)]
    pub fn map(self, change: impl Fn(i32) -> i32) -> Self {
        Self([change(self.0[0]), change(self.0[1]), change(self.0[2])])
    }

    /// Chooses without a branch.
    #[inline(always)]
    pub fn or_if(self, condition: bool, other: Self) -> Self {
        Self::from_fn(|axis| if condition { other.0[axis] } else { self.0[axis] })
    }
}

/// A derived comparison is a call to `memcmp` in wasm.
impl PartialEq for Triple {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        let ([a, b, c], [x, y, z]) = (self.0, other.0);
        (a == x) & (b == y) & (c == z)
    }
}

impl Add for Triple {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self::from_fn(|axis| self.0[axis].wrapping_add(other.0[axis]))
    }
}

impl Sub for Triple {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self::from_fn(|axis| self.0[axis].wrapping_sub(other.0[axis]))
    }
}
