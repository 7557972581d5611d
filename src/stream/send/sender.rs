use bytes::Bytes;

use super::carrier::Carrier;
use super::outbox::Outbox;
use super::peer::Peer;
use super::peers::Peers;
use super::shared::Shared;
use crate::delivery::{Ack, Metronome, next_nonce};
use crate::format::{Format, ReceiveError};
use crate::state::fields::{FieldError, FieldType, Fields, Lookup, Row};
use crate::state::limits::{MAX_EPOCH, MAX_NAME_BYTES};
use crate::state::{Attributes, EntityId, NetState, Payload, PeerId, SettingError, StateError, Timestamp};
use crate::stream::config::{Config, check_mtu};
use crate::stream::error::SendError;
use crate::stream::stats::Stats;
use crate::world::{Interest, Visibility};

/// Turns an owner's entities into packets for any number of peers.
///
/// Each tick, [`receive`](Self::receive) what has arrived, [`set_state`](Self::set_state) of the entities,
/// and [`poll_transmit`](Self::poll_transmit) until it gives nothing. Every peer ends up with the latest
/// state and attributes of every entity, whatever is lost on the way.
///
/// ```
/// use snapwire::{Config, D2, Profile, RigidBodyNetState, Sender, Timestamp};
///
/// let mut sender = Sender::new("host", &Config::binary_v2(Profile::default()))?;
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
    peers: Peers,
    nonce: u32,
    /// Whether a packet has come or gone since a poll last gave nothing.
    was_busy: bool,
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
            peers: Peers::new(config.send_rate),
            nonce: config.pick_nonce(),
            was_busy: false,
        })
    }

    /// Starts a stream to another peer, which is sent every entity that is relevant to it.
    pub fn add_peer(&mut self) -> Result<PeerId, SendError> {
        self.add_peer_with_format(self.shared.config.format)
    }

    /// Like [`add_peer`](Self::add_peer), but lets a sender of version 2 use [`Format::Binary`] for a peer that can
    /// read only version 1.
    ///
    /// Version 1 has no fragments, so while the sender has such a peer, every entity must fit in one packet with
    /// its data and description. If one does not, the peer is refused and the error names the entity.
    pub fn add_peer_with_format(&mut self, format: Format) -> Result<PeerId, SendError> {
        if self.peers.len() == self.shared.config.max_peers {
            return Err(SendError::TooManyPeers(self.peers.len()));
        }
        self.shared.offer(format)?;
        self.nonce = next_nonce(self.nonce);
        // A game that fixes its nonce must still get a new stream when it changes the version.
        let turn = if format == Format::BinaryV2 { 8 } else { 16 };
        Ok(self.peers.add(&self.shared, format, next_nonce(self.nonce.rotate_left(turn))))
    }

    /// Like [`add_peer`](Self::add_peer), but gives the peer a name for [`set_holder`](Self::set_holder). Only a
    /// named peer can be sent holder-only fields.
    pub fn add_named_peer(&mut self, name: &str) -> Result<PeerId, SendError> {
        let length = format_args!("{} bytes", name.len());
        SettingError::require(name.len() <= MAX_NAME_BYTES, "name", "at most 255 bytes", length)?;
        let id = self.add_peer()?;
        self.peers.get_mut(id).ok_or(SendError::UnknownPeer)?.connection.stream.peer_name = Some(name.into());
        Ok(id)
    }

    /// Ends a stream and frees all that it held. The peer is not told.
    pub fn remove_peer(&mut self, peer: PeerId) -> Result<(), SendError> {
        let peer = self.peers.remove(peer).ok_or(SendError::UnknownPeer)?;
        peer.views.relevant().for_each(|index| self.shared.world.status[index as usize].watchers -= 1);
        let format = self.shared.config.format;
        if self.shared.older_store.is_some() && self.peers.iter().all(|peer| peer.connection.format == format)
        {
            self.shared.serve_own_format();
        }
        if peer.connection.mtu == self.shared.entity_limit {
            self.update_entity_limit();
        }
        Ok(())
    }

    /// Changes one peer's MTU, from 400 to 65,535 bytes. Call it when the transport's limit changes.
    ///
    /// Every entity must fit the smallest MTU of any peer, apart from what version 2 sends in fragments. If one
    /// does not, the error names it. An MTU above the configured one gives fewer packets, but does not allow larger
    /// entities.
    pub fn set_mtu(&mut self, peer: PeerId, mtu: usize) -> Result<(), SendError> {
        check_mtu(mtu)?;
        let connection = &mut self.peers.get_mut(peer).ok_or(SendError::UnknownPeer)?.connection;
        if mtu < self.shared.entity_limit {
            self.shared.check_entity_limit(mtu)?;
        }
        if std::mem::replace(&mut connection.mtu, mtu) != mtu {
            self.update_entity_limit();
        }
        Ok(())
    }

    fn update_entity_limit(&mut self) {
        let mtus = self.peers.iter().map(|peer| peer.connection.mtu);
        self.shared.set_entity_limit(mtus.fold(self.shared.config.entity_limit(), usize::min));
    }

    /// Sends a peer states at most this many times a second. `None` restores the configured rate.
    pub fn set_send_rate(&mut self, peer: PeerId, hertz: Option<f32>) -> Result<(), SendError> {
        hertz.map_or(Ok(()), |hertz| SettingError::positive("send_rate", hertz))?;
        let metronome = &mut self.peers.rouse(peer).ok_or(SendError::UnknownPeer)?.metronome;
        match metronome.as_mut().zip(hertz) {
            Some((metronome, hertz)) => metronome.set_rate(hertz),
            None => *metronome = hertz.map(|hertz| Metronome::new(Some(hertz))),
        }
        Ok(())
    }

    /// Adds an entity, whose state is [`NetState::Empty`] until one is set. Replicas know it by its name.
    pub fn spawn(&mut self, name: &str) -> Result<EntityId, SendError> {
        self.shared.spawn(name)
    }

    /// Removes an entity, here and on every peer. Its name is free at once.
    pub fn despawn(&mut self, entity: EntityId) -> Result<(), SendError> {
        let index = self.shared.index(entity)?;
        self.peers.iter_mut().for_each(|peer| peer.despawn(&mut self.shared.world, index));
        self.shared.teleports.cancel(index);
        self.shared.world.despawn(index);
        Ok(())
    }

    /// The entity with this name.
    pub fn find(&self, name: &str) -> Option<EntityId> {
        self.shared.world.find(name)
    }

    /// Sets an entity's state as of `captured_at`, which is on the same clock as every `now`.
    ///
    /// Nothing is sent for an entity that is at rest and unchanged, or whose state you do not set. On an error the
    /// entity keeps its last state, and the other entities are still sent.
    #[inline(always)]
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

    /// An entity's name.
    pub fn name(&self, entity: EntityId) -> Option<&str> {
        self.shared.index(entity).ok().map(|index| &*self.shared.world.details[index as usize].name)
    }

    /// An entity's attributes.
    pub fn attributes(&self, entity: EntityId) -> Option<&Attributes> {
        self.shared.index(entity).ok().map(|index| &self.shared.world.details[index as usize].attributes)
    }

    /// Replaces all of an entity's attributes. The entity and its attributes must fit in one packet.
    ///
    /// In version 2 of the binary format, data and a description that do not fit are sent in fragments. A peer
    /// first sees the entity once it has both. A later change applies once all its fragments have arrived, and the
    /// rest of the entity keeps updating meanwhile.
    pub fn set_attributes(&mut self, entity: EntityId, attributes: &Attributes) -> Result<(), SendError> {
        self.shared.set_attributes(entity, attributes)
    }

    /// Sets the application's own data of an entity. It is sent whole whenever it changes, unlike its fields.
    pub fn set_data(&mut self, entity: EntityId, data: Option<Payload>) -> Result<(), SendError> {
        self.shared.edit_attributes(entity, |attributes| attributes.data = data)
    }

    /// An entity's fields, as replicas will get them.
    pub fn fields(&self, entity: EntityId) -> Option<Fields<'_>> {
        self.shared.fields(entity)
    }

    /// Sets one of an entity's [fields](crate::fields), by its key or its name. Nothing is sent if the value rounds
    /// to the same as before. On an error the field keeps its value, and everything else is still sent.
    #[inline]
    pub fn set_field<K: Lookup>(
        &mut self,
        entity: EntityId,
        key: K,
        value: <K::Type as FieldType>::Ref<'_>,
    ) -> Result<(), SendError> {
        self.shared.set_field(entity, key, Some(K::Type::to_value(value)))
    }

    /// Takes a field off an entity, so that it reads as `None` again.
    pub fn unset_field(&mut self, entity: EntityId, key: impl Lookup) -> Result<(), SendError> {
        self.shared.set_field(entity, key, None)
    }

    /// Replaces an entity's fields with the declared keys of a JSON object, and its data with the other keys.
    ///
    /// A field that is missing or `null` is unset. If a value is refused, that field keeps its old value and the
    /// others are still set; the error names the first that was refused. A payload that is not a JSON object
    /// becomes the data.
    pub fn set_fields_and_data(
        &mut self,
        entity: EntityId,
        object: Option<&Payload>,
    ) -> Result<(), SendError> {
        self.shared.set_fields_and_data(entity, object)
    }

    /// Forwards the holder's input. Up to three earlier inputs go with it until they are acknowledged.
    pub fn set_input(&mut self, entity: EntityId, input: Option<Payload>) -> Result<(), SendError> {
        self.shared.edit_attributes(entity, |attributes| attributes.input = input)
    }

    /// Names the peer that holds or controls an entity, and clears the previous holder's input.
    ///
    /// gg-web-engine notices a new holder only if the epoch changes too, and it never sends acks. So while the
    /// sender has a JSON peer that has never sent an ack, a new holder also raises the entity's epoch by one.
    pub fn set_holder(&mut self, entity: EntityId, holder: Option<&str>) -> Result<(), SendError> {
        let (now, before) =
            (self.shared.clock.now(), self.attributes(entity).ok_or(SendError::UnknownEntity)?);
        if before.holder.as_deref() == holder {
            return Ok(());
        }
        let needs_epoch = self.peers.iter().any(|peer| peer.connection.seems_foreign(now));
        self.shared.edit_attributes(entity, |attributes| {
            let had_holder = std::mem::replace(&mut attributes.holder, holder.map(str::to_owned)).is_some();
            attributes.input.take_if(|_| had_holder);
            attributes.epoch += i64::from(needs_epoch && attributes.epoch < MAX_EPOCH);
        })
    }

    /// Marks a jump of an entity. Every replica snaps to the state after the jump, once.
    ///
    /// Call it just before or after that state is set. The entity's `teleports` counter rises when the state is
    /// sent, or after 200 ms if none is set.
    pub fn teleport(&mut self, entity: EntityId) -> Result<(), SendError> {
        self.shared.teleport(entity)
    }

    /// Sets an entity's share of the bandwidth when there is not enough for every entity. The default is 1, and
    /// only the ratios between priorities matter.
    pub fn set_priority(&mut self, entity: EntityId, priority: f32) -> Result<(), SendError> {
        let index = self.shared.index(entity)?;
        SettingError::positive("priority", priority)?;
        self.shared.world.status[index as usize].priority = priority;
        Ok(())
    }

    /// Overrides an entity's priority for one peer, such as the player that drives it. `None` removes the override.
    pub fn set_peer_priority(
        &mut self,
        peer: PeerId,
        entity: EntityId,
        priority: Option<f32>,
    ) -> Result<(), SendError> {
        let index = self.shared.index(entity)?;
        priority.map_or(Ok(()), |priority| SettingError::positive("priority", priority))?;
        let priorities = &mut self.peers.get_mut(peer).ok_or(SendError::UnknownPeer)?.selector.priorities;
        match priority {
            Some(priority) => priorities.insert(index, priority),
            None => _ = priorities.remove(index),
        }
        Ok(())
    }

    /// Limits a peer to the entities near a point. Call it as the player moves. `None` removes the limit.
    ///
    /// An entity with a parent uses the position of its topmost ancestor, and is out of range if that ancestor is
    /// missing or has no position. It does not inherit the ancestor's [`Visibility`].
    pub fn set_interest(&mut self, peer: PeerId, interest: Option<Interest>) -> Result<(), SendError> {
        interest.as_ref().map_or(Ok(()), Interest::check)?;
        let before = self.peer(peer)?.relevance.interest();
        if let Some(peer) = (before != interest).then(|| self.peers.rouse(peer)).flatten() {
            peer.relevance.set_interest(interest);
        }
        if before.as_ref().map(Interest::reach) != interest.as_ref().map(Interest::reach) {
            self.peers.note_new_reach();
        }
        Ok(())
    }

    /// Shows an entity to every peer, hides it from every peer, or lets each peer's interest decide.
    pub fn set_visibility(&mut self, entity: EntityId, visibility: Visibility) -> Result<(), SendError> {
        self.shared.index(entity).map(|index| self.shared.world.set_visibility(index, visibility))
    }

    /// Decides whether a peer sees an entity, overriding the peer's interest and the entity's visibility.
    ///
    /// The peer removes the entity when it stops being relevant, and spawns it again when it returns. It costs
    /// nothing to repeat a choice, or to undo one before the next states are sent.
    pub fn set_relevant(&mut self, peer: PeerId, entity: EntityId, relevant: bool) -> Result<(), SendError> {
        self.choose(peer, entity, Some(relevant))
    }

    /// Takes back [`set_relevant`](Self::set_relevant).
    pub fn reset_relevant(&mut self, peer: PeerId, entity: EntityId) -> Result<(), SendError> {
        self.choose(peer, entity, None)
    }

    fn choose(&mut self, peer: PeerId, entity: EntityId, choice: Option<bool>) -> Result<(), SendError> {
        let index = self.shared.index(entity)?;
        let relevance = &mut self.peers.get_mut(peer).ok_or(SendError::UnknownPeer)?.relevance;
        if relevance.choose(&self.shared.world, index, choice) {
            self.peers.rouse(peer);
        }
        Ok(())
    }

    /// The next packet to send. Call it on each tick until it returns `None`, even if nothing has changed: it also
    /// repairs losses, answers pings, paces a congested link and keeps idle streams alive.
    ///
    /// Nothing is allocated as long as the packets of one tick are dropped before the next.
    pub fn poll_transmit(&mut self, now: Timestamp) -> Option<(PeerId, Bytes)> {
        let packet = self.peers.pop().or_else(|| {
            self.peers.begin_pass(&mut self.shared, now.within_wire());
            self.peers.run(&self.shared);
            self.peers.pop()
        });
        if !std::mem::replace(&mut self.was_busy, packet.is_some()) && packet.is_none() {
            self.shared.clock.note_idle_poll();
        }
        packet
    }

    /// When to call [`poll_transmit`](Self::poll_transmit) next, for a loop that sleeps between events. If
    /// something is already due, this is the time of the last poll. It is `None` if there are no peers.
    ///
    /// Ask again after any other call. A poll at that time may still give nothing.
    pub fn poll_timeout(&self) -> Option<Timestamp> {
        self.peers.next_due(&self.shared).map(|due| self.shared.clock.to_caller(due))
    }

    /// Does the work of [`poll_transmit`](Self::poll_transmit) in parts that can go to separate threads.
    pub fn outboxes(&mut self, now: Timestamp) -> impl Iterator<Item = Outbox<'_>> + Send {
        if !std::mem::take(&mut self.was_busy) {
            self.shared.clock.note_idle_poll();
        }
        self.peers.begin_pass(&mut self.shared, now.within_wire());
        self.peers.hand_over();
        let shared = &self.shared;
        self.peers.iter_mut().map(move |peer| Outbox { shared, peer })
    }

    /// Takes a packet from a peer's receiver, which arrived at `now`: an acknowledgement or a ping.
    pub fn receive(&mut self, peer: PeerId, now: Timestamp, packet: &[u8]) -> Result<(), ReceiveError> {
        self.hear(peer, now, |shared, peer, now| {
            peer.connection.receive(shared, &mut peer.views, now, packet)
        })
    }

    fn hear(
        &mut self,
        peer: PeerId,
        now: Timestamp,
        read: impl FnOnce(&Shared, &mut Peer, Timestamp) -> Result<(), ReceiveError>,
    ) -> Result<(), ReceiveError> {
        let (peer, now) = (self.peers.rouse(peer).ok_or(ReceiveError::UnknownPeer)?, now.within_wire());
        self.was_busy = true;
        let outcome = read(&self.shared, peer, now);
        peer.settle_large_entities();
        peer.restart_if_due(&self.shared.world, self.shared.clock.convert(now));
        outcome
    }

    /// Whether a peer has acknowledged every entity and removal as they now are.
    pub fn is_acknowledged(&self, peer: PeerId) -> bool {
        self.peers.get(peer).is_some_and(|peer| {
            let Shared { world, locator, teleports, .. } = &self.shared;
            peer.is_acknowledged(&self.shared)
                && !teleports.waiting().any(|index| peer.relevance.includes(world, locator, index))
        })
    }

    /// Whether a peer has acknowledged an entity as it now is.
    pub fn is_delivered(&self, peer: PeerId, entity: EntityId) -> bool {
        self.peers.get(peer).zip(self.shared.index(entity).ok()).is_some_and(|(peer, index)| {
            let Shared { world, locator, .. } = &self.shared;
            let changed = world.status[index as usize].changed;
            peer.relevance.includes(world, locator, index)
                && !self.shared.teleports.is_waiting(index)
                && peer.views.get(index).is_some_and(|view| view.acked_round() >= changed)
                && peer.views.apart(index).is_none()
        })
    }

    /// How the stream to a peer is doing.
    pub fn stats(&self, peer: PeerId) -> Option<Stats> {
        self.peers.get(peer).map(|peer| peer.connection.stats(&self.shared))
    }

    /// The stream to a peer, for a layer that sends bytes of its own with it.
    pub(crate) fn carrier(&mut self, peer: PeerId) -> Option<Carrier<'_>> {
        Some(Carrier { shared: &self.shared, peer: self.peers.get_mut(peer)? })
    }

    /// Has the next poll look at a peer, and find out what its [`Carrier`] has space for.
    pub(crate) fn request_cargo_space(&mut self, peer: PeerId) {
        if let Some(peer) = self.peers.rouse(peer) {
            peer.connection.hold.is_wanted = true;
        }
    }

    /// Like [`receive`](Self::receive), for an ack that has only its bitmap and its number.
    pub(crate) fn receive_ack(&mut self, peer: PeerId, now: Timestamp, ack: Ack) -> Result<(), ReceiveError> {
        self.hear(peer, now, |shared, peer, now| {
            peer.connection.receive_ack(&shared.clock, &mut peer.views, now, ack)
        })
    }

    /// Refuses an entity that a sender with these settings and that name could not send.
    pub(crate) fn check_entity(
        &self,
        sender: &str,
        name: &str,
        attributes: &Attributes,
        state: &NetState,
    ) -> Result<(), StateError> {
        self.shared.check_entity(sender, name, attributes, state)
    }

    /// The same for a change to its fields.
    pub(crate) fn check_fields(
        &self,
        sender: &str,
        name: &str,
        attributes: &Attributes,
        before: Row,
        fields: Row,
    ) -> Result<(), FieldError> {
        self.shared.check_fields(sender, name, attributes, before, fields).map(drop)
    }

    pub(crate) fn set_attributes_and_fields(
        &mut self,
        entity: EntityId,
        attributes: &Attributes,
        fields: Row,
    ) -> Result<(), SendError> {
        self.shared.set_attributes_and_fields(entity, attributes, fields)
    }

    /// Whether a later poll may still raise the entity's `teleports` counter.
    pub(crate) fn is_teleporting(&self, entity: EntityId) -> bool {
        self.shared.index(entity).is_ok_and(|index| self.shared.teleports.contains(index))
    }

    pub(crate) fn cancel_teleport(&mut self, entity: EntityId) {
        if let Ok(index) = self.shared.index(entity) {
            self.shared.teleports.cancel(index);
        }
    }

    fn peer(&self, id: PeerId) -> Result<&Peer, SendError> {
        self.peers.get(id).ok_or(SendError::UnknownPeer)
    }
}
