//! `Serialize` for bodies, movers and [`NetState`].

use serde::ser::{Error, Serialize, SerializeStruct, Serializer};

use super::layout::{AXES_NAME, Layout, STATE_NAME};
use crate::state::body::{AxisLocks, RigidBodyNetState};
use crate::state::dim::Dim;
use crate::state::mover::MoverNetState;
use crate::state::net_state::NetState;
use crate::state::short_keys::{Shape, StateKey};

/// Writes `p`, `r`, `lv`, `av` and `s`, and `kin` and `locks` if they are set. NaN and infinity are errors.
impl<D: Dim> Serialize for RigidBodyNetState<D> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Untagged((*self).into()).serialize(serializer)
    }
}

/// Writes `p`, `r`, `fv`, `ahv` and `crouch`, and `v` if it is known. NaN and infinity are errors.
impl<D: Dim> Serialize for MoverNetState<D> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Untagged((*self).into()).serialize(serializer)
    }
}

/// Writes the body or the mover, or `{}` for [`NetState::Empty`]. In a binary format the kind comes first.
impl Serialize for NetState {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            Untagged(*self).serialize(serializer)
        } else {
            (Layout::tag(self), Untagged(*self)).serialize(serializer)
        }
    }
}

/// A state that is written as its fields alone.
struct Untagged(NetState);

impl Serialize for Untagged {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.check().map_err(|(field, problem)| S::Error::custom(format_args!("{field} {problem}")))?;
        match &self.0 {
            NetState::Empty => serializer.serialize_struct(STATE_NAME, 0)?.end(),
            NetState::Body2(body) => write_body(body, serializer),
            NetState::Body3(body) => write_body(body, serializer),
            NetState::Mover2(mover) => write_mover(mover, serializer),
            NetState::Mover3(mover) => write_mover(mover, serializer),
        }
    }
}

fn write_body<D: Dim, S: Serializer>(body: &RigidBodyNetState<D>, serializer: S) -> Result<S::Ok, S::Error>
where
    Axes<D::Vector>: Serialize,
    Axes<D::Rotation>: Serialize,
    Axes<D::Angular>: Serialize,
{
    // A binary format may know its fields only by their order, so it gets all of them.
    let is_binary = !serializer.is_human_readable();
    let has_kinematic = is_binary || body.kinematic;
    let has_locks = is_binary || body.locks != AxisLocks::default();
    let count = 5 + usize::from(has_kinematic) + usize::from(has_locks);
    let mut fields = serializer.serialize_struct(STATE_NAME, count)?;
    fields.serialize_field(StateKey::Position.name(), &Axes(body.position))?;
    fields.serialize_field(StateKey::Rotation.name(), &Axes(body.rotation))?;
    fields.serialize_field(StateKey::LinearVelocity.name(), &Axes(body.linear_velocity))?;
    fields.serialize_field(StateKey::AngularVelocity.name(), &Axes(body.angular_velocity))?;
    fields.serialize_field(StateKey::Asleep.name(), &body.asleep)?;
    write_if(has_kinematic, &mut fields, StateKey::Kinematic, &body.kinematic)?;
    write_if(has_locks, &mut fields, StateKey::Locks, &body.locks)?;
    fields.end()
}

fn write_mover<D: Dim, S: Serializer>(mover: &MoverNetState<D>, serializer: S) -> Result<S::Ok, S::Error>
where
    Axes<D::Vector>: Serialize,
    Axes<D::Rotation>: Serialize,
{
    let has_velocity = !serializer.is_human_readable() || mover.velocity.is_some();
    let mut fields = serializer.serialize_struct(STATE_NAME, 5 + usize::from(has_velocity))?;
    fields.serialize_field(StateKey::Position.name(), &Axes(mover.position))?;
    fields.serialize_field(StateKey::Rotation.name(), &Axes(mover.rotation))?;
    fields.serialize_field(StateKey::FallVelocity.name(), &Axes(mover.fall_velocity))?;
    fields.serialize_field(StateKey::AirVelocity.name(), &Axes(mover.air_velocity))?;
    fields.serialize_field(StateKey::Crouching.name(), &mover.crouching)?;
    write_if(has_velocity, &mut fields, StateKey::Velocity, &mover.velocity.map(Axes))?;
    fields.end()
}

fn write_if<F: SerializeStruct>(
    is_wanted: bool,
    fields: &mut F,
    key: StateKey,
    value: &impl Serialize,
) -> Result<(), F::Error> {
    if is_wanted { fields.serialize_field(key.name(), value) } else { fields.skip_field(key.name()) }
}

/// A vector or a quaternion that is written with named axes. A single number stays a number.
struct Axes<T>(T);

impl Serialize for Axes<f32> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f32(self.0)
    }
}

impl<const N: usize> Serialize for Axes<[f32; N]> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut axes = serializer.serialize_struct(AXES_NAME, N)?;
        for (name, number) in Shape::AXES.iter().zip(&self.0) {
            axes.serialize_field(name, number)?;
        }
        axes.end()
    }
}
