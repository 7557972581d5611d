//! JSON messages as the packets of a stream.

mod decoder;
mod encoder;
mod foreign;
mod items;
mod removals;
mod store;

pub(in crate::format) use decoder::JsonDecoder as Decoder;
pub(in crate::format) use encoder::JsonEncoder as Encoder;
pub(in crate::format) use store::JsonStore as Store;
