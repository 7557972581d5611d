//! The packet that carries a room's messages over one link. `schema/room-messages.md` has the layout.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use bytes::Bytes;

use super::bits::{BitReader, BitWriter};
use super::datagram::{read_frame, read_frame_ack, write_frame, write_frame_ack};
use super::packet_error::PacketError;
use super::receive_error::{Format, ReceiveError};
use crate::delivery::{Ack, MessageFrame};
use crate::state::limits::MAX_PACKET_BYTES;

const LEAD: u8 = 0x7f;
/// A JSON room may run over a transport for text, so there the packet goes between these, in base64.
const JSON_START: &[u8] = br#"{"t":"sw-messages","data":""#;
const JSON_END: &[u8] = br#""}"#;
const CHECK_BYTES: usize = 4;
/// The first byte, the channel, the flags, the length of the stream's packet, and the check.
const OVERHEAD: usize = 1 + 4 + 4 + CHECK_BYTES;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct MessagePacket {
    /// Tells one direction of one channel from any other.
    pub channel: u32,
    /// A packet of the link's stream, whose acknowledgement tells the congestion controller of this one's fate.
    pub escort: Option<Bytes>,
    pub ack: Option<Ack>,
    pub frame: Option<MessageFrame>,
}

/// Whether it begins as such a packet does, in either format.
pub(crate) fn is_message_packet(packet: &[u8]) -> bool {
    packet.first() == Some(&LEAD) || packet.starts_with(JSON_START)
}

impl MessagePacket {
    /// What is left for the frame in a packet of `limit` bytes, beside an escort of this length and perhaps an ack.
    pub fn frame_space(format: Format, limit: usize, escort_bytes: usize, has_ack: bool) -> usize {
        let binary = match format {
            Format::Json => limit.saturating_sub(JSON_START.len() + JSON_END.len()) / 4 * 3,
            Format::Binary | Format::BinaryV2 => limit,
        };
        binary.saturating_sub(OVERHEAD + escort_bytes + if has_ack { MessageFrame::MAX_ACK_BYTES } else { 0 })
    }

    pub fn write(&self, format: Format) -> Bytes {
        let pieces = self.frame.iter().flat_map(|frame| &frame.pieces);
        let frame_bytes: usize = pieces.map(|piece| piece.bytes.len() + MessageFrame::PIECE_OVERHEAD).sum();
        let escort_bytes = self.escort.as_ref().map_or(0, Bytes::len);
        // The writer stores eight bytes at a time.
        let mut buffer = vec![
            0;
            OVERHEAD
                + escort_bytes
                + MessageFrame::MAX_ACK_BYTES
                + MessageFrame::OVERHEAD
                + frame_bytes
                + 8
        ];
        let mut writer = BitWriter::new(&mut buffer);
        writer.put(LEAD.into(), 8);
        writer.put(self.channel.into(), 32);
        for is_there in [self.escort.is_some(), self.ack.is_some(), self.frame.is_some()] {
            writer.put_flag(is_there);
        }
        self.escort.iter().for_each(|escort| writer.put_bytes(escort));
        self.ack.iter().for_each(|ack| write_frame_ack(&mut writer, ack));
        self.frame.iter().for_each(|frame| write_frame(&mut writer, frame));
        let body = writer.finish();
        let binary = [body, &crc32fast::hash(body).to_le_bytes()].concat();
        match format {
            Format::Json => [JSON_START, BASE64.encode(binary).as_bytes(), JSON_END].concat().into(),
            Format::Binary | Format::BinaryV2 => binary.into(),
        }
    }

    pub fn read(packet: &[u8], format: Format) -> Result<Self, ReceiveError> {
        if packet.len() > MAX_PACKET_BYTES {
            return Err(ReceiveError::TooLong(packet.len()));
        }
        match (packet.strip_prefix(JSON_START), format) {
            (Some(rest), Format::Json) => {
                let text = rest.trim_ascii_end().strip_suffix(JSON_END).ok_or(PacketError::Truncated)?;
                let binary =
                    BASE64.decode(text).map_err(|_| PacketError::Malformed("its data is not base64"))?;
                Ok(Self::read_binary(&binary)?)
            }
            (None, Format::Binary | Format::BinaryV2) => Ok(Self::read_binary(packet)?),
            _ => Err(ReceiveError::WrongFormat(format)),
        }
    }

    fn read_binary(packet: &[u8]) -> Result<Self, PacketError> {
        let (body, check) = packet.split_last_chunk::<CHECK_BYTES>().ok_or(PacketError::Truncated)?;
        if crc32fast::hash(body).to_le_bytes() != *check {
            return Err(PacketError::Damaged);
        }
        let mut padded = Vec::new();
        let mut reader = BitReader::new(body, &mut padded);
        if reader.take(8) != u64::from(LEAD) {
            return Err(reader.malformed("its data is not a packet of messages"));
        }
        let channel = reader.take(32) as u32;
        let [has_escort, has_ack, has_frame] = [(); 3].map(|()| reader.take_flag());
        let mut escort = Vec::new();
        if has_escort {
            reader.take_bytes(&mut escort, "bytes in a packet", MAX_PACKET_BYTES)?;
        }
        let ack = has_ack.then(|| read_frame_ack(&mut reader)).transpose()?;
        let frame = has_frame.then(|| read_frame(&mut reader)).transpose()?;
        reader.finish()?;
        Ok(Self { channel, escort: has_escort.then(|| escort.into()), ack, frame })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::delivery::Piece;

    #[test]
    fn the_fullest_packet_keeps_to_its_limit_and_reads_back() {
        for format in [Format::Json, Format::Binary] {
            let (limit, escort, far) = (1200, Bytes::from(vec![7; 300]), (1 << 40) - 1);
            let space = MessagePacket::frame_space(format, limit, escort.len(), true);
            let bytes = vec![1; space - MessageFrame::OVERHEAD - MessageFrame::PIECE_OVERHEAD].into();
            let piece = Piece { is_reliable: true, id: far, length: 200_000, offset: 150_000, bytes };
            let packet = MessagePacket {
                channel: u32::MAX,
                escort: Some(escort),
                ack: Some(Ack { highest: far, earlier: vec![0x55; 16], ..Ack::default() }),
                frame: Some(MessageFrame { number: far, pieces: vec![piece] }),
            };
            let written = packet.write(format);
            assert!(written.len() <= limit && is_message_packet(&written));
            assert_eq!(MessagePacket::read(&written, format), Ok(packet));
        }
    }
}
