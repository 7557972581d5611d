//! Writes one item.

use super::item::ItemRef;
use super::read_motion::is_reserved;
use super::round::round_state;
use super::scan::{Scan, Scanner};
use super::sink::Sink;
use crate::state::{AxisLocks, NetState, Payload, Profile};

/// Appends an item whose values have been checked.
pub(super) fn write_item(out: &mut impl Sink, item: &ItemRef, rounding: Option<&Profile>) {
    let attributes = item.attributes;
    out.raw(r#"{"id":"#).string(item.id).raw(r#","owner":"#).string(&attributes.owner);
    out.raw(r#","epoch":"#).integer(attributes.epoch).raw(r#","seq":"#).integer(item.sequence);
    out.raw(r#","ts":"#).time(item.captured_at);

    let mut data = attributes.data.as_ref();
    if !matches!(item.state, NetState::Empty) {
        match rounding {
            Some(profile) => write_motion(out, &round_state(item.state, profile)),
            None => write_motion(out, item.state),
        }
        let settings = body_settings(item.state);
        if let Some(members) = data.and_then(|data| plain_members(data, settings.is_some())) {
            out.raw(",").raw(members);
            data = None;
        }
        out.raw("}");
        let (kinematic, locks) = settings.unwrap_or_default();
        if kinematic {
            out.raw(r#","kin":true"#);
        }
        write_count(out, r#","locks":"#, locks.to_bits().into());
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

fn body_settings(state: &NetState) -> Option<(bool, AxisLocks)> {
    match state {
        NetState::Body2(body) => Some((body.kinematic, body.locks)),
        NetState::Body3(body) => Some((body.kinematic, body.locks)),
        _ => None,
    }
}

/// The members of `data`, if a reader would get the same data back from them among the keys of `s`.
fn plain_members(data: &Payload, is_body: bool) -> Option<&str> {
    let text = data.as_json_text()?;
    let members = text.strip_prefix('{')?.strip_suffix('}').filter(|members| !members.is_empty())?;
    let mut collides = false;
    let walk: Scan<()> = Scanner { text, at: 0 }.object(|scanner, key| {
        collides |= is_reserved(key.name, is_body);
        scanner.skip().map(drop)
    });
    (walk.is_ok() && !collides).then_some(members)
}

/// Writes `s`, but for its closing brace.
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
            write_mover(out, [mover.fall_velocity, mover.air_velocity], mover.crouching, mover.velocity);
        }
        NetState::Mover3(mover) => {
            write_pose(out, &mover.position, &mover.rotation);
            write_mover(out, [mover.fall_velocity, mover.air_velocity], mover.crouching, mover.velocity);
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

fn write_mover<const N: usize>(
    out: &mut impl Sink,
    [fall, air]: [[f32; N]; 2],
    crouching: bool,
    velocity: Option<[f32; N]>,
) {
    write_numbers(out.raw(r#","fv":"#), &fall);
    write_numbers(out.raw(r#","ahv":"#), &air);
    out.raw(r#","crouch":"#).boolean(crouching);
    if let Some(velocity) = velocity {
        write_numbers(out.raw(r#","v":"#), &velocity);
    }
}

/// One number stands alone; more are the axes of an object.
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
