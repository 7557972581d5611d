//! The stream to one peer: how it opens, what the peer has acknowledged, and when it gets a packet.

use std::collections::{HashSet, VecDeque};
use std::time::Duration;

use bytes::{Bytes, BytesMut};

use super::select::{Allowance, Selector};
use super::shared::{Pass, Shared};
use super::tolerance::DeadReckoning;
use crate::delivery::{Budget, Feedback, Outbound, Pong, SentPacket, SentPackets, Verdict};
use crate::format::{AnyEncoder, PacketPlan, Ping, ReceiveError, Request, Withdrawn, check_format};
use crate::state::{PeerId, Timestamp};
use crate::stream::stats::Stats;
use crate::world::{Views, World};

/// An idle stream sends this often, which is within what replicas extrapolate by default.
const KEEP_ALIVE: Duration = Duration::from_millis(200);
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
/// The most removals that are kept for a peer that has never answered, and so may never.
const MAX_UNHEARD_REMOVALS: usize = 256;

/// What is remembered of a packet in flight.
#[derive(Clone, Copy, Debug)]
struct Record {
    round: u64,
    has_entities: bool,
}

#[derive(Debug)]
pub(super) struct Peer {
    pub id: PeerId,
    stream: Outbound,
    sent: SentPackets<Record>,
    encoder: AnyEncoder,
    pub views: Views,
    pub hidden: HashSet<u32>,
    reckoning: DeadReckoning,
    selector: Selector,
    budget: Option<Budget>,
    pings: VecDeque<(Ping, Timestamp)>,
    sent_at: Option<Timestamp>,
    /// The packets of the last pass, end to end, and their lengths.
    out: BytesMut,
    lengths: VecDeque<usize>,
    stats: Stats,
    chosen: Vec<u32>,
    control: Vec<u8>,
}

impl Peer {
    pub fn new(id: PeerId, shared: &Shared, nonce: u32) -> Self {
        let mut views = Views::default();
        shared.world.ids.used().for_each(|index| views.show(index));
        views.restart();
        Self {
            id,
            stream: Outbound::new(nonce, 1),
            sent: SentPackets::new(1),
            encoder: shared.store.encoder(),
            views,
            hidden: HashSet::new(),
            reckoning: DeadReckoning::default(),
            selector: Selector::default(),
            budget: shared.config.budget.map(Budget::new),
            pings: VecDeque::with_capacity(MAX_PINGS),
            sent_at: None,
            out: BytesMut::new(),
            lengths: VecDeque::new(),
            stats: Stats::default(),
            chosen: Vec::new(),
            control: Vec::new(),
        }
    }

    /// Starts a new stream, which assumes nothing of the peer.
    fn restart(&mut self) {
        self.stream.restart(self.sent.next_sequence());
        self.sent.clear();
        self.encoder.restart();
        self.views.restart();
        self.sent_at = None;
    }

    /// Makes the peer forget an entity that is still in the world.
    pub fn withdraw(&mut self, world: &World, index: u32) {
        if let Some(incarnation) = self.views.withdraw(index, self.sent.next_sequence()) {
            let name = &world.details[index as usize].name;
            self.encoder.on_withdrawn(Withdrawn { index, name, incarnation }, &mut self.views);
        }
    }

    pub fn receive(&mut self, shared: &Shared, now: Timestamp, packet: &[u8]) -> Result<(), ReceiveError> {
        self.stats.count_received(packet.len());
        let outcome = check_format(packet, shared.config.format)
            .and_then(|()| self.encoder.read_request(packet, &mut self.control))
            .and_then(|request| match request {
                Request::Feedback(feedback) => {
                    let outcome = self.hear(now, &feedback);
                    if let Feedback::Ack(ack) = feedback {
                        self.control = ack.earlier;
                    }
                    outcome
                }
                Request::Ping(ping) => {
                    if self.pings.len() == MAX_PINGS {
                        self.pings.pop_front();
                    }
                    self.pings.push_back((ping, now));
                    Ok(())
                }
            });
        outcome.inspect_err(|_| self.stats.refused += 1)
    }

    fn hear(&mut self, now: Timestamp, feedback: &Feedback) -> Result<(), ReceiveError> {
        match self.stream.judge(now, feedback, self.sent.next_sequence()) {
            Verdict::Acknowledge(ack) => {
                let is_news = self.sent.acknowledge(ack, now, |packet| {
                    self.encoder.on_acked(packet.sequence, packet.record.round, &mut self.views);
                });
                self.stats.duplicate += u64::from(!is_news);
            }
            Verdict::Restart => self.restart(),
            Verdict::Stale => self.stats.stale += 1,
            Verdict::NeverSent { sequence, restart } => {
                if restart {
                    self.restart();
                }
                return Err(ReceiveError::NeverSent(sequence));
            }
        }
        Ok(())
    }

    /// How many rounds back, from this one, the peer's baselines may lie.
    pub fn reach(&self, round: u64) -> u64 {
        match self.sent.horizon() {
            Some(horizon) if self.sent.loss < 0.001 => (round - horizon.record.round).saturating_add(4),
            _ => u64::MAX,
        }
    }

    pub fn is_acknowledged(&self, world: &World) -> bool {
        self.stream.partner.is_some()
            && self.views.is_all_sent(world)
            && self.encoder.own_removals().unacknowledged == 0
            && !self.sent.in_flight().any(|record| record.has_entities)
    }

    pub fn stats(&self) -> Stats {
        let trip = &self.sent.round_trip;
        Stats { round_trip: trip.median, jitter: trip.jitter, loss: self.sent.loss, ..self.stats }
    }

    /// Makes this pass's packets.
    pub fn run(&mut self, shared: &Shared, pass: Pass) {
        self.views.queue_changes(&shared.world);
        if let Some(budget) = &mut self.budget {
            budget.refill(pass.now, pass.interval);
        }
        self.answer_pings(pass.now);
        if pass.sends_states {
            self.send_states(shared, pass);
        }
        self.keep_alive(shared, pass);
    }

    fn repair_losses(&mut self, world: &World, now: Timestamp) {
        let first = if self.encoder.acks_are_optional() { REPEAT } else { FIRST_TIMEOUT };
        let timeout = self.stream.loss_timeout(now, &self.sent.round_trip, first);
        let has_expired = |record: &Record| world.closed_round() - record.round > MEMORY_ROUNDS;
        self.sent.detect_losses(now, timeout, has_expired, |packet| {
            self.encoder.on_lost(packet.sequence, &mut self.views);
        });
        let horizon = self.sent.horizon().copied();
        let is_needed = |packet: &SentPacket<Record>| {
            horizon.is_some_and(|horizon| {
                packet.record.round == horizon.record.round
                    && packet.sequence + KEPT_PACKETS > horizon.sequence
            })
        };
        while let Some(sequence) = self.sent.forget_oldest(now, has_expired, is_needed) {
            self.encoder.on_forgotten(sequence);
        }
    }

    fn send_states(&mut self, shared: &Shared, pass: Pass) {
        let (removals, world) = (self.encoder.own_removals().unacknowledged, &shared.world);
        let unheard =
            self.stream.partner.is_none() && removals > MAX_UNHEARD_REMOVALS.max(world.stamps.len());
        if unheard || removals > 2 * shared.config.max_entities {
            self.restart();
        }
        self.repair_losses(world, pass.now);

        let mut chosen = std::mem::take(&mut self.chosen);
        let mut allowance = self.select(shared, pass, &mut chosen);
        let mut rest = &chosen[..];
        while !rest.is_empty() || self.encoder.own_removals().are_waiting {
            let Some(length) = self.pack(shared, pass, &mut rest, allowance, false) else { break };
            allowance -= length;
        }
        rest.iter().for_each(|&index| self.views.queue(index));
        self.reckoning.note_sent(shared, &chosen[..chosen.len() - rest.len()]);
        self.chosen = chosen;
    }

    fn select(&mut self, shared: &Shared, pass: Pass, chosen: &mut Vec<u32>) -> usize {
        self.views.take_pending(chosen);
        if shared.config.tolerance.is_some() || self.budget.is_some() {
            let one_way = self.sent.round_trip.median.map_or(Duration::from_millis(50), |trip| trip / 2);
            chosen.retain(|&index| {
                let view = self.views.of(index);
                let error = self.reckoning.error(shared, pass, one_way, index, view);
                if error <= 1.0 {
                    self.views.queue(index);
                    return false;
                }
                let priority = Some(shared.world.details[index as usize].priority).filter(|&p| p > 0.0);
                view.urgency += priority.unwrap_or(1.0) * error.min(16.0);
                true
            });
        }
        let Some(budget) = &self.budget else { return usize::MAX };
        let allowance = Allowance { due: budget.due(), most: budget.most(), mtu: shared.config.mtu };
        let plan = plan(shared, pass, &self.stream, self.sent.next_sequence());
        self.selector.fit(chosen, &mut self.views, allowance, |views, index| {
            self.encoder.measure(&shared.store, &plan, views, index)
        });
        allowance.most
    }

    fn pack(
        &mut self,
        shared: &Shared,
        pass: Pass,
        rest: &mut &[u32],
        limit: usize,
        is_keep_alive: bool,
    ) -> Option<usize> {
        let (before, plan) = (self.out.len(), plan(shared, pass, &self.stream, self.sent.next_sequence()));
        let plan = PacketPlan { limit: limit.min(plan.mtu), is_keep_alive, ..plan };
        let taken = self.encoder.write(&shared.store, &plan, &mut self.views, rest, &mut self.out)?;
        *rest = &rest[taken..];
        self.sent.push(pass.now, Record { round: shared.world.closed_round(), has_entities: taken > 0 });
        self.sent_at = Some(pass.now);
        let length = self.out.len() - before;
        self.queue(pass.now, length);
        Some(length)
    }

    /// Keep-alives ignore the send rate, or a low one would make resting entities look stalled.
    fn keep_alive(&mut self, shared: &Shared, pass: Pass) {
        // A peer that has not answered may be gg-web-engine, which has no use for empty messages. It gets
        // one only if there is no entity to repeat, so that it still learns of a restart.
        let is_wanted = self.stream.partner.is_some() || !self.encoder.acks_are_optional();
        let pause = if is_wanted { KEEP_ALIVE } else { REPEAT };
        let is_recent = |sent_at: Timestamp| (sent_at..sent_at + pause).contains(&pass.now);
        if self.sent_at.is_some_and(is_recent) || !is_wanted && !pass.sends_states {
            return;
        }
        let limit = self.budget.as_ref().map_or(usize::MAX, Budget::most);
        self.pack(shared, pass, &mut &[][..], limit, true);
    }

    fn answer_pings(&mut self, now: Timestamp) {
        self.pings.retain(|&(_, received)| now.since(received) <= PING_LIFE);
        while let Some(&(ping, received)) = self.pings.front() {
            self.encoder.write_pong(ping, Pong { received, replied: now }, &mut self.control);
            let length = self.control.len();
            if self.budget.as_ref().is_some_and(|budget| length > budget.most()) {
                return;
            }
            self.out.extend_from_slice(&self.control);
            self.queue(now, length);
            self.pings.pop_front();
        }
    }

    fn queue(&mut self, now: Timestamp, length: usize) {
        self.lengths.push_back(length);
        self.stats.count_sent(length);
        if let Some(budget) = &mut self.budget {
            budget.spend(now, length);
        }
    }

    pub fn pop(&mut self) -> Option<Bytes> {
        self.lengths.pop_front().map(|length| self.out.split_to(length).freeze())
    }
}

fn plan<'a>(shared: &'a Shared, pass: Pass, stream: &'a Outbound, sequence: u64) -> PacketPlan<'a> {
    let (mtu, is_answered) = (shared.config.mtu, stream.is_answered(pass.now));
    let world = &shared.world;
    PacketPlan {
        world,
        stream,
        sequence,
        time: pass.time,
        limit: mtu,
        mtu,
        is_answered,
        is_keep_alive: false,
    }
}
