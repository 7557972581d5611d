//! The stream to one peer: which entities it has, and when it is sent which.

use std::time::Duration;

use super::cargo::Chance;
use super::connection::{Connection, Purpose};
use super::large::{LargeEntities, Stream};
use super::select::{Allowance, Selector, Sent};
use super::shared::{Pass, Shared};
use crate::delivery::Metronome;
use crate::format::Withdrawn;
use crate::state::{PeerId, Timestamp};
use crate::world::{Presence, Relevance, RemovalReason, Views, World};

/// How soon a peer is looked at again while a budget or a tolerance holds something back.
const RETRY: Duration = Duration::from_millis(10);
/// The most removals by name that are kept for a peer that has never answered, and so may never.
const MAX_UNHEARD_REMOVALS: usize = 256;
/// The same for any peer, beyond twice the limit on entities. It is more than an outage can leave.
const MAX_SPARE_REMOVALS: usize = 32_768;

/// By this many passes after the first ack, the packets of a join have been acknowledged and forgotten.
const JOIN_PASSES: u8 = 32;

#[derive(Debug)]
pub(super) struct Peer {
    pub id: PeerId,
    pub connection: Connection,
    pub relevance: Relevance,
    pub views: Views,
    pub selector: Selector,
    large: LargeEntities,
    /// Its passes since the first ack, up to [`JOIN_PASSES`].
    joining_passes: u8,
    /// Its own send rate, if it does not follow the sender's.
    pub metronome: Option<Metronome>,
    /// The pass that it has been given and has not run yet.
    pub pass: Option<Pass>,
    /// When it next has something to do, unless the world changes or a packet arrives.
    pub wake_at: Timestamp,
    /// It is to be looked at by the next poll.
    pub is_roused: bool,
    /// The link could not take all of the last beat, and the rest is paced out before the next.
    has_backlog: bool,
    /// The beats since it was last able to send.
    unserved_beats: f32,
    /// The round in which its relevance was last settled.
    settled_round: Option<u64>,
}

impl Peer {
    pub fn new(id: PeerId, connection: Connection) -> Self {
        Self {
            id,
            connection,
            relevance: Relevance::default(),
            views: Views::default(),
            selector: Selector::default(),
            large: LargeEntities::default(),
            joining_passes: 0,
            metronome: None,
            pass: None,
            wake_at: Timestamp::ZERO,
            is_roused: false,
            has_backlog: false,
            unserved_beats: 0.0,
            settled_round: None,
        }
    }

    /// Shows and withdraws the entities whose relevance has changed.
    pub fn settle_relevance(&mut self, shared: &mut Shared, changes: &mut Vec<u32>) {
        let Shared { world, locator, .. } = shared;
        let last_round = self.settled_round.replace(world.closed_round());
        if self.relevance.is_settled(locator) {
            return;
        }
        self.relevance.settle(world, locator, |index| self.views.is_relevant(index), changes);
        for &index in &*changes {
            if self.views.is_relevant(index) {
                self.withdraw(world, index, RemovalReason::OutOfRange);
                continue;
            }
            // An input from before an entity came into view is no event. A peer that joins gets the latest.
            let details = &world.details[index as usize];
            let old_inputs = match last_round {
                Some(round) => details.input_count_at(round),
                None => details.input_count_before_latest(world.closed_round().saturating_sub(1)),
            };
            self.views.show(index, self.connection.next_sequence(), old_inputs);
            world.status[index as usize].watchers += 1;
        }
    }

    fn withdraw(&mut self, world: &mut World, index: u32, reason: RemovalReason) {
        world.status[index as usize].watchers -= 1;
        self.selector.forget(index);
        self.large.cancel(&mut self.connection.transfers, index);
        if let Some(incarnation) = self.views.withdraw(index, self.connection.next_sequence(), reason) {
            let name = &world.details[index as usize].name;
            self.connection
                .encoder
                .on_withdrawn(Withdrawn { index, name, incarnation, reason }, &mut self.views);
        }
    }

    /// Forgets an entity that is about to leave the world.
    pub fn despawn(&mut self, world: &mut World, index: u32) {
        self.relevance.choose(world, index, None);
        self.selector.priorities.remove(index);
        if self.views.is_relevant(index) {
            self.withdraw(world, index, RemovalReason::Despawned);
        }
    }

    /// Begins the stream anew if that has been asked for, and the last time was long enough ago.
    pub fn restart_if_due(&mut self, world: &World, now: Timestamp) {
        if self.connection.stream.restart_at().is_some_and(|due| due <= now) {
            self.connection.restart(now);
            self.views.restart(world, self.connection.next_sequence());
            self.large = LargeEntities::default();
            self.joining_passes = 0;
        }
    }

    /// Is called after each packet from the peer.
    pub fn settle_large_entities(&mut self) {
        if !self.large.is_empty() {
            self.large.settle(&mut stream_of(&mut self.connection, &mut self.views));
        }
    }

    /// How many rounds back, from this one, the peer's baselines may lie.
    pub fn reach(&self, round: u64) -> u64 {
        // An entity that is left out of rounds has an older baseline than the acks suggest.
        let is_regular = self.connection.is_lossless()
            && !self.connection.congestion.is_limited()
            && !self.has_backlog
            && self.metronome.is_none();
        self.connection.acked_round().filter(|_| is_regular).map_or(u64::MAX, |acked| round - acked + 4)
    }

    pub fn is_acknowledged(&self, shared: &Shared) -> bool {
        let Shared { world, locator, .. } = shared;
        self.connection.is_acknowledged()
            && self.views.is_all_sent(world)
            && self.large.is_empty()
            && self.relevance.is_current(world, locator, |index| self.views.is_relevant(index))
    }

    /// Takes a pass that is timed by the sender's send rate. Returns whether it will send states in it.
    pub fn take_turn(&mut self, mut pass: Pass) -> bool {
        if let Some(metronome) = &mut self.metronome {
            pass.is_beat = metronome.fires(pass.now);
            pass.interval = metronome.interval;
            pass.next_beat = metronome.next_beat();
        }
        pass.sends_states = pass.is_beat || self.has_backlog;
        self.pass = Some(pass);
        self.is_roused = false;
        pass.sends_states
    }

    /// Whether an outbox was dropped before it had given all its packets.
    pub fn has_unfinished_pass(&self) -> bool {
        self.pass.is_some() || self.connection.has_packets()
    }

    /// Makes the packets of the pass that it has been given, if any.
    pub fn run(&mut self, shared: &Shared) {
        let Some(pass) = self.pass.take() else { return };
        if let Some(budget) = &mut self.connection.budget {
            budget.refill(&shared.clock, pass.interval);
        }
        self.finish_join();
        // In a session, a pong waits for a datagram that goes anyway. It says how long it has waited.
        if pass.is_beat || self.connection.hold.framing == 0 {
            self.connection.answer_pings(pass);
        }
        if std::mem::take(&mut self.connection.hold.is_wanted) {
            let kept = std::mem::take(&mut self.connection.hold.kept);
            let byte_limit = self.connection.byte_limit(shared, pass, &mut self.views);
            self.connection.hold.kept = kept;
            self.connection.hold.chance = Some(Chance { pass, byte_limit });
        }
        self.limit_removals(shared);
        self.restart_if_due(&shared.world, pass.now);
        // A receiver that waits for a restart cannot read the stream that it has acknowledged.
        let stream = &self.connection.stream;
        if stream.restart_at().is_none() || stream.partner.is_none() {
            let byte_limit = self.connection.fragment_limit(shared, pass, &mut self.views);
            if pass.sends_states {
                self.send_states(shared, pass);
            }
            if let Some(byte_limit) = byte_limit {
                self.connection.send_fragments(shared, pass, &mut self.views, byte_limit);
            }
        }
        self.views.queue_changes(&shared.world);
        // Keep-alives ignore the send rate, or a low one would make resting entities look stalled.
        if self.connection.next_keep_alive() <= pass.now
            && (pass.is_beat || self.connection.wants_keep_alives())
        {
            let limit = self.connection.budget_limit();
            self.connection.send(shared, pass, &mut self.views, Purpose::KeepAlive, &[], limit);
        }
        self.wake_at = self.next_wake(shared, pass);
    }

    /// A join sends everything in full, and again until it is acknowledged. The buffers that grew for it are
    /// given back once, so that the steady state never has to allocate them again.
    fn finish_join(&mut self) {
        if self.joining_passes < JOIN_PASSES && self.connection.acked_round().is_some() {
            self.joining_passes += 1;
            if self.joining_passes == JOIN_PASSES {
                self.connection.shrink_to_fit();
                self.views.shrink_to_fit();
            }
        }
    }

    /// Removals by name pile up for a peer that does not acknowledge them. A new stream needs none.
    fn limit_removals(&mut self, shared: &Shared) {
        let most = match self.connection.stream.partner {
            Some(_) => 2 * shared.config.max_entities + MAX_SPARE_REMOVALS,
            None => MAX_UNHEARD_REMOVALS.max(shared.world.status.len()),
        };
        if self.connection.encoder.own_removals().unacknowledged > most {
            self.connection.stream.request_restart();
        }
    }

    fn send_states(&mut self, shared: &Shared, pass: Pass) {
        let Self { connection, views, selector, large, .. } = self;
        connection.repair_losses(&shared.world, views, pass.now);
        let link_allowance = connection.link_allowance(shared, pass).unwrap_or(usize::MAX);
        // Nothing is sorted or weighed while nothing can go. The beats still count as time waited.
        self.unserved_beats += f32::from(pass.is_beat);
        if link_allowance == 0 {
            views.queue_changes(&shared.world);
            self.has_backlog |=
                pass.is_beat && (views.has_pending() || connection.encoder.own_removals().are_waiting);
            if self.has_backlog {
                connection.congestion.on_held_back(pass.now);
            }
            return;
        }
        selector.beats = std::mem::take(&mut self.unserved_beats);
        selector.gather(shared, pass, views, connection.one_way_delay());
        if connection.encoder.own_removals().unacknowledged > 0 && connection.stream.partner.is_some() {
            selector.hold_back(views, |views, index| {
                views.of(index).presence == Presence::Wanted
                    && connection.encoder.holds_back(&shared.world.details[index as usize].name)
            });
        }
        if shared.world.large_entities > 0 || !large.is_empty() {
            large.prepare(&shared.world, &mut stream_of(connection, views), &mut selector.chosen);
        }
        let wanted = selector.leaving.len() + selector.chosen.len();
        let budget = connection.budget.as_ref().map(|budget| budget.due());
        let mut budget_limit = connection.budget_limit();
        match budget.filter(|&due| due <= link_allowance) {
            Some(due) => {
                let allowance = Allowance { due, most: budget_limit, mtu: connection.mtu };
                budget_limit = selector.fit_budget(shared, views, allowance, |views, index, beside| {
                    connection.measure(shared, pass, views, index, beside)
                });
            }
            None => selector.fit_roughly(shared, views, link_allowance),
        }

        let sent = self.send_selected(shared, pass, link_allowance, budget_limit);
        let Self { connection, views, selector, .. } = self;
        let is_all_sent =
            sent.leaving + sent.chosen == wanted && !connection.encoder.own_removals().are_waiting;
        self.has_backlog = !is_all_sent && budget.is_none_or(|due| due > link_allowance);
        if self.has_backlog {
            connection.congestion.on_held_back(pass.now);
        }
        let acked_round = connection.acked_round().filter(|_| connection.stream.is_answered(pass.now));
        selector.finish(shared, pass, views, sent, acked_round);
    }

    /// The selection's size is only a guess, so it may take somewhat more than the link's allowance.
    fn send_selected(
        &mut self,
        shared: &Shared,
        pass: Pass,
        link_allowance: usize,
        budget_limit: usize,
    ) -> Sent {
        let Self { connection, views, selector, .. } = self;
        let mut sent = Sent::default();
        while sent.bytes < link_allowance.saturating_add(link_allowance / 4) {
            let (purpose, entities, count) = match &selector.leaving[sent.leaving..] {
                [] => (Purpose::Updates, &selector.chosen[sent.chosen..], &mut sent.chosen),
                leaving => (Purpose::OutOfRange, leaving, &mut sent.leaving),
            };
            if entities.is_empty() && !connection.encoder.own_removals().are_waiting {
                break;
            }
            let Some(packed) =
                connection.send(shared, pass, views, purpose, entities, budget_limit - sent.bytes)
            else {
                break;
            };
            *count += packed.entities;
            sent.bytes += packed.bytes;
        }
        sent
    }

    fn next_wake(&self, shared: &Shared, pass: Pass) -> Timestamp {
        let (connection, soon) = (&self.connection, pass.now + RETRY);
        // What is overdue is waiting for the budget.
        let later = |due: Timestamp| if due > pass.now { due } else { soon };
        let at_beat = |due: Timestamp| later(due.max(pass.next_beat));
        // A lost fragment does not wait for a beat.
        let repaired_at = |due| if connection.takes_fragments(pass.now) { later(due) } else { at_beat(due) };
        let has_work = self.views.has_pending()
            || connection.encoder.own_removals().are_waiting
            || !self.large.is_empty() && self.large.can_start()
            || !self.relevance.is_settled(&shared.locator);
        let keep_alive = connection.next_keep_alive();
        let deadlines = [
            Some(if connection.wants_keep_alives() { later(keep_alive) } else { at_beat(keep_alive) }),
            connection.owes_pong().then_some(soon),
            connection.stream.restart_at().map(later),
            connection.next_loss(pass.now).map(repaired_at),
            connection.next_fragment(pass.now).map(later),
            self.selector.next_repeat().map(at_beat),
            connection.congestion.ready_at(pass.now).filter(|_| self.has_backlog),
            // The world does not keep track of the beats of a peer with its own rate.
            (has_work && !self.has_backlog || self.metronome.is_some()).then(|| at_beat(pass.now)),
        ];
        deadlines.into_iter().flatten().min().unwrap_or(soon)
    }
}

fn stream_of<'a>(connection: &'a mut Connection, views: &'a mut Views) -> Stream<'a> {
    Stream { views, next_sequence: connection.next_sequence(), transfers: &mut connection.transfers }
}
