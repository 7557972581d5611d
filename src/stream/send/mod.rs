//! The owner's end of a stream.

mod farewells;
mod flights;
mod history;
mod index_set;
mod pacing;
mod pack;
mod peer;
mod select;
mod view;
mod world;

use std::time::Duration;

use bytes::Bytes;

use self::pacing::Metronome;
use self::peer::{Pass, Peer, Ping};
use self::world::World;
use super::recipient::admit;
use super::{Config, Format, ReceiveError, SendError, Stats};
use crate::format::v1::{self, Control, Lead};
use crate::json::{self, Kind, Message};
use crate::state::limits::MAX_NAME_BYTES;
use crate::state::{
    Attributes, EntityId, Feedback, NetState, Payload, PeerId, SettingError, StateError, Timestamp,
};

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
    world: World,
    /// Each slot's generation, and its peer if it has one.
    peers: Vec<(u32, Option<Box<Peer>>)>,
    nonce: u32,
    metronome: Metronome,
    /// When the last round was sent, and how long after the one before.
    last_round: Option<(Timestamp, Duration)>,
    /// The time of the last pass, unless something has happened since that could make another worthwhile.
    settled_at: Option<Timestamp>,
    /// The first peer that may have packets left.
    cursor: usize,
    reader: json::Reader,
    spare: [Vec<u8>; 2],
}

/// One peer's share of a tick, from [`Sender::outboxes`]. Its packets are encoded by the first call to
/// `next`, on whichever thread makes it.
#[derive(Debug)]
pub struct Outbox<'a> {
    id: PeerId,
    world: &'a World,
    peer: &'a mut Peer,
    pass: Option<Pass>,
}

impl Outbox<'_> {
    /// The peer that the packets are for.
    pub fn peer(&self) -> PeerId {
        self.id
    }
}

impl Iterator for Outbox<'_> {
    type Item = Bytes;

    fn next(&mut self) -> Option<Bytes> {
        if let Some(pass) = self.pass.take() {
            self.peer.run(self.world, pass);
        }
        self.peer.pop()
    }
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
        let world = World::new(name, config);
        world.check_room()?;
        Ok(Self {
            world,
            peers: Vec::new(),
            nonce: config.pick_nonce(),
            metronome: Metronome::new(config.send_rate),
            last_round: None,
            settled_at: None,
            cursor: 0,
            reader: json::Reader::new(),
            spare: Default::default(),
        })
    }

    /// Starts a stream to another peer, which is sent every entity that is relevant to it.
    pub fn add_peer(&mut self) -> Result<PeerId, SendError> {
        let index = self.peers.iter().position(|(_, peer)| peer.is_none()).unwrap_or(self.peers.len());
        if index == self.world.config.max_peers {
            return Err(SendError::TooManyPeers(index));
        }
        if index == self.peers.len() {
            self.peers.push((0, None));
        }
        self.nonce = next_nonce(self.nonce);
        self.peers[index].1 = Some(Box::new(Peer::new(&self.world, next_nonce(self.nonce.rotate_left(16)))));
        self.settled_at = None;
        Ok(PeerId { index: index as u32, generation: self.peers[index].0 })
    }

    /// Ends a stream and frees all that it held. The peer is not told.
    pub fn remove_peer(&mut self, peer: PeerId) -> Result<(), SendError> {
        self.peer(peer).ok_or(SendError::UnknownPeer)?;
        self.peers[peer.index()] = (peer.generation.wrapping_add(1), None);
        Ok(())
    }

    /// Adds an entity, whose state is [`NetState::Empty`] until one is set. Replicas know it by its name.
    pub fn spawn(&mut self, name: &str) -> Result<EntityId, SendError> {
        let id = self.world.spawn(name)?;
        self.peers.iter_mut().filter_map(|(_, peer)| peer.as_mut()).for_each(|peer| peer.grow(&self.world));
        Ok(id)
    }

    /// Removes an entity, here and on every peer. Its name is free at once.
    pub fn despawn(&mut self, entity: EntityId) -> Result<(), SendError> {
        let index = self.world.index(entity)?;
        for peer in self.peers.iter_mut().filter_map(|(_, peer)| peer.as_mut()) {
            peer.withdraw(&self.world, index);
            peer.views[index].hidden = false;
        }
        self.world.despawn(index);
        self.settled_at = None;
        Ok(())
    }

    /// The entity with this name.
    pub fn find(&self, name: &str) -> Option<EntityId> {
        self.world.find(name)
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
            NetState::Body3(body) if self.world.set_quickly(entity, captured_at, &body).is_some() => Ok(()),
            state => self.set_net_state(entity, captured_at, &{ state }),
        }
    }

    fn set_net_state(
        &mut self,
        entity: EntityId,
        captured_at: Timestamp,
        state: &NetState,
    ) -> Result<(), SendError> {
        let index = self.world.index(entity)?;
        let set = self.world.set_state(index, captured_at, state);
        set.map_err(|fault| StateError::new(&self.world.details[index].name, fault).into())
    }

    /// An entity's attributes.
    pub fn attributes(&self, entity: EntityId) -> Option<&Attributes> {
        self.world.index(entity).ok().map(|index| &self.world.details[index].attributes)
    }

    /// Replaces all of an entity's attributes. With them, the entity has to fit one packet.
    pub fn set_attributes(&mut self, entity: EntityId, attributes: &Attributes) -> Result<(), SendError> {
        let index = self.world.index(entity)?;
        Ok(self.world.set_attributes(index, attributes)?)
    }

    /// Sets the application's own fields of an entity, such as its health.
    pub fn set_data(&mut self, entity: EntityId, data: Option<Payload>) -> Result<(), SendError> {
        self.edit(entity, |attributes| attributes.data = data)
    }

    /// Forwards the holder's input. Up to three earlier inputs go with it until they are acknowledged.
    pub fn set_input(&mut self, entity: EntityId, input: Option<Payload>) -> Result<(), SendError> {
        self.edit(entity, |attributes| attributes.input = input)
    }

    /// Names the peer that holds or controls an entity. The input of the one before is cleared.
    pub fn set_holder(&mut self, entity: EntityId, holder: Option<&str>) -> Result<(), SendError> {
        self.edit(entity, |attributes| {
            if attributes.holder.as_deref() != holder {
                let had_holder =
                    std::mem::replace(&mut attributes.holder, holder.map(str::to_owned)).is_some();
                attributes.input.take_if(|_| had_holder);
            }
        })
    }

    /// Marks this tick's state of an entity as a jump. Every replica snaps to it, once.
    pub fn teleport(&mut self, entity: EntityId) -> Result<(), SendError> {
        self.edit(entity, |attributes| attributes.teleports = attributes.teleports.wrapping_add(1))
    }

    fn edit(&mut self, entity: EntityId, change: impl FnOnce(&mut Attributes)) -> Result<(), SendError> {
        let index = self.world.index(entity)?;
        Ok(self.world.edit_attributes(index, change)?)
    }

    /// Sets an entity's share of a budget that is too small for all. The default is 1.
    pub fn set_priority(&mut self, entity: EntityId, priority: f32) -> Result<(), SendError> {
        let index = self.world.index(entity)?;
        SettingError::positive("priority", priority)?;
        self.world.details[index].priority = priority;
        Ok(())
    }

    /// Decides whether a peer sees an entity, as all do by default. For that peer it is removed when it
    /// stops being relevant, and spawned anew when it returns. Repeating a choice costs nothing.
    pub fn set_relevant(&mut self, peer: PeerId, entity: EntityId, relevant: bool) -> Result<(), SendError> {
        let index = self.world.index(entity)?;
        let peer = peer_mut(&mut self.peers, peer).ok_or(SendError::UnknownPeer)?;
        if std::mem::replace(&mut peer.views[index].hidden, !relevant) == relevant {
            if relevant {
                peer.pending.insert(entity.index)
            } else {
                peer.withdraw(&self.world, index)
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
        if self.settled_at == Some(now) && self.world.changed.is_empty() {
            return None;
        }
        let pass = self.begin_pass(now);
        self.peers
            .iter_mut()
            .filter_map(|(_, peer)| peer.as_mut())
            .for_each(|peer| peer.run(&self.world, pass));
        self.pop()
    }

    /// Does the work of [`poll_transmit`](Self::poll_transmit) in parts that can go to separate threads.
    pub fn outboxes(&mut self, now: Timestamp) -> impl Iterator<Item = Outbox<'_>> + Send {
        let pass = Some(self.begin_pass(now));
        let world = &self.world;
        (0..).zip(&mut self.peers).filter_map(move |(index, (generation, peer))| {
            Some(Outbox { id: PeerId { index, generation: *generation }, world, peer: peer.as_mut()?, pass })
        })
    }

    fn begin_pass(&mut self, now: Timestamp) -> Pass {
        (self.settled_at, self.cursor) = (Some(now), 0);
        let now = now.within_wire();
        let mut interval = self.last_round.map_or(Duration::ZERO, |(_, interval)| interval);
        if !self.metronome.fires(now) {
            return Pass { now, round: self.world.round - 1, sends_states: false, time: now, interval };
        }
        if let Some((then, _)) = self.last_round.filter(|&(then, _)| then < now) {
            interval = now.since(then);
        }
        self.last_round = Some((now, interval));
        let world = &mut self.world;
        let time = world.captured_at.take().unwrap_or(now);
        if world.config.format == Format::Binary {
            world.learn(time);
        }
        // An entity that is left out of rounds has an older baseline than the acks suggest.
        let mut reach =
            if world.config.budget.is_some() || world.config.tolerance.is_some() { u64::MAX } else { 0 };
        for peer in self.peers.iter_mut().filter_map(|(_, peer)| peer.as_mut()) {
            peer.pending.extend(&world.changed);
            reach = reach.max(peer.flights.reach(world.round));
        }
        world.history.reach_back(reach);
        // Acks count for only so many rounds, which a caller that polls in a busy loop must not use up.
        world.round += u64::from(!world.changed.is_empty());
        world.changed.clear();
        Pass { now, round: world.round - 1, sends_states: true, time, interval }
    }

    fn pop(&mut self) -> Option<(PeerId, Bytes)> {
        while let Some((generation, peer)) = self.peers.get_mut(self.cursor) {
            if let Some(packet) = peer.as_mut().and_then(|peer| peer.pop()) {
                return Some((PeerId { index: self.cursor as u32, generation: *generation }, packet));
            }
            self.cursor += 1;
        }
        None
    }

    /// Takes a packet from a peer's receiver: an acknowledgement or a ping.
    pub fn receive(&mut self, peer: PeerId, now: Timestamp, packet: &[u8]) -> Result<(), ReceiveError> {
        let peer = peer_mut(&mut self.peers, peer).ok_or(ReceiveError::UnknownPeer)?;
        let now = now.within_wire();
        peer.stats.count_received(packet.len());
        self.settled_at = None;
        let heard =
            parse(packet, self.world.config.format, &mut self.reader, &mut self.spare).and_then(|request| {
                let feedback = match request {
                    Request::Feedback(feedback) => feedback,
                    Request::Ping(ping) => {
                        peer.hear_ping(now, ping);
                        return Ok(());
                    }
                };
                let heard = peer.hear(&self.world, now, &feedback);
                if let Feedback::Ack(ack) = feedback {
                    self.spare[1] = ack.earlier;
                }
                heard
            });
        heard.inspect_err(|_| peer.stats.refused += 1)
    }

    /// Whether a peer has acknowledged every entity and removal as they now are.
    pub fn is_acknowledged(&self, peer: PeerId) -> bool {
        self.peer(peer).is_some_and(|peer| {
            let unsent = self.world.changed.iter().any(|&index| !peer.views[index as usize].hidden);
            peer.partner.is_some()
                && !unsent
                && peer.pending.is_empty()
                && peer.farewells.len() == 0
                && !peer.flights.are_awaited()
        })
    }

    /// Whether a peer has acknowledged an entity as it now is.
    pub fn is_delivered(&self, peer: PeerId, entity: EntityId) -> bool {
        let index = self.world.index(entity).ok();
        self.peer(peer)
            .zip(index)
            .is_some_and(|(peer, index)| peer.views[index].acked_round >= self.world.slots[index].changed)
    }

    /// How the stream to a peer is doing.
    pub fn stats(&self, peer: PeerId) -> Option<Stats> {
        let Peer { stats, flights, .. } = self.peer(peer)?;
        Some(Stats {
            round_trip: flights.round_trip.median,
            jitter: flights.round_trip.jitter,
            loss: flights.loss,
            ..*stats
        })
    }

    fn peer(&self, id: PeerId) -> Option<&Peer> {
        self.peers.get(id.index()).filter(|(generation, _)| *generation == id.generation)?.1.as_deref()
    }
}

fn peer_mut(peers: &mut [(u32, Option<Box<Peer>>)], id: PeerId) -> Option<&mut Peer> {
    peers.get_mut(id.index()).filter(|(generation, _)| *generation == id.generation)?.1.as_deref_mut()
}

/// Scatters nonces, so that senders that were given near ones do not run into each other's.
fn next_nonce(nonce: u32) -> u32 {
    let mixed = nonce.wrapping_add(0x9e37_79b9).wrapping_mul(0x85eb_ca6b);
    (mixed ^ mixed >> 15).wrapping_mul(0xc2b2_ae35)
}

enum Request {
    Feedback(Feedback),
    Ping(Ping),
}

fn parse(
    packet: &[u8],
    format: Format,
    reader: &mut json::Reader,
    spare: &mut [Vec<u8>; 2],
) -> Result<Request, ReceiveError> {
    match admit(packet, format)? {
        Some(lead @ (Lead::Ack | Lead::Reset | Lead::Ping)) => match v1::read_control(packet, lead, spare)? {
            Control::Feedback(feedback) => Ok(Request::Feedback(feedback)),
            Control::Ping { id } => Ok(Request::Ping(Ping::Binary(id))),
            Control::Pong { .. } => Err(ReceiveError::WrongRecipient),
        },
        Some(_) => Err(ReceiveError::WrongRecipient),
        None if json::kind(packet) == Kind::Feedback => json::read_feedback(packet, &mut spare[1])?
            .map(Request::Feedback)
            .ok_or(ReceiveError::WrongRecipient),
        None => match reader.read(packet)? {
            Message::Ping { t0 } => Ok(Request::Ping(Ping::Json(t0))),
            _ => Err(ReceiveError::WrongRecipient),
        },
    }
}
