//! The public face of a room. Each method hands its work to the part that has the state for it.

mod messages;

use std::time::Duration;

use bytes::Bytes;

use super::claim::{Claim, VetoRule};
use super::config::{Following, RoomConfig};
use super::entity::Entity;
use super::error::{RestoreError, RoomError};
use super::event::{Event, EventQueue};
use super::intake::Intake;
use super::membership::Presence;
use super::messages::Exchange;
use super::ownership::{Ownership, edits, fields, lifecycle, takeover};
use super::session::Session;
use super::spawn::Spawn;
use super::stats::RoomStats;
use super::timers::{Poll, Timers};
use super::{contexts, save};
use crate::format::room_messages::is_message_packet;
use crate::state::fields::{FieldType, Lookup};
use crate::state::{
    Attributes, CorrectionTuning, EntityId, NetState, NetworkApplyContext, Payload, PeerId, SettingError,
    Timestamp,
};
use crate::stream::{Recipient, Stats};

/// One peer's end of a shared world: packets and time go in, packets and [`Event`]s come out.
///
/// On every tick, in this order:
///
/// 1. [`receive`](Self::receive) the packets that have arrived.
/// 2. Apply each event from [`poll_event`](Self::poll_event).
/// 3. Correct each entity from [`tick`](Self::tick).
/// 4. Step the physics, and [`set_state`](Self::set_state) of the entities that are this peer's.
/// 5. Send each packet from [`poll_transmit`](Self::poll_transmit).
///
/// ```
/// use snapwire::room::{Room, RoomConfig, Spawn};
/// use snapwire::{D2, RigidBodyNetState, Timestamp};
///
/// let config = RoomConfig::default();
/// let (mut ann, mut bob) = (Room::new("ann", &config)?, Room::new("bob", &config)?);
/// let (to_bob, to_ann) = (ann.add_peer("bob")?, bob.add_peer("ann")?);
///
/// let ball = Spawn::scene("ball", RigidBodyNetState::<D2>::new([0.0, 1.0], 0.0));
/// let anns_ball = ann.spawn(Timestamp::ZERO, ball.clone())?;
/// let bobs_ball = bob.spawn(Timestamp::ZERO, ball)?;
///
/// for tick in 0..120 {
///     let now = Timestamp::from_millis(16 * tick);
///     while ann.poll_event(now).or(bob.poll_event(now)).is_some() {} // a game applies these
///     if tick == 100 {
///         bob.grab(bobs_ball)?;
///     }
///     while let Some((_, packet)) = ann.poll_transmit(now) {
///         bob.receive(to_ann, now, &packet)?;
///     }
///     while let Some((_, packet)) = bob.poll_transmit(now) {
///         ann.receive(to_bob, now, &packet)?;
///     }
/// }
/// assert_eq!(ann.entity(anns_ball).and_then(|ball| ball.owner()), Some("bob"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Room {
    session: Session,
    ownership: Ownership,
    intake: Intake,
    timers: Timers,
    messages: Exchange,
    events: EventQueue,
    /// The last call to `poll_event` gave an event.
    is_announcing: bool,
    /// The last call to `poll_transmit` gave a packet.
    is_transmitting: bool,
    /// The sender has given all its packets in this run of calls to `poll_transmit`.
    is_sender_drained: bool,
}

impl Room {
    /// A room with only this peer in it, under a name that no other peer has.
    ///
    /// A name is 1 to 64 bytes without quotes, backslashes or control characters.
    pub fn new(name: &str, config: &RoomConfig) -> Result<Self, SettingError> {
        Ok(Self {
            session: Session::new(name, config)?,
            ownership: Ownership::default(),
            intake: Intake::default(),
            timers: Timers::default(),
            messages: Exchange::default(),
            events: EventQueue::default(),
            is_announcing: false,
            is_transmitting: false,
            is_sender_drained: false,
        })
    }

    /// This peer's name.
    pub fn name(&self) -> &str {
        self.session.name()
    }

    /// Lets the application refuse a change of owner, by returning `true`.
    ///
    /// It sees spawns, grabs, claims by timer and takeovers, this peer's own included. A remote claimant
    /// is told, and gives the entity back. In a mesh, give every peer the same rule; in a star, the
    /// relay's rule decides.
    pub fn set_veto(&mut self, refuses: impl Fn(&Claim<'_>) -> bool + Send + Sync + 'static) {
        self.ownership.veto = VetoRule::new(Box::new(refuses));
    }

    /// What the room has turned away, and what it holds.
    pub fn stats(&self) -> RoomStats {
        RoomStats {
            entities: self.ownership.table.len(),
            removals: self.session.removals.len(),
            ..self.intake.stats
        }
    }

    /// Takes in a packet from a peer. One that is [`Recipient::Application`] is left for the caller.
    ///
    /// If it brings more than the room's limits allow, the rest of it still applies, and what was refused
    /// is taken in once there is space.
    pub fn receive(&mut self, peer: PeerId, now: Timestamp, packet: &[u8]) -> Result<Recipient, RoomError> {
        self.session.membership.get(peer).ok_or(RoomError::UnknownPeer)?;
        self.session.clock.advance(now);
        let recipient = Recipient::of(packet);
        match recipient {
            Recipient::Sender => self.session.receive_feedback(peer, now, packet)?,
            Recipient::Receiver if is_message_packet(packet) => self.receive_messages(peer, now, packet)?,
            Recipient::Receiver => self.receive_states(peer, now, packet)?,
            _ => {}
        }
        Ok(recipient)
    }

    fn receive_states(&mut self, peer: PeerId, now: Timestamp, packet: &[u8]) -> Result<(), RoomError> {
        let outcome = self.intake.receive(&mut self.ownership, &mut self.session, peer, now, packet);
        self.messages.review_link(&mut self.session, peer);
        outcome
    }

    /// Runs the room's timers and gives the next event. Call it until `None` on every tick, after
    /// receiving and before [`tick`](Self::tick).
    ///
    /// This is the only call that claims scene bodies and takes over those of departed peers, so that the new owner
    /// can set their states before any are sent. The ownership timers start at the first call that is given the
    /// time, so add the known peers before then.
    pub fn poll_event(&mut self, now: Timestamp) -> Option<Event> {
        let poll = Poll { now, is_draining: self.is_announcing };
        self.timers.run(&mut self.ownership, &mut self.session, &mut self.intake, poll);
        self.timers.run_claims(&mut self.ownership, &mut self.session, poll);
        if !self.is_announcing {
            self.messages.settle(&mut self.ownership, &mut self.session);
        }
        let event = self.events.poll(&mut self.ownership.table, &mut self.session, &mut self.messages.inbox);
        self.is_announcing = event.is_some();
        event
    }

    /// The entities that a corrector should move on this tick, each with a ready context.
    ///
    /// These are the replicas that are shown and whose owner is not silent. An entity that this peer has just come
    /// to own is also listed once, with `snap` set, if its body was not being simulated here. Pass that one to
    /// [`correct_rigid_body`](crate::correct::correct_rigid_body), which gives it both velocities.
    pub fn tick(
        &mut self,
        now: Timestamp,
        dt: Duration,
    ) -> impl Iterator<Item = (Entity<'_>, NetworkApplyContext)> {
        self.session.clock.advance(now);
        contexts::update(&mut self.ownership.table, &mut self.session, now, dt);
        self.entities().filter_map(|entity| Some((entity, entity.context()?)))
    }

    /// The next packet to send, and to whom. Call it until `None` on every tick, after setting the states.
    pub fn poll_transmit(&mut self, now: Timestamp) -> Option<(PeerId, Bytes)> {
        let poll = Poll { now, is_draining: self.is_transmitting };
        self.timers.run(&mut self.ownership, &mut self.session, &mut self.intake, poll);
        if !self.is_transmitting {
            self.messages.settle(&mut self.ownership, &mut self.session);
            takeover::update_greetings(&self.ownership, &mut self.session);
            self.is_sender_drained = self.messages.load(&mut self.session, now);
        }
        // The sender is polled to its end once. Each further poll would look to it like a paused game's frame.
        let states = (!self.is_sender_drained).then(|| self.session.publisher.poll_transmit(now)).flatten();
        self.is_sender_drained = states.is_none();
        edits::read_teleports(&mut self.ownership, &self.session);
        let packet = states
            .or_else(|| self.messages.pop_packet())
            .or_else(|| self.session.membership.poll_transmit(now));
        self.is_transmitting = packet.is_some();
        packet
    }

    /// When to call [`poll_event`](Self::poll_event) and [`poll_transmit`](Self::poll_transmit) next, for a loop
    /// that sleeps between events, such as a relay's. After any other call to the room, call both and then ask
    /// again.
    pub fn poll_timeout(&self) -> Timestamp {
        let Session { clock, membership, publisher, .. } = &self.session;
        let receivers = membership.peers().filter_map(|peer| peer.receiver.poll_timeout());
        let timers = self.timers.next_due(&self.session).unwrap_or(clock.now());
        let messages = self.messages.poll_timeout(&self.session);
        receivers.chain(publisher.poll_timeout()).chain(messages).fold(timers, Timestamp::min)
    }

    /// Changes the largest packet that is sent to a peer, for when the transport has measured the link. It cannot
    /// be less than the configured MTU, so configure a size that every link is sure to carry.
    pub fn set_mtu(&mut self, peer: PeerId, mtu: usize) -> Result<(), RoomError> {
        self.session.set_mtu(peer, mtu)
    }

    /// Starts to exchange packets with a peer, whose name the transport vouches for.
    ///
    /// In a mesh, each peer adds every other. In a star, the relay adds every other and they add the relay.
    pub fn add_peer(&mut self, name: &str) -> Result<PeerId, RoomError> {
        self.session.add_peer(name)
    }

    /// Forgets a peer that will not return. What it owned is taken over without waiting for its silence.
    ///
    /// A peer that has left or fallen silent keeps its place until this is called.
    pub fn remove_peer(&mut self, id: PeerId) -> Result<(), RoomError> {
        self.session.membership.get(id).ok_or(RoomError::UnknownPeer)?;
        takeover::lose_peer(&mut self.ownership, &mut self.session, id, Presence::Left);
        self.messages.remove_peer(&mut self.session, id);
        self.session.remove_peer(id)
    }

    /// The peer that was added under this name.
    pub fn find_peer(&self, name: &str) -> Option<PeerId> {
        self.session.membership.find(name)
    }

    /// The name that a peer was added under.
    pub fn peer_name(&self, id: PeerId) -> Option<&str> {
        Some(&self.session.membership.get(id)?.name)
    }

    /// The names of the other peers that are in the room now, those behind a relay included.
    pub fn members(&self) -> impl Iterator<Item = &str> {
        self.session.membership.names()
    }

    /// The statistics of the stream to a peer.
    pub fn stats_to(&self, id: PeerId) -> Option<Stats> {
        self.session.publisher.stats(id)
    }

    /// The statistics of the stream from a peer.
    pub fn stats_from(&self, id: PeerId) -> Option<Stats> {
        Some(self.session.membership.get(id)?.receiver.stats())
    }

    /// Tells the other peers that this one is leaving, so that they take over at once. Queued messages are sent
    /// first.
    ///
    /// Keep exchanging packets until [`has_left`](Self::has_left). To come back, make a new room.
    pub fn leave(&mut self) {
        self.session.leave(!self.messages.is_idle() || self.session.mentions.is_withholding());
        takeover::update_greetings(&self.ownership, &mut self.session);
    }

    /// Whether every peer that is still heard has acknowledged [`leave`](Self::leave), and all before it.
    pub fn has_left(&self) -> bool {
        self.session.has_left()
    }

    pub(crate) fn tuning(&self) -> CorrectionTuning {
        self.session.config.stream.tuning
    }

    /// Has the next poll say once more that an entity that this peer owns is kinematic.
    pub(crate) fn repeat_kind(&mut self, id: EntityId) {
        if self.entity(id).is_some_and(|entity| entity.is_mine() && entity.is_kinematic()) {
            self.ownership.table[id].announced.kinematic = None;
            self.ownership.table.note_change(id);
        }
    }

    pub(crate) fn is_leaving(&self) -> bool {
        self.session.membership.is_leaving
    }

    /// The entity with this handle, unless it was removed. A removed entity stays readable, without an owner, until
    /// the messages about it have been delivered.
    pub fn entity(&self, id: EntityId) -> Option<Entity<'_>> {
        Entity::new(&self.ownership.table, self.name(), id)
    }

    /// The entity of this name.
    pub fn find(&self, name: &str) -> Option<Entity<'_>> {
        self.entity(self.ownership.table.find(name)?)
    }

    /// Every entity, hidden ones included.
    pub fn entities(&self) -> impl Iterator<Item = Entity<'_>> {
        self.ownership.table.ids().filter_map(|id| self.entity(id))
    }

    /// Adds an entity that the application has created. Keep it hidden until [`Event::Show`].
    ///
    /// A scene body that the room already knows keeps its handle, owner and state. One that the room
    /// knows to be removed is answered by [`Event::Removed`].
    pub fn spawn(&mut self, now: Timestamp, spawn: Spawn) -> Result<EntityId, RoomError> {
        lifecycle::spawn(&mut self.ownership, &mut self.session, now, spawn)
    }

    /// Removes an entity for every peer, whoever owns it, unless another peer has locked it.
    ///
    /// [`Event::Removed`] follows here too. The name is free for a new entity at once.
    pub fn remove(&mut self, id: EntityId) -> Result<(), RoomError> {
        lifecycle::remove(&mut self.ownership, &mut self.session, id)
    }

    /// Takes ownership of the entity at once and holds it, even if another peer holds it or it is attached to a
    /// parent.
    ///
    /// It is kinematic until [`release`](Self::release). If another peer's claim turns out to be better,
    /// [`Event::OwnerChanged`] says so.
    pub fn grab(&mut self, id: EntityId) -> Result<(), RoomError> {
        edits::grab(&mut self.ownership, &mut self.session, id)
    }

    /// Lets go of an entity, which stays with this peer and becomes dynamic again.
    pub fn release(&mut self, id: EntityId) -> Result<(), RoomError> {
        edits::release(&mut self.ownership, &mut self.session, id)
    }

    /// Takes the entity at once without holding it, for example because a local body has hit it.
    pub fn take(&mut self, id: EntityId) -> Result<(), RoomError> {
        edits::take(&mut self.ownership, &mut self.session, id)
    }

    /// Stops the other peers from taking or removing an entity that this peer owns, for as long as this peer stays.
    ///
    /// A lock wins over a grab that was sent before the grabber heard of the lock, but not over such a removal.
    pub fn set_locked(&mut self, id: EntityId, locked: bool) -> Result<(), RoomError> {
        edits::set_locked(&mut self.ownership, &mut self.session, id, locked)
    }

    /// Sets the state of an entity that this peer owns, after the physics step. It is free if nothing changed.
    ///
    /// While the entity has an [`attachment`](Entity::attachment), the state is relative to its parent.
    ///
    /// When a body's `kinematic` flag changes from one state to the next, the body is switched for every peer.
    /// A change that comes from holding it, or that follows an [`Event`], does not count.
    pub fn set_state(
        &mut self,
        id: EntityId,
        now: Timestamp,
        state: impl Into<NetState>,
    ) -> Result<(), RoomError> {
        edits::set_state(&mut self.ownership, &mut self.session, id, now, state.into())
    }

    /// Attaches an entity that this peer owns to a parent, such as a hand or a platform.
    ///
    /// The parent and the `relative` state reach the other peers together. If the parent is removed, the
    /// entity is detached where it was.
    pub fn attach(
        &mut self,
        id: EntityId,
        now: Timestamp,
        parent: EntityId,
        relative: impl Into<NetState>,
    ) -> Result<(), RoomError> {
        edits::set_parent(&mut self.ownership, &mut self.session, id, now, Some(parent), relative.into())
    }

    /// Frees an entity that this peer owns from its parent, with this `state` in the world.
    pub fn detach(
        &mut self,
        id: EntityId,
        now: Timestamp,
        state: impl Into<NetState>,
    ) -> Result<(), RoomError> {
        edits::set_parent(&mut self.ownership, &mut self.session, id, now, None, state.into())
    }

    /// Makes the replicas of an entity that this peer owns jump to its new place, instead of gliding there.
    ///
    /// Call it just before or after that state is set.
    pub fn teleport(&mut self, id: EntityId) -> Result<(), RoomError> {
        edits::teleport(&mut self.ownership, &mut self.session, id)
    }

    /// Sets one of the [fields](crate::fields) of an entity that this peer owns. Fields pass to the next owner.
    /// Holder-only fields are the exception: in a room only the owner can hold an entity, so they never leave this
    /// peer.
    pub fn set_field<K: Lookup>(
        &mut self,
        id: EntityId,
        key: K,
        value: <K::Type as FieldType>::Ref<'_>,
    ) -> Result<(), RoomError> {
        fields::set(&mut self.ownership, &mut self.session, id, key, Some(K::Type::to_value(value)))
    }

    /// Takes a field off an entity that this peer owns, so that it reads as `None` again.
    pub fn unset_field(&mut self, id: EntityId, key: impl Lookup) -> Result<(), RoomError> {
        fields::set(&mut self.ownership, &mut self.session, id, key, None)
    }

    /// Sets the application's own data of an entity that this peer owns. It passes to the next owner.
    pub fn set_data(&mut self, id: EntityId, data: Option<Payload>) -> Result<(), RoomError> {
        self.edit(id, |attributes| attributes.data = data)
    }

    /// Sets the input that drives an entity that this peer owns.
    pub fn set_input(&mut self, id: EntityId, input: Option<Payload>) -> Result<(), RoomError> {
        self.edit(id, |attributes| attributes.input = input)
    }

    fn edit(&mut self, id: EntityId, change: impl FnOnce(&mut Attributes)) -> Result<(), RoomError> {
        edits::edit(&mut self.ownership, &mut self.session, id, None, change)
    }

    /// Sets how the entity follows while another peer owns it. This concerns this peer alone.
    pub fn set_following(&mut self, id: EntityId, following: Following) -> Result<(), RoomError> {
        edits::local_settings(&mut self.ownership, id)?.following = following;
        self.ownership.table.note_change(id);
        Ok(())
    }

    /// Sets the tuning in the entity's contexts. This concerns this peer alone.
    pub fn set_tuning(&mut self, id: EntityId, tuning: CorrectionTuning) -> Result<(), RoomError> {
        edits::local_settings(&mut self.ownership, id)?.tuning = Some(tuning);
        Ok(())
    }

    /// Sets the entity's [priority](crate::Sender::set_priority) for whenever this peer sends it.
    pub fn set_priority(&mut self, id: EntityId, priority: f32) -> Result<(), RoomError> {
        Ok(self.session.publisher.set_priority(edits::local_settings(&mut self.ownership, id)?, priority)?)
    }

    /// The persistent entities as this peer knows them, and the removals that it remembers.
    ///
    /// Who owns, holds or has locked what is not saved. The bytes are the same for both formats.
    pub fn save(&self) -> Vec<u8> {
        save::write(&self.ownership.table, &self.session.removals)
    }

    /// Brings back what [`save`](Self::save) gave, in a room that is new.
    ///
    /// The entities are hidden and then claimed, as scene bodies are, so those that some peer already
    /// owns keep their live state. The saved removals apply to every peer, whoever owns the entity. The
    /// scene can be spawned before or after.
    pub fn restore(&mut self, now: Timestamp, saved: &[u8]) -> Result<(), RestoreError> {
        Ok(lifecycle::restore(&mut self.ownership, &mut self.session, now, save::read(saved)?)?)
    }
}
