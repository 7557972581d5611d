//! A sender's peers, and which of them a poll has to look at.
//!
//! A poll that follows a change to the world looks at all. Any other looks only at those that have been sent
//! a packet or whose time has come, so a caller may poll after every packet.

use bytes::Bytes;

use super::connection::Connection;
use super::peer::Peer;
use super::shared::{Pass, Shared};
use crate::delivery::Metronome;
use crate::format::{Format, RoundEnd};
use crate::state::{PeerId, Slots, Timestamp};

#[derive(Debug)]
pub(super) struct Peers {
    ids: Slots,
    peers: Vec<Option<Box<Peer>>>,
    /// The send rate of the peers that have none of their own.
    metronome: Metronome,
    /// The peers that the next poll has to look at, whatever the time.
    roused: Vec<u32>,
    /// No other peer has anything to do before this. It is unknown while outboxes have the peers.
    wake_at: Option<Timestamp>,
    /// The peers of the last pass, in order, and the first that may have packets left.
    served: Vec<u32>,
    cursor: usize,
    /// Some peer's interest has come, gone or changed its size.
    has_new_reach: bool,
    /// Above every packet number of the peers that have been removed.
    next_sequence: u64,
    scratch: Vec<u32>,
}

impl Peers {
    pub fn new(send_rate: Option<f32>) -> Self {
        Self {
            ids: Slots::default(),
            peers: Vec::new(),
            metronome: Metronome::new(send_rate),
            roused: Vec::new(),
            wake_at: None,
            served: Vec::new(),
            cursor: 0,
            has_new_reach: false,
            next_sequence: 1,
            scratch: Vec::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.ids.len()
    }

    pub fn add(&mut self, shared: &Shared, format: Format, nonce: u32) -> PeerId {
        // The peer may be one that is reconnecting. gg-web-engine ignores numbers that it has passed.
        let first_sequence =
            self.iter().map(|peer| peer.connection.next_sequence()).fold(self.next_sequence, u64::max);
        let id = PeerId::from(self.ids.insert());
        self.peers.resize_with(self.peers.len().max(id.index() + 1), || None);
        self.peers[id.index()] =
            Some(Box::new(Peer::new(id, Connection::new(shared, format, nonce, first_sequence))));
        self.rouse(id);
        id
    }

    pub fn remove(&mut self, id: PeerId) -> Option<Box<Peer>> {
        let peer = self.peers.get_mut(id.index())?.take_if(|peer| peer.id == id)?;
        self.ids.remove(id.index);
        self.roused.retain(|&index| index != id.index);
        self.next_sequence = self.next_sequence.max(peer.connection.next_sequence());
        self.has_new_reach |= peer.relevance.interest().is_some();
        Some(peer)
    }

    pub fn get(&self, id: PeerId) -> Option<&Peer> {
        self.peers.get(id.index())?.as_deref().filter(|peer| peer.id == id)
    }

    pub fn get_mut(&mut self, id: PeerId) -> Option<&mut Peer> {
        self.peers.get_mut(id.index())?.as_deref_mut().filter(|peer| peer.id == id)
    }

    /// Has the next poll look at a peer.
    pub fn rouse(&mut self, id: PeerId) -> Option<&mut Peer> {
        if !std::mem::replace(&mut self.get_mut(id)?.is_roused, true) {
            self.roused.push(id.index);
        }
        self.get_mut(id)
    }

    pub fn note_new_reach(&mut self) {
        self.has_new_reach = true;
    }

    pub fn iter(&self) -> impl Iterator<Item = &Peer> {
        self.peers.iter().flatten().map(|peer| &**peer)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Peer> + Send {
        self.peers.iter_mut().flatten().map(|peer| &mut **peer)
    }

    /// Gives a pass to each peer that has something to do.
    pub fn begin_pass(&mut self, shared: &mut Shared, caller_now: Timestamp) {
        let now = shared.clock.advance(caller_now);
        let is_beat = self.metronome.fires(now);
        self.served.clear();
        self.cursor = 0;
        if self.wake_at.is_none_or(|due| due <= now)
            || is_beat && (shared.world.has_changes() || self.metronome.has_rate())
        {
            let is_due = |peer: &&Peer| {
                is_beat && self.metronome.has_rate()
                    || peer.is_roused
                    || peer.wake_at <= now
                    || peer.has_unfinished_pass()
            };
            let peers = self.peers.iter().flatten().map(|peer| &**peer);
            self.served.extend(peers.filter(is_due).map(|peer| peer.id.index));
            self.wake_at = None;
        } else {
            self.served.extend(&self.roused);
            self.served.sort_unstable();
        }
        self.roused.clear();

        let idle = Pass {
            now,
            caller_now,
            time: caller_now,
            is_beat: false,
            sends_states: false,
            interval: self.metronome.interval,
            next_beat: self.metronome.next_beat(),
        };
        let mut closes_round = is_beat;
        for &index in &self.served {
            if let Some(peer) = &mut self.peers[index as usize] {
                closes_round |= peer.take_turn(Pass { is_beat, ..idle });
            }
        }
        if closes_round {
            shared.teleports.settle(&mut shared.world, &shared.store, &shared.config.tuning, now);
        }
        let mut time = caller_now;
        if closes_round && shared.world.has_changes() {
            time = self.close_round(shared, caller_now);
            // Every peer queues the changes now, while they are still listed.
            self.served.clear();
            for peer in self.peers.iter_mut().flatten() {
                if peer.pass.is_none() {
                    peer.take_turn(Pass { is_beat, ..idle });
                }
                self.served.push(peer.id.index);
            }
            self.wake_at = None;
        }
        if closes_round && std::mem::take(&mut self.has_new_reach) {
            let interests = self.peers.iter().flatten().filter_map(|peer| peer.relevance.interest());
            shared.locator.fit(&shared.world, interests, |index| shared.store.state(index));
        }
        for &index in &self.served {
            if let Some(peer) = &mut self.peers[index as usize]
                && let Some(pass) = peer.pass.as_mut().filter(|pass| pass.sends_states)
            {
                pass.time = time;
                peer.settle_relevance(shared, &mut self.scratch);
            }
        }
    }

    /// Returns the time that the round's packets carry.
    fn close_round(&mut self, shared: &mut Shared, caller_now: Timestamp) -> Timestamp {
        let Shared { config, world, .. } = shared;
        let time = world.captured_at.take().unwrap_or(caller_now);
        // An entity that is left out of rounds has an older baseline than the acks suggest.
        let least = if config.budget.is_some() || config.tolerance.is_some() { u64::MAX } else { 0 };
        let reach = self.iter().map(|peer| peer.reach(world.round)).fold(least, u64::max);
        shared.end_round(RoundEnd { time, reach });

        let Shared { world, store, locator, .. } = shared;
        self.scratch.clone_from(&world.reclassified);
        locator.update(world, |index| store.state(index), &mut self.scratch);
        if !self.scratch.is_empty() {
            self.peers.iter_mut().flatten().for_each(|peer| peer.relevance.doubt(world, &self.scratch));
        }
        world.close_round();
        time
    }

    /// Runs the pass that was begun, on this thread.
    pub fn run(&mut self, shared: &Shared) {
        for &index in &self.served {
            if let Some(peer) = &mut self.peers[index as usize] {
                peer.run(shared);
                self.wake_at = self.wake_at.map(|due| due.min(peer.wake_at));
            }
        }
        self.wake_at = self.wake_at.or_else(|| self.earliest_wake());
    }

    /// The pass that was begun is left to the caller, who may not finish it.
    pub fn hand_over(&mut self) {
        self.wake_at = None;
    }

    fn earliest_wake(&self) -> Option<Timestamp> {
        self.iter().map(|peer| if peer.has_unfinished_pass() { Timestamp::ZERO } else { peer.wake_at }).min()
    }

    /// When a poll may next give a packet, on the steady clock.
    pub fn next_due(&self, shared: &Shared) -> Option<Timestamp> {
        let mut unsent =
            self.served[self.cursor..].iter().filter_map(|&index| self.peers[index as usize].as_ref());
        if !self.roused.is_empty() || unsent.any(|peer| peer.has_unfinished_pass()) {
            return Some(Timestamp::ZERO);
        }
        let wake_at = self.wake_at.or_else(|| self.earliest_wake()).filter(|_| self.len() > 0)?;
        let changes_due =
            if shared.world.has_changes() { Some(Timestamp::ZERO) } else { shared.teleports.next_due() };
        Some(changes_due.map_or(wake_at, |due| wake_at.min(due.max(self.metronome.next_beat()))))
    }

    pub fn pop(&mut self) -> Option<(PeerId, Bytes)> {
        while let Some(&index) = self.served.get(self.cursor) {
            let peer = self.peers[index as usize].as_mut();
            if let Some(packet) = peer.and_then(|peer| Some((peer.id, peer.connection.pop()?))) {
                return Some(packet);
            }
            self.cursor += 1;
        }
        None
    }
}
