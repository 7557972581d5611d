//! The sending end: the states and their coded motion, which all peers share, and what each peer has acknowledged.

mod acks;
mod assembly;
mod cache;
mod peer;
mod piece;
mod source;
mod store;
mod tuner;
mod versions;

pub(crate) use peer::V2Encoder;
pub(crate) use store::V2Store;
