use wide::i32x4;

use super::Triple;

/// A state in whole steps of its profile. A 2D state leaves z at zero and turns about it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub(crate) struct Quantised {
    pub position: Triple,
    /// A body's linear velocity. A mover's real velocity, or else the sum of its other two.
    pub linear: Triple,
    /// A body's angular velocity, or a mover's fall velocity.
    pub angular: Triple,
    /// A point of the rotation lattice, in the chart that `flags` names; in 2D, the angle.
    pub rotation: Triple,
    /// A mover's air velocity.
    pub air: Triple,
    pub flags: Flags,
}

impl Quantised {
    #[inline(always)]
    fn axes(&self) -> [i32x4; 3] {
        wide::bytemuck::cast([self.position.0, self.linear.0, self.angular.0, self.rotation.0])
    }

    /// Is `==` for a body. That compares bytes in memory, while this leaves a new state in registers.
    #[inline(always)]
    pub fn is_same_body(&self, other: &Self) -> bool {
        let ([a, b, c], [x, y, z]) = (self.axes(), other.axes());
        (a.simd_eq(x) & b.simd_eq(y) & c.simd_eq(z)).all() && self.flags == other.flags
    }

    /// Whether a replica would keep the state where it is.
    #[inline]
    pub fn is_at_rest(&self) -> bool {
        let zero = |vector: Triple| vector == Triple::ZERO;
        zero(self.linear) && zero(self.angular) || !self.flags.is_mover() && self.flags.toggle()
    }
}

/// The kinds of state, numbered so that one bit tells 2D and another a mover.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Body3 = 0,
    Body2 = 1,
    Mover3 = 2,
    Mover2 = 3,
    Empty = 4,
}

/// The kind (3 bits), the toggle, the option, the axis locks (6 bits), and above those the chart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Flags(pub u32);

impl Flags {
    /// The bits below the chart.
    pub const SWITCH_BITS: u32 = 11;
    /// Set while a body sleeps or a mover crouches.
    pub const TOGGLE: u32 = 1 << 3;
    pub const EMPTY: Self = Self(Kind::Empty as u32);

    #[inline(always)]
    pub fn new(kind: Kind, toggle: bool, option: bool, locks: u8) -> Self {
        Self(kind as u32 | u32::from(toggle) << 3 | u32::from(option) << 4 | u32::from(locks) << 5)
    }

    #[inline(always)]
    pub fn kind(self) -> Kind {
        match self.0 & 7 {
            0 => Kind::Body3,
            1 => Kind::Body2,
            2 => Kind::Mover3,
            3 => Kind::Mover2,
            _ => Kind::Empty,
        }
    }

    #[inline(always)]
    pub fn is_planar(self) -> bool {
        self.0 & 1 != 0
    }

    #[inline(always)]
    pub fn is_body(self) -> bool {
        self.0 & 6 == 0
    }

    #[inline(always)]
    pub fn is_mover(self) -> bool {
        self.0 & 2 != 0
    }

    #[inline(always)]
    pub fn toggle(self) -> bool {
        self.0 & Self::TOGGLE != 0
    }

    /// Whether a body is kinematic, or a mover has a real velocity.
    #[inline(always)]
    pub fn option(self) -> bool {
        self.0 & 1 << 4 != 0
    }

    #[inline(always)]
    pub fn locks(self) -> u8 {
        (self.0 >> 5) as u8 & 63
    }

    #[inline(always)]
    pub fn switches(self) -> u32 {
        self.0 % (1 << Self::SWITCH_BITS)
    }

    #[inline(always)]
    pub fn chart(self) -> u32 {
        self.0 >> Self::SWITCH_BITS
    }

    #[inline(always)]
    pub fn with_chart(self, chart: u32) -> Self {
        Self(self.switches() | chart << Self::SWITCH_BITS)
    }
}
