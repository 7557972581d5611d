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
    /// A 3D body at rest at the origin.
    pub const ORIGIN: Self = Self {
        position: Triple::ZERO,
        linear: Triple::ZERO,
        angular: Triple::ZERO,
        rotation: Triple::ZERO,
        air: Triple::ZERO,
        flags: Flags(0),
    };

    #[inline(always)]
    pub fn axes(&self) -> [i32x4; 3] {
        wide::bytemuck::cast([self.position.0, self.linear.0, self.angular.0, self.rotation.0])
    }

    /// Equality for bodies. Unlike `==`, which compares bytes in memory, this leaves a new state in registers.
    #[inline(always)]
    pub fn is_same_body(&self, other: &Self) -> bool {
        let ([a, b, c], [x, y, z]) = (self.axes(), other.axes());
        (a.simd_eq(x) & b.simd_eq(y) & c.simd_eq(z)).all() && self.flags == other.flags
    }

    /// Whether a replica would keep the state where it is.
    #[inline(always)]
    pub fn is_at_rest(&self) -> bool {
        let zero = |vector: Triple| vector == Triple::ZERO;
        zero(self.linear) && zero(self.angular) || !self.flags.is_mover() && self.flags.is_asleep()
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

/// The kind (3 bits), the asleep bit, the kinematic bit, the axis locks (6 bits), and above those the chart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Flags(pub u32);

impl Flags {
    /// The bits below the chart.
    pub const SWITCH_BITS: u32 = 11;
    /// Set while a body sleeps or a mover crouches.
    pub const ASLEEP: u32 = 1 << 3;
    /// Set if a body is kinematic, or a mover has a real velocity.
    const KINEMATIC: u32 = 1 << 4;
    pub const EMPTY: Self = Self(Kind::Empty as u32);

    /// A mover passes whether it crouches as `asleep`, and whether it has a real velocity as `kinematic`.
    #[inline(always)]
    pub fn new(kind: Kind, asleep: bool, kinematic: bool, locks: u8) -> Self {
        Self(kind as u32 | u32::from(asleep) << 3 | u32::from(kinematic) << 4 | u32::from(locks) << 5)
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

    /// Only meaningful for a body.
    #[inline(always)]
    pub fn is_asleep(self) -> bool {
        self.0 & Self::ASLEEP != 0
    }

    /// Only meaningful for a body.
    #[inline(always)]
    pub fn is_kinematic(self) -> bool {
        self.0 & Self::KINEMATIC != 0
    }

    /// Only meaningful for a mover.
    #[inline(always)]
    pub fn is_crouching(self) -> bool {
        self.0 & Self::ASLEEP != 0
    }

    /// Only meaningful for a mover.
    #[inline(always)]
    pub fn has_velocity(self) -> bool {
        self.0 & Self::KINEMATIC != 0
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
