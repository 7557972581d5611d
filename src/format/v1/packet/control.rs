//! The packets that carry no state: acks, resets, pings and pongs.

use super::Lead;
use crate::delivery::{Ack, Feedback, Reset};
use crate::format::bits::{BitReader, BitWriter};
use crate::format::packet_error::PacketError;
use crate::state::Timestamp;

/// Space for any of these packets, short of an ack's bitmap.
const FIXED_BYTES: usize = 48;

pub(crate) enum Control {
    Feedback(Feedback),
    Ping {
        id: u8,
    },
    /// The ping arrived at `received`, and was answered this many microseconds later.
    Pong {
        id: u8,
        received: Timestamp,
        held: u64,
    },
}

fn write(out: &mut Vec<u8>, lead: Lead, extra: usize, body: impl FnOnce(&mut BitWriter)) {
    out.clear();
    out.resize(FIXED_BYTES + extra, 0);
    let mut writer = BitWriter::new(out);
    writer.put(lead as u64, 8);
    body(&mut writer);
    let length = writer.finish().len();
    out.truncate(length);
}

pub(crate) fn write_feedback(out: &mut Vec<u8>, feedback: &Feedback) {
    match feedback {
        Feedback::Ack(ack) => write(out, Lead::Ack, ack.earlier.len(), |writer| {
            writer.put(ack.stream.into(), 32);
            writer.put(ack.receiver.into(), 32);
            writer.put(ack.tag.into(), 3);
            writer.put_number(ack.highest, 12);
            writer.put_bytes(&ack.earlier);
        }),
        Feedback::Reset(reset) => write(out, Lead::Reset, 0, |writer| {
            writer.put(reset.stream.into(), 32);
            writer.put_number(reset.sequence, 12);
        }),
    }
}

pub(crate) fn write_ping(out: &mut Vec<u8>, id: u8) {
    write(out, Lead::Ping, 0, |writer| writer.put(id.into(), 8));
}

pub(crate) fn write_pong(out: &mut Vec<u8>, id: u8, received: Timestamp, held: u64) {
    write(out, Lead::Pong, 0, |writer| {
        writer.put(id.into(), 8);
        writer.put_signed(received.as_micros(), 28);
        writer.put_number(held, 10);
    });
}

/// Reads a packet whose lead is none of a state packet's. An ack takes over `spare` for its bitmap.
pub(crate) fn read_control(
    packet: &[u8],
    lead: Lead,
    padded: &mut Vec<u8>,
    spare: &mut Vec<u8>,
) -> Result<Control, PacketError> {
    let mut reader = BitReader::new(packet, padded);
    reader.skip(8);
    let control = match lead {
        Lead::Ack => {
            let (stream, receiver, tag) =
                (reader.take(32) as u32, reader.take(32) as u32, reader.take(3) as u8);
            let highest = reader.take_number(12)?;
            reader.take_bytes(spare, "bytes of acknowledgements", Ack::MAX_BYTES)?;
            Control::Feedback(Feedback::Ack(Ack {
                stream,
                receiver,
                tag,
                highest,
                earlier: std::mem::take(spare),
            }))
        }
        Lead::Reset => {
            let stream = reader.take(32) as u32;
            Control::Feedback(Feedback::Reset(Reset { stream, sequence: reader.take_number(12)? }))
        }
        Lead::Ping => Control::Ping { id: reader.take(8) as u8 },
        _ => {
            let (id, received) = (reader.take(8) as u8, Timestamp::from_micros(reader.take_signed(28)?));
            let held = reader.take_number(10)?;
            if !received.fits_wire() || held > Timestamp::WIRE_LIMIT as u64 {
                return Err(reader.malformed("a time is out of range"));
            }
            Control::Pong { id, received, held }
        }
    };
    reader.finish()?;
    Ok(control)
}
