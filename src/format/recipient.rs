//! Tells from a packet's first bytes which format it is in, and whom it is for.

use super::binary::is_for_sender;
use super::json::{self, Kind};
use super::packet_error::PacketError;
use super::receive_error::{Format, ReceiveError};
use super::room_messages;
use crate::state::limits::MAX_PACKET_BYTES;

/// Who should be given a packet, on a peer that both sends and receives over one connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Recipient {
    /// The [`Sender`](crate::Sender): an acknowledgement or a ping.
    Sender,
    /// The [`Receiver`](crate::Receiver): states or a pong. In a room, also its messages.
    Receiver,
    /// Neither. First bytes from 0x10 to 0x1f are kept free for the application's own packets.
    Application,
}

impl Recipient {
    /// Looks at the start of a packet in either format, without checking the rest.
    pub fn of(packet: &[u8]) -> Self {
        match (json::kind(packet), is_for_sender(packet)) {
            (Kind::State | Kind::Pong, _) => Self::Receiver,
            (Kind::Ping | Kind::Feedback, _) | (_, Some(true)) => Self::Sender,
            (_, Some(false)) => Self::Receiver,
            (_, None) if room_messages::is_message_packet(packet) => Self::Receiver,
            (_, None) => Self::Application,
        }
    }
}

/// Refuses a packet that is too large or in the other format.
pub(crate) fn check_format(packet: &[u8], format: Format) -> Result<(), ReceiveError> {
    if packet.len() > MAX_PACKET_BYTES {
        return Err(ReceiveError::TooLong(packet.len()));
    }
    let looks_binary = is_for_sender(packet).is_some();
    match format {
        Format::Binary | Format::BinaryV2 if packet.is_empty() => Err(PacketError::Truncated.into()),
        Format::Binary | Format::BinaryV2 if !looks_binary => Err(ReceiveError::WrongFormat(format)),
        // A byte order mark starts as a binary packet does.
        Format::Json if looks_binary && json::kind(packet) == Kind::Other => {
            Err(ReceiveError::WrongFormat(format))
        }
        _ => Ok(()),
    }
}
