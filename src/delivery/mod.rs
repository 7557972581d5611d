//! Gets packets across a lossy link, whatever is in them: acks, round trips, loss, pacing and clock sync.

mod budget;
mod clock_sync;
mod feedback;
mod inbound;
mod metronome;
mod outbound;
mod round_trip;
mod sent_packets;
mod window;

pub(crate) use budget::Budget;
pub(crate) use clock_sync::Pong;
pub(crate) use feedback::{Ack, Feedback, Reset};
pub(crate) use inbound::{Inbound, Relation, Stream};
pub(crate) use metronome::Metronome;
pub(crate) use outbound::{Outbound, Verdict, next_nonce};
pub(crate) use sent_packets::{SentPacket, SentPackets};
pub(crate) use window::{Arrival, Window};
