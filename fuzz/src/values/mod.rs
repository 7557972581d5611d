//! The small readers. The first byte of the input chooses one, and the rest is what it reads.

mod fields_as_json;
mod payloads;
mod serde_types;

use std::ops::Range;

use snapwire::fields::Schema;
use snapwire::{Attributes, AxisLocks, D2, D3, MoverNetState, NetState, Payload, Profile};
use snapwire::{RigidBodyNetState, Timestamp, VelocityPrecision};

pub use self::payloads::Fixed;
use self::serde_types::{check, check_self_describing};
use crate::script::pick;

const READERS: [fn(&[u8]); 14] = [
    check::<NetState>,
    check::<RigidBodyNetState<D2>>,
    check::<RigidBodyNetState<D3>>,
    check::<MoverNetState<D2>>,
    check::<MoverNetState<D3>>,
    check::<Attributes>,
    check::<Payload>,
    check::<AxisLocks>,
    check::<Timestamp>,
    check_self_describing::<Profile>,
    check_self_describing::<VelocityPrecision>,
    check_self_describing::<Schema>,
    payloads::check,
    fields_as_json::check,
];

/// The first bytes that choose the readers, in order.
pub const CHOICES: Range<u8> = 0..READERS.len() as u8;

pub fn run(input: &[u8]) {
    if let [choice, rest @ ..] = input {
        pick(&READERS, *choice)(rest);
    }
}
