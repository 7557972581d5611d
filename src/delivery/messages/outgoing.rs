//! The messages to one peer.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::time::Duration;

use bytes::Bytes;

use super::frame::{MAX_RECORD_BYTES, MessageFrame, Piece, queued_bytes};
use crate::delivery::congestion::{Congestion, Listener, Pace};
use crate::delivery::feedback::Ack;
use crate::delivery::sent_packets::{LossTimeout, SentPackets};
use crate::delivery::steady_clock::SteadyClock;
use crate::delivery::transfer::{ByteSet, Conditions, TransferPace};
use crate::state::Timestamp;
use crate::state::limits::MAX_QUEUED_BYTES;

/// The loss timeout until a round trip is known.
const FIRST_TIMEOUT: Duration = Duration::from_millis(300);
/// A record is not cut to leave a piece shorter than this at the end of a frame.
const MIN_PIECE_BYTES: usize = 64;
/// More than this waiting is a backlog, which does not wait for a datagram that goes anyway.
const BACKLOG_BYTES: usize = 512;

/// The queue is at [`MAX_QUEUED_BYTES`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct QueueFull;

/// Some bytes of a reliable record.
#[derive(Clone, Debug)]
struct Span {
    id: u64,
    range: Range<usize>,
}

#[derive(Debug)]
struct Unacknowledged {
    bytes: Bytes,
    acknowledged: ByteSet,
}

#[derive(Debug)]
pub(crate) struct OutgoingMessages {
    /// From the oldest that has not wholly arrived, which has the id `first_id`.
    reliable: VecDeque<Unacknowledged>,
    first_id: u64,
    reliable_bytes: usize,
    /// What all reliable records so far have counted as, and the bytes of them that acks have covered.
    pushed_bytes: u64,
    acknowledged_bytes: u64,
    /// What is to be sent of them: first what was lost, and then what is new.
    lost: VecDeque<Span>,
    unsent: VecDeque<Span>,
    /// The rest of each unreliable record.
    unreliable: VecDeque<Piece>,
    next_unreliable_id: u64,
    unreliable_bytes: usize,
    frames: SentPackets<()>,
    /// The reliable contents of the frames that are remembered.
    spans: BTreeMap<u64, Vec<Span>>,
    pace: TransferPace,
    clock: SteadyClock,
    /// The controller of a link that carries no stream in this direction, whose controller would do.
    own_congestion: Option<Box<Congestion>>,
}

impl Default for OutgoingMessages {
    fn default() -> Self {
        Self {
            reliable: VecDeque::new(),
            first_id: 0,
            reliable_bytes: 0,
            pushed_bytes: 0,
            acknowledged_bytes: 0,
            lost: VecDeque::new(),
            unsent: VecDeque::new(),
            unreliable: VecDeque::new(),
            next_unreliable_id: 0,
            unreliable_bytes: 0,
            frames: SentPackets::new(0),
            spans: BTreeMap::new(),
            pace: TransferPace::default(),
            clock: SteadyClock::default(),
            own_congestion: None,
        }
    }
}

impl OutgoingMessages {
    pub fn push(&mut self, record: Bytes, is_reliable: bool) -> Result<(), QueueFull> {
        let queued = if is_reliable { self.reliable_bytes } else { self.unreliable_bytes };
        if queued + queued_bytes(record.len()) > MAX_QUEUED_BYTES {
            return Err(QueueFull);
        }
        if is_reliable {
            self.push_notice(record);
            return Ok(());
        }
        debug_assert!((1..=MAX_RECORD_BYTES).contains(&record.len()));
        let (id, length) = (self.next_unreliable_id, record.len());
        self.next_unreliable_id += 1;
        self.unreliable_bytes += queued_bytes(length);
        self.unreliable.push_back(Piece { is_reliable, id, length, offset: 0, bytes: record });
        Ok(())
    }

    /// Queues a reliable record of the protocol's own, even beyond the limit.
    pub fn push_notice(&mut self, record: Bytes) {
        debug_assert!((1..=MAX_RECORD_BYTES).contains(&record.len()));
        self.unsent.push_back(Span { id: self.pushed(), range: 0..record.len() });
        self.reliable_bytes += queued_bytes(record.len());
        self.pushed_bytes += queued_bytes(record.len()) as u64;
        self.reliable.push_back(Unacknowledged { acknowledged: ByteSet::new(record.len()), bytes: record });
    }

    /// How many reliable records were ever queued.
    pub fn pushed(&self) -> u64 {
        self.first_id + self.reliable.len() as u64
    }

    /// What they have counted as in the queue, in all.
    pub fn pushed_bytes(&self) -> u64 {
        self.pushed_bytes
    }

    /// It rises whenever a piece of one is found to have arrived.
    pub fn acknowledged_bytes(&self) -> u64 {
        self.acknowledged_bytes
    }

    /// How many of them, from the first on, are known to have arrived.
    pub fn delivered(&self) -> u64 {
        self.first_id
    }

    /// The reliable records that are not known to have arrived, with all before them.
    pub fn undelivered(&self) -> impl Iterator<Item = &Bytes> {
        self.reliable.iter().map(|record| &record.bytes)
    }

    /// Whether there is something to send.
    pub fn is_waiting(&self) -> bool {
        !(self.lost.is_empty() && self.unsent.is_empty() && self.unreliable.is_empty())
    }

    pub fn has_backlog(&self) -> bool {
        let lengths = self.lost.iter().chain(&self.unsent).map(|span| span.range.len());
        let mut total = 0;
        lengths.chain(self.unreliable.iter().map(|piece| piece.bytes.len())).any(|length| {
            total += length + MessageFrame::PIECE_OVERHEAD;
            total > BACKLOG_BYTES
        })
    }

    /// Returns false, and does nothing, if the ack is for a frame that was never sent.
    pub fn acknowledge(&mut self, now: Timestamp, ack: &Ack) -> bool {
        if ack.highest >= self.frames.next_sequence() {
            return false;
        }
        let now = self.clock.convert(now);
        // Commands share a link without a stream, and are late after a shorter queue than states would mind.
        let caution = if self.own_congestion.is_some() { 2 } else { 1 };
        let report = self.frames.acknowledge(ack, now, |frame| {
            self.pace.on_acked(frame.bytes as usize / caution);
            for Span { id, range } in self.spans.remove(&frame.sequence).unwrap_or_default() {
                if let Some(place) = id.checked_sub(self.first_id) {
                    self.acknowledged_bytes += range.len() as u64;
                    self.reliable[place as usize].acknowledged.insert(range);
                }
            }
        });
        if let Some(congestion) = &mut self.own_congestion {
            congestion.on_ack(now, &report, true);
        }
        while let Some(record) = self.reliable.pop_front_if(|record| record.acknowledged.is_full()) {
            self.reliable_bytes -= queued_bytes(record.bytes.len());
            self.first_id += 1;
        }
        self.lost.retain(|span| span.id >= self.first_id);
        true
    }

    /// Queues again what seems lost. Call it first in each poll. `ack_delay` is how long the peer may hold an ack.
    pub fn repair_losses(&mut self, now: Timestamp, ack_delay: Duration) {
        let now = self.clock.advance(now);
        let trip = &self.frames.round_trip;
        let overtaken =
            trip.median.map_or(FIRST_TIMEOUT, |median| median + 3 * trip.jitter + Duration::from_millis(10));
        let timeout = LossTimeout { overtaken, otherwise: overtaken + ack_delay };
        let mut has_lost = false;
        self.frames.detect_losses(
            now,
            timeout,
            |()| false,
            |frame| {
                has_lost = true;
                let spans = self.spans.get(&frame.sequence).into_iter().flatten();
                self.lost.extend(spans.filter(|span| span.id >= self.first_id).cloned());
            },
        );
        // One lost ack makes many frames time out together, which says no more than one would.
        if has_lost {
            self.pace.on_lost();
        }
        while let Some(frame) = self.frames.forget_oldest(now, |()| false, |_| false) {
            self.spans.remove(&frame.sequence);
            if let Some(congestion) = &mut self.own_congestion {
                congestion.on_settled(now, &frame);
            }
        }
    }

    /// Earns the bytes that [`take_frame`](Self::take_frame) spends, on a link that a stream is judging.
    pub fn refill(&mut self, conditions: Conditions) {
        self.pace.refill(self.clock.now(), conditions);
    }

    /// The same on a link that has no stream in this direction. Returns whether the link has space now.
    pub fn refill_alone(&mut self, mtu: usize, bytes_sent: u64) -> bool {
        let (now, frame, has_backlog) = (self.clock.now(), self.clock.frame(), self.has_backlog());
        let congestion = self.own_congestion.get_or_insert_default();
        let pace = Pace {
            frame,
            interval: frame,
            mtu,
            small_packet_bytes: MIN_PIECE_BYTES,
            listener: Listener::Acknowledging,
            is_over_memory: false,
        };
        // A probe goes even into a full window, since only an ack can open that.
        let has_space = congestion.allowance(now, pace) > 0 || self.frames.in_flight().next().is_none();
        if has_backlog {
            congestion.on_held_back(now);
        }
        let (link_rate, has_queue) = (congestion.limited_rate(), congestion.suspects_queue_despite_frames());
        self.refill(Conditions { budget: None, link_rate, has_queue, mtu, frame, bytes_sent });
        has_space
    }

    /// Whether [`take_frame`](Self::take_frame) would give a frame that may have this many bytes.
    pub fn has_frame(&self, space: usize) -> bool {
        let space = space.min(self.pace.allowance().unwrap_or(0)).saturating_sub(MessageFrame::OVERHEAD);
        let reliable = self.lost.front().or(self.unsent.front()).map(|span| span.range.len());
        let unreliable = self.unreliable.front().map(|piece| piece.bytes.len());
        reliable.into_iter().chain(unreliable).any(|length| piece_length(length, space).is_some())
    }

    /// The next frame, of at most `space` bytes on the wire. It counts as sent.
    pub fn take_frame(&mut self, space: usize) -> Option<MessageFrame> {
        let mut space = space.min(self.pace.allowance()?).checked_sub(MessageFrame::OVERHEAD)?;
        let mut frame = MessageFrame { number: self.frames.next_sequence(), pieces: Vec::new() };
        // The two kinds take turns to go first, so that neither can starve the other.
        let order = if frame.number.is_multiple_of(2) { [true, false] } else { [false, true] };
        for is_reliable in order {
            while let Some(piece) =
                if is_reliable { self.take_reliable(space) } else { self.take_unreliable(space) }
            {
                space -= piece.bytes.len() + MessageFrame::PIECE_OVERHEAD;
                frame.pieces.push(piece);
            }
        }
        (!frame.pieces.is_empty()).then_some(frame).inspect(|frame| self.note_sent(frame))
    }

    fn take_reliable(&mut self, space: usize) -> Option<Piece> {
        let queue = if self.lost.is_empty() { &mut self.unsent } else { &mut self.lost };
        let span = queue.front_mut()?;
        let (id, offset) = (span.id, span.range.start);
        span.range.start += piece_length(span.range.len(), space)?;
        let record = &self.reliable[(id - self.first_id) as usize].bytes;
        let bytes = record.slice(offset..span.range.start);
        queue.pop_front_if(|span| span.range.is_empty());
        Some(Piece { is_reliable: true, id, length: record.len(), offset, bytes })
    }

    fn take_unreliable(&mut self, space: usize) -> Option<Piece> {
        let rest = self.unreliable.front_mut()?;
        let bytes = rest.bytes.split_to(piece_length(rest.bytes.len(), space)?);
        let piece = Piece { bytes, ..*rest };
        rest.offset += piece.bytes.len();
        if self.unreliable.pop_front_if(|rest| rest.bytes.is_empty()).is_some() {
            self.unreliable_bytes -= queued_bytes(piece.length);
        }
        Some(piece)
    }

    fn note_sent(&mut self, frame: &MessageFrame) {
        let (now, bytes) = (self.clock.now(), frame.wire_bytes());
        let bytes_so_far = self.own_congestion.as_mut().map_or(0, |it| it.on_sent(now, bytes));
        self.frames.push(now, bytes, bytes_so_far, ());
        self.pace.spend(bytes);
        let reliable = frame.pieces.iter().filter(|piece| piece.is_reliable);
        let spans = reliable.map(|it| Span { id: it.id, range: it.offset..it.offset + it.bytes.len() });
        self.spans.insert(frame.number, spans.collect());
    }
}

/// How many of a record's `rest` bytes go into this space, if any do.
fn piece_length(rest: usize, space: usize) -> Option<usize> {
    let space = space.checked_sub(MessageFrame::PIECE_OVERHEAD)?;
    (space >= rest.min(MIN_PIECE_BYTES)).then_some(space.min(rest))
}
