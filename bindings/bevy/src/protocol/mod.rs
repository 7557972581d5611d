//! The game's own types on the wire, as both ends see them.

mod codec;
mod commands;
mod member;
mod messages;
mod names;
mod schemas;
mod serialized;

pub use codec::Codec;
pub(crate) use codec::{Declared, FieldKey, Source};
pub use commands::{LocalCommand, PlayerCommand};
pub use member::Member;
pub use messages::{FromClient, FromServer, ToClients, ToServer};
pub(crate) use messages::{MessageCodec, Recipients, Tag, untag};
pub(crate) use names::{entity_named, name_of};
pub(crate) use schemas::Schemas;
pub(crate) use serialized::{Mapping, Serialized};
