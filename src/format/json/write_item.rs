//! Writes one item.

use super::item::ItemRef;
use super::round::round_state;
use super::scan::{Scan, Scanner};
use super::sink::Sink;
use crate::state::{Dim, KeySet, MoverNetState, NetState, Payload, Profile, RigidBodyNetState, StateKey};

/// The choices in how an item is written.
#[derive(Clone, Copy, Default)]
pub(super) struct Style<'a> {
    pub rounding: Option<&'a Profile>,
    /// Whether the data of an item without motion is written as its `s`, where that reads back the same.
    pub plain_data: bool,
}

impl Style<'_> {
    /// Whether the item is written without `s`, and so belongs in `bare`.
    pub fn is_bare(self, item: &ItemRef) -> bool {
        matches!(item.state, NetState::Empty) && self.data_as_state(item).is_none()
    }

    /// The data that an item without motion has as its `s`.
    fn data_as_state<'a>(self, item: &ItemRef<'a>) -> Option<&'a str> {
        let text = item.attributes.data.as_ref().filter(|_| self.plain_data)?.as_json_text()?;
        (!text.starts_with('{') || state_keys(text)?.kind().is_none()).then_some(text)
    }
}

/// Appends an item whose values have been checked.
pub(super) fn write_item(out: &mut impl Sink, item: &ItemRef, style: Style) {
    let attributes = item.attributes;
    out.raw(r#"{"id":"#).string(item.id).raw(r#","owner":"#).string(&attributes.owner);
    out.raw(r#","epoch":"#).integer(attributes.epoch).raw(r#","seq":"#).integer(item.sequence);
    out.raw(r#","ts":"#).time(item.captured_at);

    let mut data = attributes.data.as_ref();
    if !matches!(item.state, NetState::Empty) {
        match style.rounding {
            Some(profile) => write_motion(out, &round_state(item.state, profile)),
            None => write_motion(out, item.state),
        }
        if let Some(members) = data.and_then(|data| plain_members(data, item.state)) {
            out.raw(",").raw(members);
            data = None;
        }
        out.raw("}");
        match item.state {
            NetState::Body2(body) => write_settings(out, body),
            NetState::Body3(body) => write_settings(out, body),
            _ => {}
        }
    } else if let Some(text) = style.data_as_state(item) {
        out.raw(r#","s":"#).raw(text);
        data = None;
    }

    // A reader takes `"i":null` for no input at all.
    let mut input = attributes.input.as_ref();
    if let Some(plain) = input.take_if(|input| input.is_json() && input.as_bytes() != b"null") {
        out.raw(r#","i":"#).bytes(plain.as_bytes());
    }
    for (key, name) in [(r#","pp":"#, &attributes.holder), (r#","parent":"#, &attributes.parent)] {
        if let Some(name) = name {
            out.raw(key).string(name);
        }
    }
    write_count(out, r#","tp":"#, attributes.teleports);
    write_payload(out, r#","data":"#, data);
    write_payload(out, r#","input":"#, input);
    write_payload(out, r#","desc":"#, attributes.description.as_ref());
    write_payload(out, r#","room":"#, attributes.room.as_ref());
    write_count(out, r#","inc":"#, item.incarnation.into());
    write_count(out, r#","ic":"#, item.inputs.count.into());
    if let Some((first, rest)) = item.inputs.earlier.split_first() {
        out.raw(r#","trail":["#).wrapped(first.as_ref());
        for input in rest {
            out.raw(",").wrapped(input.as_ref());
        }
        out.raw("]");
    }
    out.raw("}");
}

#[inline]
fn write_count(out: &mut impl Sink, key: &str, count: u32) {
    if count != 0 {
        out.raw(key).integer(count);
    }
}

#[inline]
fn write_payload(out: &mut impl Sink, key: &str, payload: Option<&Payload>) {
    if payload.is_some() {
        out.raw(key).wrapped(payload);
    }
}

/// Writes the fields of a body that stand beside `s`.
fn write_settings<D: Dim>(out: &mut impl Sink, body: &RigidBodyNetState<D>) {
    if body.kinematic {
        out.raw(r#","kin":true"#);
    }
    write_count(out, r#","locks":"#, body.locks.to_bits().into());
}

/// The members of `data`, if a reader would get the same data back from them among the keys of this state.
fn plain_members<'a>(data: &'a Payload, state: &NetState) -> Option<&'a str> {
    let text = data.as_json_text()?;
    let members = text.strip_prefix('{')?.strip_suffix('}').filter(|members| !members.is_empty())?;
    let reserved = match state {
        NetState::Body2(_) | NetState::Body3(_) => KeySet::BODY,
        // A reader would take a mover that has `lv` for a body.
        _ => KeySet::MOVER.with(StateKey::LinearVelocity),
    };
    (!state_keys(text)?.overlaps(reserved)).then_some(members)
}

/// The keys of a state that this JSON object has.
fn state_keys(text: &str) -> Option<KeySet> {
    let mut keys = KeySet::default();
    let walk: Scan<()> = Scanner { text, at: 0 }.object(|scanner, key| {
        keys = StateKey::from_name(key.name).map_or(keys, |key| keys.with(key));
        scanner.skip().map(drop)
    });
    walk.ok().map(|()| keys)
}

/// Writes `s` without its closing brace.
fn write_motion(out: &mut impl Sink, state: &NetState) {
    match state {
        NetState::Empty => {}
        NetState::Body2(body) => {
            write_pose(out, &body.position, &[body.rotation]);
            write_body(out, &body.linear_velocity, &[body.angular_velocity], body.asleep);
        }
        NetState::Body3(body) => {
            write_pose(out, &body.position, &body.rotation);
            write_body(out, &body.linear_velocity, &body.angular_velocity, body.asleep);
        }
        NetState::Mover2(mover) => {
            write_pose(out, &mover.position, &[mover.rotation]);
            write_mover(out, mover);
        }
        NetState::Mover3(mover) => {
            write_pose(out, &mover.position, &mover.rotation);
            write_mover(out, mover);
        }
    }
}

#[inline]
fn write_pose(out: &mut impl Sink, position: &[f32], rotation: &[f32]) {
    write_numbers(out.raw(r#","s":{"p":"#), position);
    write_numbers(out.raw(r#","r":"#), rotation);
}

#[inline]
fn write_body(out: &mut impl Sink, linear: &[f32], angular: &[f32], asleep: bool) {
    write_numbers(out.raw(r#","lv":"#), linear);
    write_numbers(out.raw(r#","av":"#), angular);
    out.raw(r#","s":"#).boolean(asleep);
}

fn write_mover<D: Dim<Vector: AsRef<[f32]>>>(out: &mut impl Sink, mover: &MoverNetState<D>) {
    write_numbers(out.raw(r#","fv":"#), mover.fall_velocity.as_ref());
    write_numbers(out.raw(r#","ahv":"#), mover.air_velocity.as_ref());
    out.raw(r#","crouch":"#).boolean(mover.crouching);
    if let Some(velocity) = mover.velocity {
        write_numbers(out.raw(r#","v":"#), velocity.as_ref());
    }
}

/// Writes one number by itself, and several as the axes of an object.
fn write_numbers(out: &mut impl Sink, numbers: &[f32]) {
    const KEYS: [&[u8; 5]; 4] = [br#"{"x":"#, br#","y":"#, br#","z":"#, br#","w":"#];
    if let [number] = *numbers {
        out.float(number);
        return;
    }
    for (key, &number) in KEYS.into_iter().zip(numbers) {
        out.bytes(key).float(number);
    }
    out.raw("}");
}
