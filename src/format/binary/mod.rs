//! What both versions of the binary format share: first bytes, control packets, attributes and the
//! estimate of a world's physics.

mod applying;
mod attributes;
mod check;
mod control;
mod estimate;
mod lead;
mod opening;
mod physics;
mod rates;
mod removals;

pub(super) use applying::{apply_change, remove_replica, replica_growth};
pub(super) use attributes::{
    Change, ChangeRef, largest_packet, read_attributes, read_introduction, read_name, write_attributes,
    write_introduction,
};
pub(super) use check::{Check, check_of};
pub(super) use control::{
    Seal, read_reply, read_request, write_feedback, write_ping, write_pong, write_versions,
};
pub(super) use estimate::{Estimator, steps_between};
pub(super) use lead::{Lead, is_for_sender};
pub(super) use opening::{MAX_SEQUENCE, read_profile, read_time, write_profile};
pub(super) use physics::{Physics, UNITS_PER_SECOND};
pub(super) use rates::{half_to_steps, velocity_step};
pub(super) use removals::Removals;
