use std::time::Duration;

use bytes::{Bytes, BytesMut};

use super::cadence::CadenceMeter;
use super::context::{Moment, is_silent};
use super::entity::Entity;
use crate::delivery::{Ack, Feedback, Inbound};
use crate::format::json::ItemError;
use crate::format::{AnyDecoder, Inspection, Outcome, PacketKind, ReceiveError, Target, check_format};
use crate::state::fields::{FieldError, Playback, Schema};
use crate::state::{CorrectionTuning, EntityId, NetworkApplyContext, SettingError, Timestamp};
use crate::stream::config::{Config, check_mtu};
use crate::stream::stats::Stats;
use crate::world::{Event, RemovalReason, Replica, Replicas, Tombstones};

/// Follows one sender's entities.
///
/// Each tick, [`receive`](Self::receive) what has arrived, send back what
/// [`poll_transmit`](Self::poll_transmit) gives, and correct the replicas that [`tick`](Self::tick) lists.
///
/// ```
/// # use std::time::Duration;
/// use snapwire::{Config, D3, Event, Profile, Receiver, Timestamp};
/// # let mut sender = snapwire::Sender::new("host", &Config::binary_v2(Profile::default()))?;
/// # sender.add_peer()?;
/// # let ball = sender.spawn("ball")?;
/// # sender.set_state(ball, Timestamp::ZERO, snapwire::RigidBodyNetState::<D3>::default())?;
/// # let (_, packet) = sender.poll_transmit(Timestamp::ZERO).unwrap();
///
/// let mut receiver = Receiver::new(&Config::binary_v2(Profile::default()))?;
/// let now = Timestamp::from_millis(40);
/// let received = receiver.receive(now, &packet)?;
/// assert!(matches!(received.events(), [Event::Spawned(_)]));
///
/// for (entity, context) in receiver.tick(now, Duration::from_millis(16)) {
///     assert!(entity.name() == "ball" && entity.body::<D3>().is_some() && context.snap);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Receiver {
    config: Config,
    decoder: AnyDecoder,
    target: Target,
    cadence: CadenceMeter,
    /// Where the last tick drew.
    playback: Option<Playback>,
    control: Vec<u8>,
    out: BytesMut,
    stats: Stats,
}

/// What one packet did to a [`Receiver`].
#[derive(Clone, Copy, Debug)]
pub struct Received<'a> {
    receiver: &'a Receiver,
    outcome: Outcome,
}

impl<'a> Received<'a> {
    /// What the packet was.
    pub fn kind(self) -> PacketKind {
        self.outcome.kind
    }

    /// Its sequence number, if it has one that could be read.
    pub fn sequence(self) -> Option<u64> {
        self.outcome.sequence
    }

    /// The entities that came and went, new inputs and changed fields, in order.
    pub fn events(self) -> &'a [Event] {
        &self.receiver.target.replicas.events
    }

    /// The entities whose state, attributes or fields the packet updated.
    pub fn updated(self) -> impl Iterator<Item = Entity<'a>> {
        self.receiver.target.replicas.updated.iter().filter_map(move |&id| self.receiver.entity(id))
    }

    /// The items of a JSON message that were refused while the others applied.
    pub fn refused(self) -> &'a [ItemError] {
        &self.receiver.target.refused
    }

    /// The field values that were refused while the rest of the packet applied. Each of these fields keeps its old
    /// value. This happens only in JSON and version 1, which do not send the schema.
    pub fn refused_fields(self) -> &'a [FieldError] {
        &self.receiver.target.replicas.refused_fields
    }
}

impl Receiver {
    /// A receiver that follows whichever sender it hears from.
    pub fn new(config: &Config) -> Result<Self, SettingError> {
        config.check()?;
        Ok(Self {
            config: config.clone(),
            decoder: AnyDecoder::new(config.format, config.profile),
            target: Target {
                now: Timestamp::ZERO,
                inbound: Inbound::new(config.pick_nonce()),
                replicas: Replicas::new(config.fields.clone()),
                refused: Vec::new(),
                tombstones: Tombstones::default(),
                max_entities: config.max_entities,
                max_bytes: config.memory_limit(),
                expected_sender: None,
                adopts_schema: true,
            },
            cadence: CadenceMeter::default(),
            playback: None,
            control: Vec::new(),
            out: BytesMut::new(),
            stats: Stats::default(),
        })
    }

    /// A receiver for decoding packets that were recorded on their way to another receiver. It sends nothing, and
    /// follows what the original receiver agreed with the sender.
    pub fn replaying(config: &Config) -> Result<Self, SettingError> {
        let mut receiver = Self::new(config)?;
        receiver.target.inbound.replays = true;
        receiver.target.max_bytes = config.max_bytes_per_peer.unwrap_or(usize::MAX);
        Ok(receiver)
    }

    /// Takes a packet that arrived at `now`. Packets may come in any order, twice or not at all.
    pub fn receive(&mut self, now: Timestamp, packet: &[u8]) -> Result<Received<'_>, ReceiveError> {
        let outcome = self.read(now, packet)?;
        Ok(Received { receiver: self, outcome })
    }

    /// Like [`receive`](Self::receive), but appends the packet's events to a list. The receiver is not borrowed
    /// while you handle them, and one list can collect the events of a whole tick.
    pub fn receive_into(
        &mut self,
        now: Timestamp,
        packet: &[u8],
        events: &mut Vec<Event>,
    ) -> Result<PacketKind, ReceiveError> {
        let outcome = self.read(now, packet)?;
        events.append(&mut self.target.replicas.events);
        Ok(outcome.kind)
    }

    /// Like [`receive`](Self::receive), and also tells where a binary packet's bits went.
    pub fn inspect(
        &mut self,
        now: Timestamp,
        packet: &[u8],
    ) -> Result<(Received<'_>, Inspection), ReceiveError> {
        let mut inspection = Inspection::default();
        let outcome =
            self.read_with(now, packet, |decoder, target| decoder.inspect(packet, target, &mut inspection))?;
        inspection.field_bits.resize(self.schema().map_or(0, |schema| schema.fields().len()), 0);
        let read: usize = inspection.bits.iter().map(|(_, bits)| bits).sum();
        inspection.bits.push(("unread", (packet.len() * 8).saturating_sub(read)));
        inspection.bits.retain(|&(_, bits)| bits > 0);
        Ok((Received { receiver: self, outcome }, inspection))
    }

    fn read(&mut self, now: Timestamp, packet: &[u8]) -> Result<Outcome, ReceiveError> {
        self.read_with(now, packet, |decoder, target| decoder.read(packet, target))
    }

    fn read_with(
        &mut self,
        now: Timestamp,
        packet: &[u8],
        decode: impl FnOnce(&mut AnyDecoder, &mut Target) -> Result<Outcome, ReceiveError>,
    ) -> Result<Outcome, ReceiveError> {
        self.target.now = now.within_wire();
        self.target.replicas.events.clear();
        self.target.replicas.updated.clear();
        self.target.replicas.refused_fields.clear();
        self.target.refused.clear();
        self.stats.count_received(packet.len());
        if !self.target.inbound.replays {
            self.target.max_bytes = self.config.memory_limit_after(self.stats.bytes_received);
            self.target.tombstones.expire(self.target.now);
        }
        let outcome = check_format(packet, self.config.format)
            .and_then(|()| decode(&mut self.decoder, &mut self.target));
        match outcome.as_ref().map(|outcome| outcome.kind) {
            Ok(PacketKind::Stale) => self.stats.stale += 1,
            Ok(PacketKind::Duplicate) => self.stats.duplicate += 1,
            Ok(_) => {}
            Err(_) => self.stats.refused += 1,
        }
        outcome
    }

    /// The next packet to send back: an acknowledgement or a ping. Call it each tick until it gives none.
    pub fn poll_transmit(&mut self, now: Timestamp) -> Option<Bytes> {
        self.target.now = now.within_wire();
        if self.target.inbound.replays {
            return None;
        }
        let out = &mut self.control;
        out.clear();
        // JSON spends two characters on a byte of the bitmap, and some on the rest.
        let max_bitmap = Ack::MAX_BYTES.min((self.config.mtu - 160) / 2);
        if let Some(reset) = self.target.inbound.take_reset() {
            self.decoder.write_feedback(&reset, out);
        } else if let Some(ack) = self.target.inbound.take_ack(max_bitmap) {
            self.decoder.write_feedback(ack, out);
        } else if self.decoder.owes_refusal() {
            self.decoder.write_refusal(out);
        } else {
            let id = self.target.inbound.take_ping(self.target.now)?;
            self.decoder.write_ping(id, self.target.now, out);
        }
        self.stats.count_sent(out.len());
        // Packets are cut from a larger block, which is used again if they are all dropped by its end.
        if self.out.capacity() < out.len() {
            self.out.reserve(2048);
        }
        self.out.extend_from_slice(out);
        Some(self.out.split().freeze())
    }

    /// When to call [`poll_transmit`](Self::poll_transmit) next, for a loop that sleeps between events. If
    /// something is already due, this is the last time that you passed in. It is `None` until a packet has arrived.
    pub fn poll_timeout(&self) -> Option<Timestamp> {
        let Target { now, inbound, .. } = &self.target;
        let due = self.decoder.owes_refusal().then_some(*now).or(inbound.next_due(*now));
        due.filter(|_| !inbound.replays).map(|due| due.max(*now))
    }

    /// Changes the largest packet to send back, from 400 to 65,535 bytes.
    pub fn set_mtu(&mut self, mtu: usize) -> Result<(), SettingError> {
        check_mtu(mtu).map(|()| self.config.mtu = mtu)
    }

    /// Every entity, with the context that its corrector needs for a tick of length `dt`. A context's `snap` is set
    /// only once for each spawn or teleport, when the iterator reaches that entity.
    pub fn tick(
        &mut self,
        now: Timestamp,
        dt: Duration,
    ) -> impl Iterator<Item = (Entity<'_>, NetworkApplyContext)> {
        let moment = self.begin_tick(now, dt);
        let Self { target, cadence, .. } = self;
        target.replicas.slots.iter_mut().flatten().map(move |replica| moment.visit(replica, cadence))
    }

    /// Like [`tick`](Self::tick), but lists only the entities that need correcting, so sleeping bodies cost nothing.
    ///
    /// An entity is listed while it moves or has an input, and for two seconds of ticks after it was last updated
    /// or [woken](Self::wake).
    pub fn tick_active(
        &mut self,
        now: Timestamp,
        dt: Duration,
    ) -> impl Iterator<Item = (Entity<'_>, NetworkApplyContext)> {
        let moment = self.begin_tick(now, dt);
        let Self { target, cadence, .. } = self;
        target.replicas.tick_active(dt).map(move |replica| moment.visit(replica, cadence))
    }

    /// Makes [`tick_active`](Self::tick_active) list an entity that is at rest on its owner. Call it while the
    /// local body is awake, as when something has pushed it. Returns false if the entity is gone.
    pub fn wake(&mut self, id: EntityId) -> bool {
        self.target.replicas.activate(id)
    }

    /// The entities that the next [`tick_active`](Self::tick_active) will list.
    pub(crate) fn active(&self) -> impl Iterator<Item = Entity<'_>> {
        self.target.replicas.active().map(|replica| self.view(replica))
    }

    pub(crate) fn is_active(&self, id: EntityId) -> bool {
        self.target.replicas.is_active(id)
    }

    fn begin_tick(&mut self, now: Timestamp, dt: Duration) -> Moment {
        self.target.now = now.within_wire();
        self.target.inbound.clock.slew(self.target.now);
        self.cadence.begin_tick(dt, self.config.send_rate, self.target.inbound.clock.round_trip.median);
        let Target { inbound, now, .. } = &self.target;
        let moment = Moment::new(inbound, *now, dt, self.config.tuning, self.cadence.current());
        self.playback = moment.playback;
        moment
    }

    #[inline]
    fn view<'a>(&self, replica: &'a Replica) -> Entity<'a> {
        Entity {
            replica,
            is_silent: is_silent(&self.target.inbound, self.target.now),
            playback: self.playback,
        }
    }

    /// The entity with this handle, unless it is gone.
    #[inline]
    pub fn entity(&self, id: EntityId) -> Option<Entity<'_>> {
        self.target.replicas.get(id).map(|replica| self.view(replica))
    }

    /// The entity with this name.
    pub fn find(&self, name: &str) -> Option<Entity<'_>> {
        self.target.replicas.find(name).map(|replica| self.view(replica))
    }

    /// Every entity.
    pub fn entities(&self) -> impl Iterator<Item = Entity<'_>> {
        self.target.replicas.slots.iter().flatten().map(|replica| self.view(replica))
    }

    /// Gives an entity its own tuning. Returns false if the entity is gone.
    pub fn set_tuning(&mut self, id: EntityId, tuning: CorrectionTuning) -> bool {
        self.target.replicas.get_mut(id).map(|replica| replica.details.tuning = Some(tuning)).is_some()
    }

    /// Removes an entity that a JSON peer such as gg-web-engine has despawned with its own message. This raises no
    /// event.
    ///
    /// Older states of the entity may still be in flight, so the receiver ignores those that were captured before
    /// the last time that you passed to it. Pass the despawn message to [`receive`](Self::receive) first, so that
    /// this time is current.
    ///
    /// Returns false, and does nothing, if the entity is already gone or its sender is snapwire.
    pub fn forget(&mut self, id: EntityId) -> bool {
        let Some(replica) = self.target.replicas.get(id).filter(|_| self.target.inbound.current.is_none())
        else {
            return false;
        };
        self.decoder.on_forgotten(&replica.details.name, &self.target);
        self.target.replicas.remove(id, RemovalReason::Despawned);
        true
    }

    /// Where the last tick drew, on our clock.
    pub(crate) fn local_playback(&self) -> Option<Playback> {
        self.playback.map(|playback| Playback { time: self.to_local(playback.time), ..playback })
    }

    /// How many entities have ever been removed.
    pub(crate) fn removals(&self) -> u64 {
        self.target.replicas.removals
    }

    /// Keeps each entity that is removed, although not by its name, until it is [released](Self::release).
    pub(crate) fn keep_removed(&mut self) {
        self.target.replicas.keeps_removed = true;
    }

    pub(crate) fn release(&mut self, id: EntityId) {
        self.target.replicas.release(id);
    }

    /// Adds an entity without a state that is removed already, and so leaves any other of its name alone.
    pub(crate) fn spawn_removed(&mut self, name: String) -> EntityId {
        self.target.replicas.insert(name, 0)
    }

    /// The ack that [`poll_transmit`](Self::poll_transmit) would give, for a layer that sends it in its own way.
    pub(crate) fn take_ack(&mut self, max_bitmap: usize) -> Option<Ack> {
        match self.target.inbound.take_ack(max_bitmap)? {
            Feedback::Ack(ack) => Some(ack.clone()),
            Feedback::Reset(_) => None,
        }
    }

    /// A time of ours, on the sender's clock.
    pub(crate) fn to_remote(&self, local: Timestamp) -> Timestamp {
        self.target.inbound.clock.to_remote(local)
    }

    /// How far behind the sender's clock interpolation draws with its default settings, as of the last tick.
    pub(crate) fn playback_delay(&self) -> Option<Duration> {
        self.cadence
            .current()
            .map(|cadence| Timestamp::ZERO.since(Playback::behind(Timestamp::ZERO, cadence).time))
    }

    /// Refuses any stream that opens under another name.
    pub(crate) fn expect_sender(&mut self, name: &str) {
        self.target.expected_sender = Some(name.to_owned());
    }

    /// Refuses any stream with fields that the settings do not declare, even if they declare none.
    pub(crate) fn expect_declared_fields(&mut self) {
        self.target.adopts_schema = false;
    }

    /// The schema from the [`Config`]. If that has none, this is the sender's once a version 2 stream has opened.
    pub fn schema(&self) -> Option<&Schema> {
        self.target.replicas.schema()
    }

    /// The sender's name, once its stream has opened.
    pub fn sender_name(&self) -> Option<&str> {
        self.target.inbound.sender_name()
    }

    /// Converts a time from the sender's clock to ours. Until a ping is answered, this ignores the link's delay.
    pub fn to_local(&self, remote: Timestamp) -> Timestamp {
        self.target.inbound.clock.to_local(remote)
    }

    /// When the newest state packet or keep-alive arrived.
    pub fn last_heard(&self) -> Option<Timestamp> {
        self.target.inbound.heard_at
    }

    /// How the stream is doing.
    pub fn stats(&self) -> Stats {
        let trip = &self.target.inbound.clock.round_trip;
        Stats {
            round_trip: trip.median,
            jitter: trip.jitter,
            loss: self.target.inbound.window.loss(),
            ..self.stats
        }
    }
}
