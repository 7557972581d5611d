//! A frame of messages, and the ack of such frames.

use super::acks::{read_bitmap, write_bitmap};
use crate::delivery::{Ack, MAX_RECORD_BYTES, MessageFrame, Piece};
use crate::format::bits::{BitReader, BitWriter};
use crate::format::packet_error::PacketError;

const NUMBER_ORDER: u32 = 7;
const PLACE_ORDER: u32 = 12;
/// No session lasts long enough for a higher number, and sums of such cannot overflow.
const MAX_NUMBER: u64 = 1 << 48;

/// Reads a count of ticks, frames or messages.
pub(super) fn read_count(reader: &mut BitReader, order: u32) -> Result<u64, PacketError> {
    let count = reader.take_number(order)?;
    if count > MAX_NUMBER { Err(reader.malformed("a number is out of range")) } else { Ok(count) }
}

pub(crate) fn write_frame_ack(writer: &mut BitWriter, ack: &Ack) {
    writer.put_number(ack.highest, NUMBER_ORDER);
    write_bitmap(writer, &ack.earlier);
}

pub(crate) fn read_frame_ack(reader: &mut BitReader) -> Result<Ack, PacketError> {
    Ok(Ack { highest: read_count(reader, NUMBER_ORDER)?, earlier: read_bitmap(reader)?, ..Ack::default() })
}

pub(crate) fn write_frame(writer: &mut BitWriter, frame: &MessageFrame) {
    writer.put_number(frame.number, NUMBER_ORDER);
    let mut before = None;
    for piece in &frame.pieces {
        writer.put_flag(true);
        writer.put_flag(piece.is_reliable);
        writer.put_flag(piece.is_whole());
        if piece.is_reliable || !piece.is_whole() {
            let follows = before.replace(piece.id).is_some_and(|before| before + 1 == piece.id);
            writer.put_flag(follows);
            if !follows {
                writer.put_number(piece.id, NUMBER_ORDER);
            }
        }
        if !piece.is_whole() {
            writer.put_number(piece.length as u64, PLACE_ORDER);
            writer.put_number(piece.offset as u64, PLACE_ORDER);
        }
        writer.put_bytes(&piece.bytes);
    }
    writer.put_flag(false);
}

pub(crate) fn read_frame(reader: &mut BitReader) -> Result<MessageFrame, PacketError> {
    let mut frame = MessageFrame { number: read_count(reader, NUMBER_ORDER)?, pieces: Vec::new() };
    let mut before: Option<u64> = None;
    while reader.take_flag() {
        let (is_reliable, is_whole, mut id) = (reader.take_flag(), reader.take_flag(), 0);
        if is_reliable || !is_whole {
            id = match (reader.take_flag(), before) {
                (false, _) => read_count(reader, NUMBER_ORDER)?,
                (true, Some(before)) => before + 1,
                (true, None) => return Err(reader.malformed("its first message follows another")),
            };
            before = Some(id);
        }
        let (mut length, mut offset, mut bytes) = (None, 0, Vec::new());
        if !is_whole {
            length = Some(read_count(reader, PLACE_ORDER)?);
            offset = read_count(reader, PLACE_ORDER)?;
        }
        let (what, limit) = ("bytes in a message", MAX_RECORD_BYTES);
        reader.take_bytes(&mut bytes, what, limit)?;
        let length = length.unwrap_or(bytes.len() as u64);
        if length > limit as u64 {
            return Err(PacketError::Limit { what, limit });
        }
        if bytes.is_empty() || offset + bytes.len() as u64 > length {
            return Err(reader.malformed("a piece lies outside its message"));
        }
        let (length, offset) = (length as usize, offset as usize);
        frame.pieces.push(Piece { is_reliable, id, length, offset, bytes: bytes.into() });
    }
    Ok(frame)
}
