use super::{Format, ReceiveError};
use crate::format::v1::Lead;
use crate::json::{self, Kind};
use crate::state::limits::MAX_PACKET_BYTES;

/// Who should be given a packet, on a peer that both sends and receives over one connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Recipient {
    /// The [`Sender`](crate::Sender): an acknowledgement or a ping.
    Sender,
    /// The [`Receiver`](crate::Receiver): states or a pong.
    Receiver,
    /// Neither. First bytes from 0x10 to 0x1f are kept free for the application's own packets.
    Application,
}

impl Recipient {
    /// Looks at the start of a packet in either format, without checking the rest.
    pub fn of(packet: &[u8]) -> Self {
        match (Lead::of(packet), json::kind(packet)) {
            (_, Kind::State | Kind::Pong) => Self::Receiver,
            (_, Kind::Ping | Kind::Feedback) | (Some(Lead::Ack | Lead::Reset | Lead::Ping), _) => {
                Self::Sender
            }
            (Some(_), _) => Self::Receiver,
            (None, _) => Self::Application,
        }
    }
}

/// Refuses a packet that is too large or in the other format. Returns its lead if it is binary.
pub(super) fn admit(packet: &[u8], format: Format) -> Result<Option<Lead>, ReceiveError> {
    if packet.len() > MAX_PACKET_BYTES {
        return Err(ReceiveError::TooLong(packet.len()));
    }
    match (format, Lead::of(packet)) {
        (Format::Binary, None) if packet.is_empty() => Err(crate::PacketError::Truncated.into()),
        (Format::Binary, None) => Err(ReceiveError::WrongFormat(format)),
        (Format::Json, Some(_)) if json::kind(packet) == Kind::Other => {
            Err(ReceiveError::WrongFormat(format))
        }
        (Format::Json, _) => Ok(None),
        (Format::Binary, lead) => Ok(lead),
    }
}
