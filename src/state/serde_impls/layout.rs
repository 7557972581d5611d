//! Which fields each kind of state has. A format without keys, such as postcard, relies on their order.

use crate::state::net_state::NetState;
use crate::state::short_keys::{Shape, StateKey, StateKind};

/// The struct names that are given to formats that write or check them.
pub(super) const STATE_NAME: &str = "NetState";
pub(super) const AXES_NAME: &str = "Axes";

/// The kind and the dimension of a state that has motion.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Layout {
    pub kind: StateKind,
    pub is_planar: bool,
}

impl Layout {
    /// The layout for each number that [`Self::tag`] gives.
    pub const BY_TAG: [Option<Self>; 5] = [
        None,
        Some(Self { kind: StateKind::Body, is_planar: true }),
        Some(Self { kind: StateKind::Body, is_planar: false }),
        Some(Self { kind: StateKind::Mover, is_planar: true }),
        Some(Self { kind: StateKind::Mover, is_planar: false }),
    ];

    /// The number that precedes a [`NetState`] in a binary format. Saved data holds it, so it must not change.
    pub fn tag(state: &NetState) -> u8 {
        match state {
            NetState::Empty => 0,
            NetState::Body2(_) => 1,
            NetState::Body3(_) => 2,
            NetState::Mover2(_) => 3,
            NetState::Mover3(_) => 4,
        }
    }

    /// The names of the fields, in the order in which they are written.
    pub fn fields(self) -> &'static [&'static str] {
        match self.kind {
            StateKind::Body => &["p", "r", "lv", "av", "s", "kin", "locks"],
            StateKind::Mover => &["p", "r", "fv", "ahv", "crouch", "v"],
        }
    }

    pub fn shape(self, key: StateKey) -> Shape {
        match key {
            StateKey::Asleep | StateKey::Crouching | StateKey::Kinematic => Shape::BOOLEAN,
            StateKey::Locks => Shape::NUMBER,
            StateKey::Rotation | StateKey::AngularVelocity if self.is_planar => Shape::NUMBER,
            StateKey::Rotation => Shape::XYZW,
            _ if self.is_planar => Shape::XY,
            _ => Shape::XYZ,
        }
    }
}
