//! Tells an owner's own switch between dynamic and kinematic from what the room has asked of it.
//!
//! A captured state also says kinematic because the body is held, or was a kinematic replica a moment ago, and
//! a hand-made state may never say so at all. So only a change counts: the flag has to agree with the entity's
//! record first, and then differ from it.

use crate::state::{NetState, Timestamp};

#[derive(Clone, Copy, Debug, Default)]
pub struct KindWatch {
    /// The owner's last state had the flag of the record, or would have if it had given one.
    pub agrees: bool,
    /// When the owner last switched the body to kinematic.
    pub made_kinematic_at: Option<Timestamp>,
}

/// A body's kinematic flag. Other states have none.
pub fn kinematic_flag(state: &NetState) -> Option<bool> {
    match state {
        NetState::Body2(body) => Some(body.kinematic),
        NetState::Body3(body) => Some(body.kinematic),
        _ => None,
    }
}

pub fn set_kinematic(state: &mut NetState, kinematic: bool) {
    match state {
        NetState::Body2(body) => body.kinematic = kinematic,
        NetState::Body3(body) => body.kinematic = kinematic,
        _ => {}
    }
}
