use std::time::Duration;

use bytes::Bytes;

use super::outbox::Outbox;
use super::peer::Peer;
use super::shared::{Pass, Shared};
use crate::delivery::{Metronome, next_nonce};
use crate::format::{ReceiveError, RoundEnd};
use crate::state::limits::MAX_NAME_BYTES;
use crate::state::{Attributes, EntityId, NetState, Payload, PeerId, SettingError, Slots, Timestamp};
use crate::stream::config::Config;
use crate::stream::error::SendError;
use crate::stream::stats::Stats;

/// Turns an owner's entities into packets for any number of peers.
///
/// Each tick, [`receive`](Self::receive) what has arrived, [`set_state`](Self::set_state) of the entities,
/// and [`poll_transmit`](Self::poll_transmit) until it gives nothing. Every peer ends up with the latest
/// state and attributes of every entity, whatever is lost on the way.
///
/// ```
/// use snapwire::{Config, D2, RigidBodyNetState, Sender, Timestamp};
///
/// let mut sender = Sender::new("host", &Config::default())?;
/// let peer = sender.add_peer()?;
/// let puck = sender.spawn("puck")?;
///
/// let now = Timestamp::from_millis(16);
/// sender.set_state(puck, now, RigidBodyNetState::<D2>::new([3.0, 1.5], 0.0))?;
/// while let Some((to, packet)) = sender.poll_transmit(now) {
///     assert!(to == peer && packet.len() <= 1200);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Sender {
    shared: Shared,
    peer_ids: Slots,
    peers: Vec<Option<Box<Peer>>>,
    nonce: u32,
    metronome: Metronome,
    /// When the last round was sent, and how long after the one before.
    last_round: Option<(Timestamp, Duration)>,
    /// The time of the last pass, unless something has happened since that could make another worthwhile.
    settled_at: Option<Timestamp>,
    /// The first peer that may have packets left.
    cursor: usize,
}

impl Sender {
    /// A sender with this peer name, which its entities have as their owner unless told otherwise.
    pub fn new(name: &str, config: &Config) -> Result<Self, SettingError> {
        config.check()?;
        let fits = name.len() <= MAX_NAME_BYTES.min(config.entity_limit() / 8);
        SettingError::require(
            fits,
            "name",
            "at most 255 bytes, and an eighth of a packet",
            format_args!("{} bytes", name.len()),
        )?;
        Ok(Self {
            shared: Shared::new(name, config)?,
            peer_ids: Slots::default(),
            peers: Vec::new(),
            nonce: config.pick_nonce(),
            metronome: Metronome::new(config.send_rate),
            last_round: None,
            settled_at: None,
            cursor: 0,
        })
    }

    /// Starts a stream to another peer, which is sent every entity that is relevant to it.
    pub fn add_peer(&mut self) -> Result<PeerId, SendError> {
        if self.peer_ids.len() == self.shared.config.max_peers {
            return Err(SendError::TooManyPeers(self.peer_ids.len()));
        }
        let id = PeerId::from(self.peer_ids.insert());
        self.peers.resize_with(self.peers.len().max(id.index() + 1), || None);
        self.nonce = next_nonce(self.nonce);
        self.peers[id.index()] =
            Some(Box::new(Peer::new(id, &self.shared, next_nonce(self.nonce.rotate_left(16)))));
        self.settled_at = None;
        Ok(id)
    }

    /// Ends a stream and frees all that it held. The peer is not told.
    pub fn remove_peer(&mut self, peer: PeerId) -> Result<(), SendError> {
        self.peer(peer).ok_or(SendError::UnknownPeer)?;
        self.peers[peer.index()] = None;
        self.peer_ids.remove(peer.index);
        Ok(())
    }

    /// Adds an entity, whose state is [`NetState::Empty`] until one is set. Replicas know it by its name.
    pub fn spawn(&mut self, name: &str) -> Result<EntityId, SendError> {
        let id = self.shared.spawn(name)?;
        self.peers.iter_mut().flatten().for_each(|peer| peer.views.show(id.index));
        Ok(id)
    }

    /// Removes an entity, here and on every peer. Its name is free at once.
    pub fn despawn(&mut self, entity: EntityId) -> Result<(), SendError> {
        let index = self.shared.index(entity)?;
        for peer in self.peers.iter_mut().flatten() {
            peer.withdraw(&self.shared.world, index);
            peer.hidden.remove(&index);
        }
        self.shared.world.despawn(index);
        self.settled_at = None;
        Ok(())
    }

    /// The entity with this name.
    pub fn find(&self, name: &str) -> Option<EntityId> {
        self.shared.world.find(name)
    }

    /// Gives an entity's state as of `captured_at`, on the same clock as every `now`.
    ///
    /// A state at rest that is the same as before sends nothing, and an entity that is not set keeps its
    /// last state at no cost. On an error it keeps that too, and the other entities still go out.
    #[inline]
    pub fn set_state(
        &mut self,
        entity: EntityId,
        captured_at: Timestamp,
        state: impl Into<NetState>,
    ) -> Result<(), SendError> {
        // Inlining the usual case lets the caller's values stay in registers.
        match state.into() {
            NetState::Body3(body) if self.shared.set_quickly(entity, captured_at, &body).is_some() => Ok(()),
            state => self.shared.set_state(entity, captured_at, &{ state }),
        }
    }

    /// An entity's attributes.
    pub fn attributes(&self, entity: EntityId) -> Option<&Attributes> {
        self.shared.index(entity).ok().map(|index| &self.shared.world.details[index as usize].attributes)
    }

    /// Replaces all of an entity's attributes. With them, the entity has to fit one packet.
    pub fn set_attributes(&mut self, entity: EntityId, attributes: &Attributes) -> Result<(), SendError> {
        self.shared.set_attributes(entity, attributes)
    }

    /// Sets the application's own fields of an entity, such as its health.
    pub fn set_data(&mut self, entity: EntityId, data: Option<Payload>) -> Result<(), SendError> {
        self.shared.edit_attributes(entity, |attributes| attributes.data = data)
    }

    /// Forwards the holder's input. Up to three earlier inputs go with it until they are acknowledged.
    pub fn set_input(&mut self, entity: EntityId, input: Option<Payload>) -> Result<(), SendError> {
        self.shared.edit_attributes(entity, |attributes| attributes.input = input)
    }

    /// Names the peer that holds or controls an entity. The input of the one before is cleared.
    pub fn set_holder(&mut self, entity: EntityId, holder: Option<&str>) -> Result<(), SendError> {
        self.shared.edit_attributes(entity, |attributes| {
            if attributes.holder.as_deref() != holder {
                let had_holder =
                    std::mem::replace(&mut attributes.holder, holder.map(str::to_owned)).is_some();
                attributes.input.take_if(|_| had_holder);
            }
        })
    }

    /// Marks this tick's state of an entity as a jump. Every replica snaps to it, once.
    pub fn teleport(&mut self, entity: EntityId) -> Result<(), SendError> {
        self.shared
            .edit_attributes(entity, |attributes| attributes.teleports = attributes.teleports.wrapping_add(1))
    }

    /// Sets an entity's share of a budget that is too small for all. The default is 1.
    pub fn set_priority(&mut self, entity: EntityId, priority: f32) -> Result<(), SendError> {
        let index = self.shared.index(entity)?;
        SettingError::positive("priority", priority)?;
        self.shared.world.details[index as usize].priority = priority;
        Ok(())
    }

    /// Decides whether a peer sees an entity, as all do by default. For that peer it is removed when it
    /// stops being relevant, and spawned anew when it returns. Repeating a choice costs nothing.
    pub fn set_relevant(&mut self, peer: PeerId, entity: EntityId, relevant: bool) -> Result<(), SendError> {
        let index = self.shared.index(entity)?;
        let peer = peer_mut(&mut self.peers, peer).ok_or(SendError::UnknownPeer)?;
        if if relevant { peer.hidden.remove(&index) } else { peer.hidden.insert(index) } {
            if relevant {
                peer.views.show(index);
                peer.views.queue(index);
            } else {
                peer.withdraw(&self.shared.world, index)
            }
            self.settled_at = None;
        }
        Ok(())
    }

    /// The next packet to send. Call it each tick until it gives none, even if nothing has changed: it also
    /// repairs losses, answers pings and keeps idle streams alive.
    ///
    /// Nothing is allocated as long as the packets of one tick are dropped before the next.
    pub fn poll_transmit(&mut self, now: Timestamp) -> Option<(PeerId, Bytes)> {
        if let Some(packet) = self.pop() {
            return Some(packet);
        }
        if self.settled_at == Some(now) && self.shared.world.changed.is_empty() {
            return None;
        }
        let pass = self.begin_pass(now);
        self.peers.iter_mut().flatten().for_each(|peer| peer.run(&self.shared, pass));
        self.pop()
    }

    /// Does the work of [`poll_transmit`](Self::poll_transmit) in parts that can go to separate threads.
    pub fn outboxes(&mut self, now: Timestamp) -> impl Iterator<Item = Outbox<'_>> + Send {
        let pass = Some(self.begin_pass(now));
        let shared = &self.shared;
        self.peers.iter_mut().flatten().map(move |peer| Outbox { shared, peer, pass })
    }

    fn begin_pass(&mut self, now: Timestamp) -> Pass {
        (self.settled_at, self.cursor) = (Some(now), 0);
        let now = now.within_wire();
        let mut interval = self.last_round.map_or(Duration::ZERO, |(_, interval)| interval);
        if !self.metronome.fires(now) {
            return Pass { now, sends_states: false, time: now, interval };
        }
        if let Some((then, _)) = self.last_round.filter(|&(then, _)| then < now) {
            interval = now.since(then);
        }
        self.last_round = Some((now, interval));
        let Shared { config, world, store, .. } = &mut self.shared;
        let time = world.captured_at.take().unwrap_or(now);
        // An entity that is left out of rounds has an older baseline than the acks suggest.
        let least = if config.budget.is_some() || config.tolerance.is_some() { u64::MAX } else { 0 };
        let reach = self.peers.iter().flatten().map(|peer| peer.reach(world.round)).fold(least, u64::max);
        store.end_round(world, RoundEnd { time, reach });
        world.close_round();
        Pass { now, sends_states: true, time, interval }
    }

    fn pop(&mut self) -> Option<(PeerId, Bytes)> {
        while let Some(peer) = self.peers.get_mut(self.cursor) {
            if let Some(packet) = peer.as_mut().and_then(|peer| Some((peer.id, peer.pop()?))) {
                return Some(packet);
            }
            self.cursor += 1;
        }
        None
    }

    /// Takes a packet from a peer's receiver: an acknowledgement or a ping.
    pub fn receive(&mut self, peer: PeerId, now: Timestamp, packet: &[u8]) -> Result<(), ReceiveError> {
        let peer = peer_mut(&mut self.peers, peer).ok_or(ReceiveError::UnknownPeer)?;
        self.settled_at = None;
        peer.receive(&self.shared, now.within_wire(), packet)
    }

    /// Whether a peer has acknowledged every entity and removal as they now are.
    pub fn is_acknowledged(&self, peer: PeerId) -> bool {
        self.peer(peer).is_some_and(|peer| peer.is_acknowledged(&self.shared.world))
    }

    /// Whether a peer has acknowledged an entity as it now is.
    pub fn is_delivered(&self, peer: PeerId, entity: EntityId) -> bool {
        let view = self.peer(peer).and_then(|peer| peer.views.get(self.shared.index(entity).ok()?));
        view.is_some_and(|view| view.acked_round >= self.shared.world.stamps[entity.index()].changed)
    }

    /// How the stream to a peer is doing.
    pub fn stats(&self, peer: PeerId) -> Option<Stats> {
        self.peer(peer).map(Peer::stats)
    }

    fn peer(&self, id: PeerId) -> Option<&Peer> {
        self.peers.get(id.index())?.as_deref().filter(|peer| peer.id == id)
    }
}

fn peer_mut(peers: &mut [Option<Box<Peer>>], id: PeerId) -> Option<&mut Peer> {
    peers.get_mut(id.index())?.as_deref_mut().filter(|peer| peer.id == id)
}
