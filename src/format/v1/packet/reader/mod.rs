//! Reads the body of one state packet, without changing anything but its output.

mod baselines;
mod body;
mod decoded;
mod expected;
mod plain;

pub(crate) use self::baselines::{Baseline, Baselines, Found};
use self::body::Body;
pub(crate) use self::decoded::Decoded;
use super::lone::FullStates;
use super::ops::{Listed, Walk};
use super::scheme::NO_CORRECTION;
use super::{Header, Meter};
use crate::format::bits::BitReader;
use crate::format::cpu::accelerated;
use crate::format::packet_error::PacketError;
use crate::format::v1::entropy::Codes;
use crate::format::v1::model::{LANES, Model};

/// What is known of a packet before its body is read.
pub(crate) struct PacketContext<'a> {
    pub model: &'a Model,
    pub sender: &'a str,
    pub max_entities: usize,
    pub header: &'a Header,
    pub list: Option<&'a [Listed]>,
}

pub(crate) fn read_updates(
    mut reader: BitReader,
    PacketContext { model, sender, max_entities, header, list }: PacketContext,
    baselines: &mut impl Baselines,
    out: &mut Decoded,
    meter: &mut impl Meter,
) -> Result<(), PacketError> {
    out.updates.clear();
    out.changes.clear();
    out.expected.clear();
    out.motion.clear();
    meter.spent("header", reader.position());
    let mut body = Body {
        model,
        codes: Codes::get(),
        sender,
        max_entities,
        header,
        time: header.time,
        correction: NO_CORRECTION,
        full_states: FullStates::default(),
        last_name: None,
        lanes: [0; LANES],
        used: 0,
        out,
        meter,
    };
    let mut walk = Walk::new(list, model);
    loop {
        let unusual = accelerated(
            #[inline(always)]
            || body.read_plain_updates(&mut reader, &mut walk, baselines),
        )?;
        if body.used == LANES {
            body.solve()?;
        }
        if let Some((op, began)) = unusual
            && !body.read_any_update(&mut reader, op, began, &mut walk, baselines)?
        {
            break;
        }
    }
    body.solve()?;
    body.meter.spent("header", reader.position());
    reader.finish()
}
