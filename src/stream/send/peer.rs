//! The stream to one peer: how it opens, what the peer has acknowledged, and when it gets a packet.

use std::collections::VecDeque;
use std::time::Duration;

use bytes::{Bytes, BytesMut};

use super::farewells::Farewells;
use super::flights::{Flights, Patience};
use super::index_set::IndexSet;
use super::pacing::Budget;
use super::pack::Scratch;
use super::select::Told;
use super::view::View;
use super::world::World;
use crate::format::{json, v1};
use crate::state::{Ack, Feedback, Reset, Timestamp};
use crate::stream::{Config, Format, ReceiveError, Stats};

/// An idle stream sends this often, which is within what replicas extrapolate by default.
const KEEP_ALIVE: Duration = Duration::from_millis(200);
/// How often a peer that does not answer is sent an unchanged entity, as gg-web-engine does.
const REPEAT: Duration = Duration::from_millis(500);
/// How long the first binary packets are given, before any round trip is known.
const FIRST_WAIT: Duration = Duration::from_millis(300);
/// Only the newest pings are answered, so a flood of them is not amplified.
const MAX_PINGS: usize = 4;
/// A ping that has waited longer than this says nothing useful about the clocks.
const PING_LIFE: Duration = Duration::from_secs(4);
/// After this many acks in a row for unsent packets, the peer must have been fed a forged one.
const MAX_FALSE_ACKS: u8 = 3;
/// The most removals that are kept for a JSON peer that has never answered, and so may never.
const MAX_UNHEARD_FAREWELLS: usize = 256;

/// One chance to send.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pass {
    pub now: Timestamp,
    /// The latest round that is closed.
    pub round: u64,
    /// Whether the send rate allows states.
    pub sends_states: bool,
    /// The time that packets carry.
    pub time: Timestamp,
    pub interval: Duration,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Ping {
    Binary(u8),
    Json(f64),
}

#[derive(Debug)]
pub(super) struct Peer {
    pub nonce: u32,
    /// The receiver's nonce and the tag that it chose, once it has acknowledged the stream.
    pub partner: Option<(u32, u8)>,
    pub next_sequence: u64,
    first_sequence: u64,
    pub views: Vec<View>,
    /// What the replicas extrapolate from. Empty unless sending is error-driven.
    pub told: Vec<Told>,
    pub pending: IndexSet,
    pub flights: Flights,
    pub farewells: Farewells,
    pub budget: Option<Budget>,
    /// The entity that goes first among equally urgent ones.
    pub turn: u32,
    pub scratch: Scratch,
    pings: VecDeque<(Ping, Timestamp)>,
    sent_at: Option<Timestamp>,
    heard_at: Option<Timestamp>,
    false_acks: u8,
    /// The packets of the last pass, end to end, and their lengths.
    pub out: BytesMut,
    lengths: VecDeque<usize>,
    pub stats: Stats,
}

impl Peer {
    pub fn new(world: &World, nonce: u32) -> Self {
        let mut peer = Self {
            nonce,
            partner: None,
            next_sequence: 1,
            first_sequence: 1,
            views: Vec::new(),
            told: Vec::new(),
            pending: IndexSet::default(),
            flights: Flights::default(),
            farewells: Farewells::default(),
            budget: world.config.budget.map(Budget::new),
            turn: 0,
            scratch: Scratch::default(),
            pings: VecDeque::with_capacity(MAX_PINGS),
            sent_at: None,
            heard_at: None,
            false_acks: 0,
            out: BytesMut::new(),
            lengths: VecDeque::new(),
            stats: Stats::default(),
        };
        peer.views.reserve_exact(world.slots.len());
        peer.grow(world);
        peer.queue_all(world);
        peer
    }

    /// Makes room for the world's newest entity.
    pub fn grow(&mut self, world: &World) {
        if self.views.len() < world.slots.len() {
            crate::stream::make_room(&mut self.views);
            self.views.resize(world.slots.len(), View::default());
            self.pending.grow_to(world.slots.len());
            if world.config.tolerance.is_some() {
                self.told.resize(world.slots.len(), Told::default());
            }
        }
    }

    fn queue_all(&mut self, world: &World) {
        (0..)
            .zip(&world.slots)
            .filter(|(_, slot)| slot.live)
            .for_each(|(index, _)| self.pending.insert(index));
    }

    /// Starts a new stream, which assumes nothing of the peer.
    fn reopen(&mut self, world: &World) {
        self.nonce = super::next_nonce(self.nonce);
        (self.partner, self.first_sequence, self.sent_at, self.false_acks) =
            (None, self.next_sequence, None, 0);
        self.views.iter_mut().for_each(View::restart);
        let round_trip = std::mem::take(&mut self.flights.round_trip);
        (self.flights, self.farewells) = Default::default();
        self.flights.round_trip = round_trip;
        self.queue_all(world);
    }

    /// Makes the peer forget an entity that is still in the world.
    pub fn withdraw(&mut self, world: &World, index: usize) {
        let view = &mut self.views[index];
        let incarnation = view.incarnation;
        view.withdraw(self.next_sequence);
        if view.removing && world.config.format == Format::Json {
            view.removing = false;
            self.farewells.add(&world.details[index].name, incarnation);
        } else if view.removing {
            self.pending.insert(index as u32);
        }
    }

    pub fn hear_ping(&mut self, now: Timestamp, ping: Ping) {
        if self.pings.len() == MAX_PINGS {
            self.pings.pop_front();
        }
        self.pings.push_back((ping, now));
    }

    pub fn hear(&mut self, world: &World, now: Timestamp, feedback: &Feedback) -> Result<(), ReceiveError> {
        match feedback {
            Feedback::Ack(ack) if ack.stream == self.nonce => return self.hear_ack(world, now, ack),
            Feedback::Reset(reset) if self.is_meant(reset, &world.config) => self.reopen(world),
            _ => self.stats.stale += 1,
        }
        Ok(())
    }

    fn is_meant(&self, reset: &Reset, config: &Config) -> bool {
        let by_tag = config.format == Format::Binary
            && self.partner.is_some_and(|(_, tag)| reset.stream == u32::from(tag));
        (by_tag || reset.stream == self.nonce) && reset.sequence < self.next_sequence
    }

    fn hear_ack(&mut self, world: &World, now: Timestamp, ack: &Ack) -> Result<(), ReceiveError> {
        if !(self.first_sequence..self.next_sequence).contains(&ack.highest) {
            self.false_acks += 1;
            if self.false_acks == MAX_FALSE_ACKS {
                self.reopen(world);
            }
            return Err(ReceiveError::NeverSent(ack.highest));
        }
        if *self.partner.get_or_insert((ack.receiver, ack.tag)) != (ack.receiver, ack.tag) {
            self.reopen(world);
            return Ok(());
        }
        (self.heard_at, self.false_acks) = (Some(now), 0);
        if !self.flights.acknowledge(ack, now, &mut self.views, |sequence| self.farewells.arrived(sequence)) {
            self.stats.duplicate += 1;
        }
        Ok(())
    }

    /// Whether an ack has come lately.
    pub fn answers(&self, now: Timestamp) -> bool {
        self.heard_at.is_some_and(|heard_at| now.since(heard_at) < 2 * REPEAT)
    }

    fn patience(&self, now: Timestamp, format: Format) -> Patience {
        let trip = &self.flights.round_trip;
        let answers = self.answers(now);
        let Some(median) = trip.median else {
            let wait = if format == Format::Binary { FIRST_WAIT } else { REPEAT };
            return Patience { if_overtaken: wait, otherwise: wait };
        };
        let if_overtaken = median + 3 * trip.jitter + Duration::from_millis(10);
        let otherwise = if_overtaken + 3 * trip.jitter + Duration::from_millis(40);
        Patience { if_overtaken, otherwise: if answers { otherwise } else { otherwise.max(REPEAT) } }
    }

    /// Makes this pass's packets.
    pub fn run(&mut self, world: &World, pass: Pass) {
        if let Some(budget) = &mut self.budget {
            budget.refill(pass.now, pass.interval);
        }
        self.answer_pings(pass.now);
        if pass.sends_states {
            self.send_states(world, pass);
        }
        self.keep_alive(world, pass);
    }

    fn send_states(&mut self, world: &World, pass: Pass) {
        let unheard =
            self.partner.is_none() && self.farewells.len() > MAX_UNHEARD_FAREWELLS.max(world.slots.len());
        if unheard || self.farewells.len() > 2 * world.config.max_entities {
            self.reopen(world);
        }
        let patience = self.patience(pass.now, world.config.format);
        let lost = |sequence| self.farewells.lost(sequence);
        self.flights.expire((pass.now, pass.round), patience, &mut self.views, &mut self.pending, lost);

        let mut chosen = std::mem::take(&mut self.scratch.chosen);
        let mut allowance = self.select(world, pass, &mut chosen);
        let mut rest = &chosen[..];
        while !rest.is_empty() || self.farewells.are_waiting() {
            let Some(length) = self.pack(world, pass, &mut rest, allowance.min(world.config.mtu), false)
            else {
                break;
            };
            (self.sent_at, allowance) = (Some(pass.now), allowance - length);
            self.queue(pass.now, length);
        }
        rest.iter().for_each(|&index| self.pending.insert(index));
        self.note_told(world, &chosen[..chosen.len() - rest.len()]);
        self.scratch.chosen = chosen;
    }

    /// Keep-alives ignore the send rate, or a low one would make resting entities look stalled.
    fn keep_alive(&mut self, world: &World, pass: Pass) {
        // A JSON peer that has not answered may be gg-web-engine, which has no use for empty messages. It
        // gets one only if there is no entity to repeat, so that it still learns of a restart.
        let is_wanted = self.partner.is_some() || world.config.format == Format::Binary;
        let pause = if is_wanted { KEEP_ALIVE } else { REPEAT };
        let is_recent = |sent_at: Timestamp| (sent_at..sent_at + pause).contains(&pass.now);
        if self.sent_at.is_some_and(is_recent) || !is_wanted && !pass.sends_states {
            return;
        }
        let limit = self.budget.as_ref().map_or(usize::MAX, Budget::most).min(world.config.mtu);
        if let Some(length) = self.pack(world, pass, &mut &[][..], limit, true) {
            self.sent_at = Some(pass.now);
            self.queue(pass.now, length);
        }
    }

    fn answer_pings(&mut self, now: Timestamp) {
        self.pings.retain(|&(_, received)| now.since(received) <= PING_LIFE);
        while let Some(&(ping, received)) = self.pings.front() {
            let pong = &mut self.scratch.control;
            pong.clear();
            match ping {
                Ping::Binary(id) => {
                    v1::write_pong(pong, id, received, now.since(received).as_micros() as u64)
                }
                Ping::Json(t0) => json::write_pong(pong, t0, received.as_millis_f64(), now.as_millis_f64()),
            }
            let length = pong.len();
            if self.budget.as_ref().is_some_and(|budget| length > budget.most()) {
                return;
            }
            self.out.extend_from_slice(pong);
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
