//! Converts between the plain values and one release's types.

use std::array::from_fn;

use super::api::{self, D2, D3, MoverNetState, NetState, RigidBodyNetState};
use crate::values::{Attributes, Format, Kind, Payload, Precision, Profile, Settings, State, TICK};

pub fn time(settings: &Settings, tick: u32) -> api::Timestamp {
    (settings.clock_start + TICK * tick).into()
}

pub fn config(settings: &Settings) -> api::Config {
    let mut config = match settings.format {
        Format::Binary(steps) => api::Config::binary(profile(steps)),
        Format::Json => api::Config::json(),
        Format::RoundedJson(steps) => api::Config::json().with_rounding(profile(steps)),
    };
    if let Some(hertz) = settings.send_rate {
        config = config.with_send_rate(hertz);
    }
    if let Some(bytes) = settings.budget {
        config = config.with_budget(bytes);
    }
    if let Some(tolerance) = settings.tolerance {
        config = config.with_tolerance(tolerance, tolerance);
    }
    config.with_nonce(settings.nonce)
}

fn profile(steps: Profile) -> api::Profile {
    let precision = |precision| match precision {
        Precision::Step(step) => api::VelocityPrecision::Step(step),
        Precision::Half => api::VelocityPrecision::Half,
        Precision::Omitted => api::VelocityPrecision::Omitted,
    };
    api::Profile::new(steps.position, steps.rotation, precision(steps.velocity), precision(steps.spin))
        .expect("the scenario's profile is valid")
}

/// Cuts an array short, or pads it with zeros.
fn resize<const N: usize, const M: usize>(parts: [f32; N]) -> [f32; M] {
    from_fn(|index| parts.get(index).copied().unwrap_or(0.0))
}

pub fn net_state(state: State) -> NetState {
    macro_rules! body {
        ($dim:ty, $rotation:expr, $spin:expr) => {{
            let mut body = RigidBodyNetState::<$dim>::new(resize(state.position), $rotation)
                .with_velocities(resize(state.velocity), $spin)
                .with_asleep(state.asleep);
            body.kinematic = state.kinematic;
            body.locks = api::AxisLocks::new(state.locked_translation, state.locked_rotation);
            body.into()
        }};
    }
    macro_rules! mover {
        ($dim:ty, $rotation:expr) => {{
            let mut mover = MoverNetState::<$dim>::new(resize(state.position), $rotation);
            mover.fall_velocity = resize(state.velocity);
            mover.air_velocity = resize(state.air_velocity);
            mover.velocity = state.measured_velocity.map(resize);
            mover.crouching = state.crouching;
            mover.into()
        }};
    }
    match state.kind {
        Kind::Empty => NetState::Empty,
        Kind::Body2 => body!(D2, state.rotation[0], state.spin[0]),
        Kind::Body3 => body!(D3, state.rotation, state.spin),
        Kind::Mover2 => mover!(D2, state.rotation[0]),
        Kind::Mover3 => mover!(D3, state.rotation),
    }
}

pub fn plain_state(state: &NetState) -> State {
    macro_rules! body {
        ($kind:ident, $body:expr, $rotation:expr, $spin:expr) => {
            State {
                kind: Kind::$kind,
                position: resize($body.position),
                rotation: resize($rotation),
                velocity: resize($body.linear_velocity),
                spin: resize($spin),
                asleep: $body.asleep,
                kinematic: $body.kinematic,
                locked_translation: $body.locks.translation(),
                locked_rotation: $body.locks.rotation(),
                ..State::default()
            }
        };
    }
    macro_rules! mover {
        ($kind:ident, $mover:expr, $rotation:expr) => {
            State {
                kind: Kind::$kind,
                position: resize($mover.position),
                rotation: resize($rotation),
                velocity: resize($mover.fall_velocity),
                air_velocity: resize($mover.air_velocity),
                measured_velocity: $mover.velocity.map(resize),
                crouching: $mover.crouching,
                ..State::default()
            }
        };
    }
    match state {
        NetState::Empty => State::default(),
        NetState::Body2(body) => body!(Body2, body, [body.rotation], [body.angular_velocity]),
        NetState::Body3(body) => body!(Body3, body, body.rotation, body.angular_velocity),
        NetState::Mover2(mover) => mover!(Mover2, mover, [mover.rotation]),
        NetState::Mover3(mover) => mover!(Mover3, mover, mover.rotation),
        other => panic!("{other:?} is of a kind that nobody sent"),
    }
}

pub fn payload(payload: Payload) -> api::Payload {
    let converted = match payload {
        Payload::Json(text) => api::Payload::from_json_text(&text),
        Payload::Bytes(bytes) => api::Payload::from_bytes(bytes),
    };
    converted.expect("the scenario's payload is valid")
}

pub fn plain_payload(payload: &api::Payload) -> Payload {
    match payload.as_json_text() {
        Some(text) => Payload::Json(text.to_owned()),
        None => Payload::Bytes(payload.as_bytes().to_vec()),
    }
}

pub fn attributes(plain: Attributes) -> api::Attributes {
    let mut attributes = api::Attributes::new(plain.owner);
    attributes.epoch = plain.epoch;
    attributes.holder = plain.holder;
    attributes.parent = plain.parent;
    attributes.teleports = plain.teleports;
    attributes.data = plain.data.map(payload);
    attributes.input = plain.input.map(payload);
    attributes.description = plain.description.map(payload);
    attributes
}

pub fn plain_attributes(attributes: &api::Attributes) -> Attributes {
    Attributes {
        owner: attributes.owner.clone(),
        epoch: attributes.epoch,
        holder: attributes.holder.clone(),
        parent: attributes.parent.clone(),
        teleports: attributes.teleports,
        data: attributes.data.as_ref().map(plain_payload),
        input: attributes.input.as_ref().map(plain_payload),
        description: attributes.description.as_ref().map(plain_payload),
    }
}
