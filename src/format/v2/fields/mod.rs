//! The game's own fields in a packet. `schema/fields-v2.md` has the layout.
//!
//! An update has its entity's fields if they have changed since the peer's baseline of it. `change` codes them
//! against that, with the codes of a `tuning` that `tuner` fits to what the peer has lately been sent.
//! `encoder` and `decoder` make a packet's section of those, and `schema` goes in the opening packets.

mod baselines;
mod change;
mod decoder;
mod encoder;
mod numbers;
mod schema;
mod tuner;
mod tuning;

pub(super) use decoder::{FieldsDecoder, Subject};
pub(super) use encoder::{FieldsEncoder, Section, SectionBuffers};
pub(super) use schema::{read_schema, write_schema};
