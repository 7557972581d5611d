//! Gets payloads of any size across in fragments: `outgoing` cuts and resends them at the rate that `pace`
//! allows, and `incoming` puts them together and keeps each until the sender has no more use for it.

mod byte_set;
mod incoming;
mod outgoing;
mod pace;
mod parcel;

pub(super) use byte_set::ByteSet;
pub(crate) use incoming::IncomingTransfers;
pub(crate) use outgoing::OutgoingTransfers;
pub(crate) use pace::Conditions;
pub(super) use pace::TransferPace;
pub(crate) use parcel::{Fragment, Parcel, SlotSet};
