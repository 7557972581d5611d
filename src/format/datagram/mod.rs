//! The datagrams between a server and a client, which wrap a stream of version 2. `schema/datagram.md` has
//! the layout.

mod acks;
mod commands;
mod contents;
mod handshake;
mod messages;
mod record;
mod seal;

pub(crate) use commands::{CommandRow, CommandRun, SUBTICKS, max_command_bytes, neutral_command};
pub(crate) use contents::{Common, Down, Earliness, Forwarded, Report, Up};
pub(crate) use handshake::{Handshake, Hello, VERSION};
pub(super) use messages::{read_frame, read_frame_ack, write_frame, write_frame_ack};
pub(crate) use record::RecordKind;
pub(crate) use seal::{SessionKey, is_sealed, nearest_with_low_bits};
