//! The packets that carry no state: acks, resets, pings, pongs and lists of versions.

use super::check::check_of;
use super::lead::Lead;
use crate::delivery::{Ack, Feedback, Pong, Reset};
use crate::format::bits::{BitReader, BitWriter};
use crate::format::interface::{Ping, Request};
use crate::format::packet_error::PacketError;
use crate::format::receive_error::ReceiveError;
use crate::format::target::{Outcome, PacketKind, Target};
use crate::state::Timestamp;

/// Space for any of these packets, short of an ack's bitmap.
const FIXED_BYTES: usize = 48;
/// Bit `n` is set if this release reads version `n`.
const VERSIONS: u64 = 0b110;

/// Whether a packet has a check around it, as in version 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Seal {
    Open,
    Sealed,
}

fn write(out: &mut Vec<u8>, seal: Seal, lead: Lead, extra: usize, body: impl FnOnce(&mut BitWriter)) {
    out.clear();
    out.resize(FIXED_BYTES + extra, 0);
    let mut writer = BitWriter::new(out);
    if seal == Seal::Sealed {
        writer.put(if lead == Lead::Pong { Lead::SealedReply } else { Lead::SealedRequest } as u64, 8);
    }
    writer.put(lead as u64, 8);
    body(&mut writer);
    let length = writer.finish().len();
    out.truncate(length);
    if seal == Seal::Sealed {
        out.extend(check_of(0, out).near);
    }
}

/// A reset is never sealed: it may be for a sender of any version, and a damaged one names no packet.
pub(crate) fn write_feedback(out: &mut Vec<u8>, seal: Seal, feedback: &Feedback) {
    match feedback {
        Feedback::Ack(ack) => write(out, seal, Lead::Ack, ack.earlier.len(), |writer| {
            writer.put(ack.stream.into(), 32);
            writer.put(ack.receiver.into(), 32);
            writer.put(ack.tag.into(), 3);
            writer.put_number(ack.highest, 12);
            writer.put_bytes(&ack.earlier);
        }),
        Feedback::Reset(reset) => write(out, Seal::Open, Lead::Reset, 0, |writer| {
            writer.put(reset.stream.into(), 32);
            writer.put_number(reset.sequence, 12);
        }),
    }
}

pub(crate) fn write_ping(out: &mut Vec<u8>, seal: Seal, id: u8) {
    write(out, seal, Lead::Ping, 0, |writer| writer.put(id.into(), 8));
}

pub(crate) fn write_pong(out: &mut Vec<u8>, seal: Seal, Ping(id): Ping, Pong { received, replied }: Pong) {
    write(out, seal, Lead::Pong, 0, |writer| {
        writer.put(id % 256, 8);
        writer.put_signed(received.as_micros(), 28);
        writer.put_number(replied.since(received).as_micros() as u64, 10);
    });
}

/// Tells the sender of the stream with this nonce, which is in a later version, what it could fall back to.
pub(crate) fn write_versions(out: &mut Vec<u8>, stream: u32) {
    write(out, Seal::Open, Lead::Versions, 0, |writer| {
        writer.put(stream.into(), 32);
        writer.put_number(VERSIONS, 3);
    });
}

/// The packet inside a sealed one, or else the packet itself.
fn unseal(packet: &[u8], sealed: Lead) -> Result<(Seal, &[u8]), PacketError> {
    if Lead::of(packet) != Some(sealed) {
        return Ok((Seal::Open, packet));
    }
    match packet.split_last_chunk() {
        Some((covered @ [_, inner @ ..], &check)) if check_of(0, covered).near == check => {
            Ok((Seal::Sealed, inner))
        }
        _ => Err(PacketError::Damaged),
    }
}

/// Reads a packet from a receiver. An ack takes over `bitmap`, and only counts if it has the `expected` seal.
pub(crate) fn read_request(
    packet: &[u8],
    expected: Seal,
    padded: &mut Vec<u8>,
    bitmap: &mut Vec<u8>,
) -> Result<Request, ReceiveError> {
    let (seal, packet) = unseal(packet, Lead::SealedRequest)?;
    let mut reader = BitReader::new(packet, padded);
    reader.skip(8);
    let request = match Lead::of(packet) {
        Some(Lead::Ack) => {
            let (stream, receiver) = (reader.take(32) as u32, reader.take(32) as u32);
            let (tag, highest) = (reader.take(3) as u8, reader.take_number(12)?);
            reader.take_bytes(bitmap, "bytes of acknowledgements", Ack::MAX_BYTES)?;
            if seal == expected {
                Request::Feedback(Feedback::Ack(Ack {
                    stream,
                    receiver,
                    tag,
                    highest,
                    earlier: std::mem::take(bitmap),
                }))
            } else {
                Request::Stale
            }
        }
        Some(Lead::Reset) => {
            let stream = reader.take(32) as u32;
            Request::Feedback(Feedback::Reset(Reset { stream, sequence: reader.take_number(12)? }))
        }
        Some(Lead::Ping) => Request::Ping(Ping(reader.take(8))),
        // It answers a sender of a later version, which this one has replaced.
        Some(Lead::Versions) => {
            reader.skip(32);
            reader.take_number(3).map(|_| Request::Stale)?
        }
        _ => return Err(ReceiveError::WrongRecipient),
    };
    reader.finish()?;
    Ok(request)
}

/// Reads and applies a packet from a sender that has no states: a pong.
pub(crate) fn read_reply(
    packet: &[u8],
    expected: Seal,
    padded: &mut Vec<u8>,
    target: &mut Target,
) -> Result<Outcome, ReceiveError> {
    let (seal, packet) = unseal(packet, Lead::SealedReply)?;
    if Lead::of(packet) != Some(Lead::Pong) {
        return Err(ReceiveError::WrongRecipient);
    }
    let mut reader = BitReader::new(packet, padded);
    reader.skip(8);
    let (id, received) = (reader.take(8) as u8, Timestamp::from_micros(reader.take_signed(28)?));
    let held = reader.take_number(10)?;
    if !received.fits_wire() || held > Timestamp::WIRE_LIMIT as u64 {
        return Err(reader.malformed("a time is out of range").into());
    }
    reader.finish()?;
    // One flipped bit makes other packets look like an open pong. Only a sender that has restarted in version 1
    // has reason to send one.
    if seal == Seal::Open && expected == Seal::Sealed && !target.inbound.doubts_an_opening() {
        return Ok(Outcome::unnumbered(PacketKind::Stale));
    }
    let replied = Timestamp::from_micros(received.as_micros() + held as i64);
    target.inbound.hear_pong(target.now, |other, _| other == id, Pong { received, replied });
    Ok(Outcome::unnumbered(PacketKind::Pong))
}
