//! The packets to and from one peer, whatever entities are in them.

mod bulk;

use std::collections::VecDeque;
use std::time::Duration;

use bytes::{Bytes, BytesMut};

use super::cargo::Hold;
use super::shared::{Pass, Shared};
use crate::delivery::{
    Ack, Budget, Congestion, Feedback, Listener, LossTimeout, Outbound, OutgoingTransfers, Pace, Parcel,
    Pong, SentPacket, SentPackets, SteadyClock, Verdict,
};
use crate::format::{AnyEncoder, Format, PacketPlan, PacketSize, Ping, ReceiveError, Request, check_format};
use crate::state::Timestamp;
use crate::stream::stats::Stats;
use crate::world::{Views, World};

/// An idle stream sends this often, which is within what replicas extrapolate by default.
const KEEP_ALIVE: Duration = Duration::from_millis(200);
/// A stream that waits for an ack asks for one this often.
const PROBE: Duration = Duration::from_millis(60);
/// How often a peer that does not answer is sent an unchanged entity, as gg-web-engine does.
const REPEAT: Duration = Duration::from_millis(500);
/// The loss timeout of the first packets, before any round trip is known.
const FIRST_TIMEOUT: Duration = Duration::from_millis(300);
/// No acknowledgement counts after this many rounds.
const MEMORY_ROUNDS: u64 = 1024;
/// This many packets of the newest acknowledged round are remembered, as later ones may build on them.
const KEPT_PACKETS: u64 = 16;
/// Only the newest pings are answered, so a flood of them is not amplified.
const MAX_PINGS: usize = 4;
/// A ping that has waited longer than this says nothing useful about the clocks.
const PING_LIFE: Duration = Duration::from_secs(4);
/// A peer that only pings does so every 2 s. After this long without one, it may be gone.
const PING_SILENCE: Duration = Duration::from_secs(7);

/// Space for the packets of a small tick, so that it never has to grow.
const FIRST_CAPACITY: usize = 2400;

/// What is remembered of a packet in flight.
#[derive(Clone, Copy, Debug)]
struct Record {
    round: u64,
    is_empty: bool,
}

/// What a packet is for.
#[derive(Clone, Copy, Debug)]
pub(super) enum Purpose<'a> {
    Updates,
    OutOfRange,
    KeepAlive,
    Parcel(&'a Parcel),
}

#[derive(Debug)]
pub(super) struct Connection {
    pub stream: Outbound,
    pub format: Format,
    pub encoder: AnyEncoder,
    pub mtu: usize,
    pub budget: Option<Budget>,
    pub congestion: Congestion,
    pub transfers: OutgoingTransfers,
    pub hold: Hold,
    sent: SentPackets<Record>,
    sent_at: Option<Timestamp>,
    /// The unanswered pings, with their arrivals on the caller's clock.
    pings: VecDeque<(Ping, Timestamp)>,
    pinged_at: Option<Timestamp>,
    /// The packets that wait to be handed out, end to end, and their lengths.
    out: BytesMut,
    lengths: VecDeque<usize>,
    /// A pong that is being written, or the bitmap of an ack that is being read.
    scratch: Vec<u8>,
    stats: Stats,
}

impl Connection {
    pub fn new(shared: &Shared, format: Format, nonce: u32, first_sequence: u64) -> Self {
        Self {
            stream: Outbound::new(nonce, first_sequence),
            format,
            encoder: shared.store_for(format).encoder(),
            mtu: shared.config.mtu,
            budget: shared.config.budget.map(Budget::new),
            congestion: Congestion::default(),
            transfers: OutgoingTransfers::default(),
            hold: Hold::default(),
            sent: SentPackets::new(first_sequence),
            sent_at: None,
            pings: VecDeque::with_capacity(MAX_PINGS),
            pinged_at: None,
            out: BytesMut::with_capacity(FIRST_CAPACITY),
            lengths: VecDeque::new(),
            scratch: Vec::new(),
            stats: Stats::default(),
        }
    }

    pub fn next_sequence(&self) -> u64 {
        self.sent.next_sequence()
    }

    /// Starts a new stream, which assumes nothing of the peer.
    pub fn restart(&mut self, now: Timestamp) {
        // A peer that asks for restarts and acknowledges nothing does not get a new window for each.
        if self.stream.partner.is_some() {
            self.congestion.on_restart();
        }
        self.stream.restart(now, self.sent.next_sequence());
        self.sent.clear();
        self.encoder.restart();
        self.transfers = OutgoingTransfers::default();
        self.sent_at = None;
    }

    /// Takes an ack, a reset or a ping that arrived at this time of the caller's.
    pub fn receive(
        &mut self,
        shared: &Shared,
        views: &mut Views,
        arrival: Timestamp,
        packet: &[u8],
    ) -> Result<(), ReceiveError> {
        self.stats.count_received(packet.len());
        let outcome = check_format(packet, shared.config.format)
            .and_then(|()| self.encoder.read_request(packet, &mut self.scratch))
            .and_then(|request| match request {
                Request::Feedback(feedback) => {
                    let outcome = self.hear(&shared.clock, views, arrival, &feedback);
                    if let Feedback::Ack(ack) = feedback {
                        self.scratch = ack.earlier;
                    }
                    outcome
                }
                Request::Stale => {
                    self.stats.stale += 1;
                    Ok(())
                }
                Request::Ping(ping) => {
                    if self.pings.len() == MAX_PINGS {
                        self.pings.pop_front();
                    }
                    self.pings.push_back((ping, arrival));
                    self.pinged_at = Some(shared.clock.convert(arrival));
                    Ok(())
                }
            });
        outcome.inspect_err(|_| self.stats.refused += 1)
    }

    /// Takes an ack that has come in a datagram of a session, which leaves out whom it is from and for.
    pub fn receive_ack(
        &mut self,
        clock: &SteadyClock,
        views: &mut Views,
        arrival: Timestamp,
        ack: Ack,
    ) -> Result<(), ReceiveError> {
        if self.stream.predates(ack.highest) {
            return Ok(());
        }
        self.hear(clock, views, arrival, &Feedback::Ack(Ack { stream: self.stream.nonce, ..ack }))
    }

    fn hear(
        &mut self,
        clock: &SteadyClock,
        views: &mut Views,
        arrival: Timestamp,
        feedback: &Feedback,
    ) -> Result<(), ReceiveError> {
        let now = clock.convert(arrival);
        match self.stream.judge(now, feedback, self.sent.next_sequence()) {
            Verdict::Acknowledge(ack) => {
                let report = self.sent.acknowledge(ack, now, |packet| {
                    self.encoder.on_acked(packet.sequence, packet.record.round, views);
                    self.transfers.on_acked(packet.sequence);
                });
                self.congestion.on_ack(now, &report, !clock.is_stopped());
                self.stats.duplicate += u64::from(report.bytes == 0);
            }
            Verdict::Restart => {}
            Verdict::Stale => self.stats.stale += 1,
            Verdict::NeverSent(sequence) => return Err(ReceiveError::NeverSent(sequence)),
        }
        Ok(())
    }

    fn loss_timeout(&self, now: Timestamp) -> LossTimeout {
        let first = if self.encoder.acks_are_optional() { REPEAT } else { FIRST_TIMEOUT };
        self.stream.loss_timeout(now, &self.sent.round_trip, first)
    }

    /// Queues again what seems lost, and forgets the packets that are of no more use.
    pub fn repair_losses(&mut self, world: &World, views: &mut Views, now: Timestamp) {
        let has_expired = |record: &Record| world.closed_round() - record.round > MEMORY_ROUNDS;
        let timeout = self.loss_timeout(now);
        self.sent.detect_losses(now, timeout, has_expired, |packet| {
            self.encoder.on_lost(packet.sequence, views);
            self.transfers.on_lost(packet.sequence);
        });
        let horizon = self.sent.horizon().copied();
        let is_needed = |packet: &SentPacket<Record>| {
            horizon.is_some_and(|horizon| {
                packet.record.round == horizon.record.round
                    && packet.sequence + KEPT_PACKETS > horizon.sequence
            })
        };
        while let Some(packet) = self.sent.forget_oldest(now, has_expired, is_needed) {
            self.encoder.on_forgotten(packet.sequence, views);
            self.transfers.on_forgotten(packet.sequence);
            self.congestion.on_settled(now, &packet);
        }
    }

    /// When a packet will count as lost.
    pub fn next_loss(&self, now: Timestamp) -> Option<Timestamp> {
        self.sent.next_loss(self.loss_timeout(now))
    }

    /// Whether the peer seems to be another program, which reads what it is sent and never acknowledges.
    pub fn seems_foreign(&self, now: Timestamp) -> bool {
        self.may_be_foreign() && (self.pinged_at.is_some() || self.congestion.is_silent(now))
    }

    fn may_be_foreign(&self) -> bool {
        self.encoder.acks_are_optional() && !self.stream.was_ever_answered()
    }

    /// The bytes that the link should be given now; nothing if that cannot be known, or is not to be.
    pub fn link_allowance(&mut self, shared: &Shared, pass: Pass) -> Option<usize> {
        let only_pings =
            self.may_be_foreign() && self.pinged_at.is_some_and(|at| pass.now.since(at) < PING_SILENCE);
        let is_over_memory = self.encoder.bytes_held() > shared.config.memory_limit();
        let pace = Pace {
            frame: shared.clock.frame(),
            interval: pass.interval,
            mtu: self.mtu,
            listener: if self.may_be_foreign() { Listener::MaybeForeign } else { Listener::Acknowledging },
            is_over_memory,
            small_packet_bytes: self.encoder.small_packet_bytes(),
        };
        let is_controlled = shared.config.controls_congestion && !only_pings || is_over_memory;
        if !is_controlled {
            self.congestion.stand_aside();
        }
        is_controlled.then(|| self.congestion.allowance(pass.now, pace))
    }

    fn plan<'a>(
        stream: &'a Outbound,
        shared: &'a Shared,
        pass: Pass,
        sequence: u64,
        mtu: usize,
    ) -> PacketPlan<'a> {
        PacketPlan {
            world: &shared.world,
            stream,
            sequence,
            time: pass.time,
            limit: mtu,
            mtu,
            is_answered: stream.is_answered(pass.now),
            is_keep_alive: false,
            is_out_of_range: false,
            parcel: None,
        }
    }

    pub fn measure(
        &mut self,
        shared: &Shared,
        pass: Pass,
        views: &Views,
        index: u32,
        beside: Option<u32>,
    ) -> PacketSize {
        let plan = Self::plan(&self.stream, shared, pass, self.sent.next_sequence(), self.mtu);
        self.encoder.measure(shared.store_for(self.format), &plan, views, index, beside)
    }

    /// Sends one packet, within the budget. Returns how many of the entities it has, and its length.
    pub fn send(
        &mut self,
        shared: &Shared,
        pass: Pass,
        views: &mut Views,
        purpose: Purpose,
        entities: &[u32],
        limit: usize,
    ) -> Option<Packed> {
        let plan = PacketPlan {
            limit: limit.saturating_sub(self.hold.framing).min(self.mtu),
            is_keep_alive: matches!(purpose, Purpose::KeepAlive | Purpose::Parcel(_)),
            is_out_of_range: matches!(purpose, Purpose::OutOfRange),
            parcel: if let Purpose::Parcel(parcel) = purpose { Some(parcel) } else { None },
            ..Self::plan(&self.stream, shared, pass, self.sent.next_sequence(), self.mtu)
        };
        let before = self.out.len();
        let count =
            self.encoder.write(shared.store_for(self.format), &plan, views, entities, &mut self.out)?;
        let bytes = self.out.len() - before;
        debug_assert!(bytes <= plan.limit);
        let record = Record { round: shared.world.closed_round(), is_empty: count == 0 };
        self.sent.push(pass.now, bytes, self.congestion.on_sent(pass.now, bytes), record);
        self.sent_at = Some(pass.now);
        self.queue(bytes);
        Some(Packed { entities: count, bytes: bytes + self.hold.framing })
    }

    /// When the next keep-alive is due, unless something else is sent.
    pub fn next_keep_alive(&self) -> Timestamp {
        let pause = match self.congestion.needs_probe() {
            _ if !self.wants_keep_alives() => REPEAT,
            true => PROBE,
            false => KEEP_ALIVE,
        };
        self.sent_at.map_or(Timestamp::ZERO, |sent_at| sent_at + pause)
    }

    /// A peer that has not answered may be gg-web-engine, which has no use for empty messages. It gets one
    /// only if there is no entity to repeat, so that it still learns of a restart.
    pub fn wants_keep_alives(&self) -> bool {
        self.stream.partner.is_some() || !self.encoder.acks_are_optional()
    }

    /// The most that the budget allows now.
    pub fn budget_limit(&self) -> usize {
        let taken = self.hold.reserved + self.hold.kept;
        self.budget.as_ref().map_or(usize::MAX, |budget| budget.most().saturating_sub(taken))
    }

    pub fn answer_pings(&mut self, pass: Pass) {
        self.pings.retain(|&(_, received)| pass.caller_now.since(received) <= PING_LIFE);
        while let Some(&(ping, received)) = self.pings.front() {
            self.encoder.write_pong(ping, Pong { received, replied: pass.caller_now }, &mut self.scratch);
            if self.scratch.len() + self.hold.framing > self.budget_limit() {
                return;
            }
            self.out.extend_from_slice(&self.scratch);
            self.queue(self.scratch.len());
            self.pings.pop_front();
        }
    }

    pub fn owes_pong(&self) -> bool {
        !self.pings.is_empty()
    }

    fn queue(&mut self, length: usize) {
        self.lengths.push_back(length);
        self.hold.reserved += self.hold.framing;
        self.stats.count_sent(length);
        if let Some(budget) = &mut self.budget {
            budget.spend(length);
        }
    }

    /// Frees the memory that it is not using.
    pub fn shrink_to_fit(&mut self) {
        self.sent.shrink_to_fit();
        self.encoder.shrink_to_fit();
        if self.out.is_empty() {
            self.out = BytesMut::with_capacity(FIRST_CAPACITY);
        }
    }

    pub fn has_packets(&self) -> bool {
        !self.lengths.is_empty()
    }

    pub fn pop(&mut self) -> Option<Bytes> {
        self.lengths.pop_front().map(|length| self.out.split_to(length).freeze())
    }

    /// The round of the newest acknowledged packet.
    pub fn acked_round(&self) -> Option<u64> {
        self.sent.horizon().map(|horizon| horizon.record.round)
    }

    pub fn is_lossless(&self) -> bool {
        self.sent.loss < 0.001
    }

    pub fn one_way_delay(&self) -> Duration {
        self.sent.round_trip.median.map_or(Duration::from_millis(50), |trip| trip / 2)
    }

    /// Whether the stream is open, and no entity or removal that it carried can still turn out lost.
    pub fn is_acknowledged(&self) -> bool {
        self.stream.partner.is_some()
            && self.stream.restart_at().is_none()
            && self.encoder.own_removals().unacknowledged == 0
            && self.sent.in_flight().all(|record| record.is_empty)
    }

    pub fn stats(&self, shared: &Shared) -> Stats {
        // What a peer that never acknowledges has lost cannot be known.
        let is_known = !self.may_be_foreign();
        Stats {
            round_trip: self.sent.round_trip.median,
            jitter: self.sent.round_trip.jitter,
            loss: if is_known { self.sent.loss } else { 0.0 },
            estimated_rate: self.congestion.estimated_rate().map(|rate| rate as u64),
            bytes_in_flight: if is_known { self.congestion.bytes_in_flight() } else { 0 },
            is_congested: shared.config.controls_congestion && self.congestion.is_limited(),
            ..self.stats
        }
    }
}

/// What one packet holds.
#[derive(Clone, Copy, Debug)]
pub(super) struct Packed {
    pub entities: usize,
    pub bytes: usize,
}
