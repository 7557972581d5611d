//! Gets packets across a lossy link, whatever is in them: acks, round trips, loss, pacing, messages and clock sync.

mod budget;
mod challenge;
mod clock_bounds;
mod clock_hints;
mod clock_sync;
mod congestion;
mod feedback;
mod inbound;
mod messages;
mod metronome;
mod outbound;
mod round_trip;
mod sent_packets;
mod steady_clock;
mod transfer;
mod window;

pub(crate) use budget::Budget;
pub(crate) use clock_sync::Pong;
pub(crate) use congestion::{Congestion, Listener, Pace};
pub(crate) use feedback::{Ack, Feedback, Reset, next_nonce};
pub(crate) use inbound::{Inbound, Relation, Stream};
pub(crate) use messages::{
    FrameFault, IncomingMessages, MAX_RECORD_BYTES, MessageFrame, OutgoingMessages, Piece, QueueFull, Record,
    queued_bytes,
};
pub(crate) use metronome::Metronome;
pub(crate) use outbound::{Outbound, Verdict};
pub(crate) use sent_packets::{LossTimeout, SentPacket, SentPackets};
pub(crate) use steady_clock::SteadyClock;
pub(crate) use transfer::{Conditions, Fragment, IncomingTransfers, OutgoingTransfers, Parcel, SlotSet};
pub(crate) use window::{Arrival, Window};
