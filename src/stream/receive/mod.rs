//! The replica's end of a stream.

mod binary;
mod clock;
mod json;
mod replicas;
mod session;
mod tracks;
mod window;

use std::time::Duration;

use bytes::{Bytes, BytesMut};

use self::binary::BinaryStream;
use self::clock::Clock;
use self::json::Tombstones;
pub use self::replicas::{Entity, Event};
use self::replicas::{INPUT_TIMEOUT, Replica, Replicas};
use self::session::{Session, Stream};
use self::window::Arrival;
use super::recipient::admit;
use super::{Config, Format, ReceiveError, Stats};
use crate::format::v1::{Inspection, Meter, Model};
use crate::json::{ItemError, Reader};
use crate::state::{Ack, CorrectionTuning, EntityId, Feedback, NetworkApplyContext, SettingError, Timestamp};

/// Follows one sender's entities.
///
/// Each tick, [`receive`](Self::receive) what has arrived, send back what
/// [`poll_transmit`](Self::poll_transmit) gives, and correct the replicas that [`tick`](Self::tick) lists.
///
/// ```
/// # use std::time::Duration;
/// use snapwire::{Config, D3, Event, Receiver, Timestamp};
/// # let mut sender = snapwire::Sender::new("host", &Config::default())?;
/// # sender.add_peer()?;
/// # let ball = sender.spawn("ball")?;
/// # sender.set_state(ball, Timestamp::ZERO, snapwire::RigidBodyNetState::<D3>::default())?;
/// # let (_, packet) = sender.poll_transmit(Timestamp::ZERO).unwrap();
///
/// let mut receiver = Receiver::new(&Config::default())?;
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
    session: Session,
    replicas: Replicas,
    clock: Clock,
    binary: BinaryStream,
    /// Taken out while its message is applied.
    reader: Option<Reader>,
    tombstones: Tombstones,
    forgotten: json::Forgotten,
    refused: Vec<ItemError>,
    /// When the newest state packet arrived, and the last time that the caller gave.
    heard_at: Option<Timestamp>,
    now: Timestamp,
    control: Vec<u8>,
    out: BytesMut,
    stats: Stats,
}

/// What a packet turned out to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PacketKind {
    /// States, removals or a keep-alive.
    State,
    /// An answer to a ping.
    Pong,
    /// A packet that had arrived before.
    Duplicate,
    /// A packet that was overtaken by newer ones, or belongs to a stream that is not being followed.
    Stale,
    /// A JSON message of another kind, which is the application's to read.
    Application,
}

/// A packet's kind and sequence number.
type Outcome = (PacketKind, Option<u64>);

/// What one packet did to a [`Receiver`].
#[derive(Clone, Copy, Debug)]
pub struct Received<'a> {
    receiver: &'a Receiver,
    outcome: Outcome,
}

impl<'a> Received<'a> {
    /// What the packet was.
    pub fn kind(self) -> PacketKind {
        self.outcome.0
    }

    /// Its sequence number, if it has one that could be read.
    pub fn sequence(self) -> Option<u64> {
        self.outcome.1
    }

    /// The entities that came and went, and new inputs, in order.
    pub fn events(self) -> &'a [Event] {
        &self.receiver.replicas.events
    }

    /// The entities that it brought a newer state or newer attributes of.
    pub fn updated(self) -> impl Iterator<Item = Entity<'a>> {
        self.receiver.replicas.updated.iter().filter_map(move |&id| self.receiver.entity(id))
    }

    /// The items of a JSON message that were refused while the others applied.
    pub fn refused(self) -> &'a [ItemError] {
        &self.receiver.refused
    }
}

impl Receiver {
    /// A receiver that follows whichever sender it hears from.
    pub fn new(config: &Config) -> Result<Self, SettingError> {
        config.check()?;
        Ok(Self {
            config: config.clone(),
            session: Session::new(config.pick_nonce()),
            replicas: Replicas::default(),
            clock: Clock::default(),
            binary: BinaryStream::new(Model::new(config.profile.unwrap_or_default())),
            reader: None,
            tombstones: Tombstones::default(),
            forgotten: Default::default(),
            refused: Vec::new(),
            heard_at: None,
            now: Timestamp::ZERO,
            control: Vec::new(),
            out: BytesMut::new(),
            stats: Stats::default(),
        })
    }

    /// A receiver for packets that were recorded on their way to another one. It sends nothing, and follows
    /// what that receiver agreed with the sender.
    pub fn replaying(config: &Config) -> Result<Self, SettingError> {
        let mut receiver = Self::new(config)?;
        receiver.session.replays = true;
        Ok(receiver)
    }

    /// Takes a packet that arrived at `now`. Packets may come in any order, twice or not at all.
    pub fn receive(&mut self, now: Timestamp, packet: &[u8]) -> Result<Received<'_>, ReceiveError> {
        let outcome = self.read(now, packet, &mut ())?;
        Ok(Received { receiver: self, outcome })
    }

    /// Like [`receive`](Self::receive), and also tells where a binary packet's bits went.
    pub fn inspect(
        &mut self,
        now: Timestamp,
        packet: &[u8],
    ) -> Result<(Received<'_>, Inspection), ReceiveError> {
        let mut inspection = Inspection::default();
        let outcome = self.read(now, packet, &mut inspection)?;
        inspection.spent("unread", packet.len() * 8);
        inspection.bits.retain(|&(_, bits)| bits > 0);
        for update in &mut inspection.updates {
            let id = self.binary.tracks.entity(update.index);
            update.name = id.and_then(|id| self.entity(id)).map(|entity| entity.name().to_owned());
        }
        Ok((Received { receiver: self, outcome }, inspection))
    }

    fn read(
        &mut self,
        now: Timestamp,
        packet: &[u8],
        meter: &mut impl Meter,
    ) -> Result<Outcome, ReceiveError> {
        self.now = now.within_wire();
        self.replicas.events.clear();
        self.replicas.updated.clear();
        self.refused.clear();
        self.stats.count_received(packet.len());
        let outcome = admit(packet, self.config.format).and_then(|lead| match lead {
            Some(lead) => self.receive_binary(self.now, (packet, lead), meter),
            None => self.receive_json(self.now, packet),
        });
        match outcome {
            Ok((PacketKind::Stale, _)) => self.stats.stale += 1,
            Ok((PacketKind::Duplicate, _)) => self.stats.duplicate += 1,
            Ok(_) => {}
            Err(_) => self.stats.refused += 1,
        }
        outcome
    }

    fn open(&mut self, stream: Stream) {
        if self.session.open(stream) || self.replicas.len() > 0 {
            self.replicas.restart();
            self.clock.restart();
        }
    }

    fn accept(&mut self, now: Timestamp, arrival: Arrival, sequence: u64, sent: Timestamp) {
        self.session.window.insert(sequence);
        if arrival == Arrival::Newest {
            self.heard_at = Some(now);
            self.clock.hear_state(now, sent);
        }
    }

    /// The next packet to send back: an acknowledgement or a ping. Call it each tick until it gives none.
    pub fn poll_transmit(&mut self, now: Timestamp) -> Option<Bytes> {
        self.now = now.within_wire();
        if self.session.replays {
            return None;
        }
        let (format, out) = (self.config.format, &mut self.control);
        let write = |out: &mut Vec<u8>, feedback: &Feedback| match format {
            Format::Binary => crate::format::v1::write_feedback(out, feedback),
            Format::Json => crate::json::write_feedback(out, feedback),
        };
        out.clear();
        // JSON spends two characters on a byte of the bitmap, and some on the rest.
        let max_bitmap = Ack::MAX_BYTES.min((self.config.mtu - 160) / 2);
        if let Some(reset) = self.session.take_reset() {
            write(out, &reset);
        } else if let Some(ack) = self.session.take_ack(max_bitmap) {
            write(out, ack);
        } else {
            let id = self.heard_at.and_then(|_| self.clock.ping(self.now))?;
            match format {
                Format::Binary => crate::format::v1::write_ping(out, id),
                Format::Json => crate::json::write_ping(out, self.now.as_millis_f64()),
            }
        }
        self.stats.count_sent(out.len());
        // Packets are cut from a larger block, which is used again if they are all dropped by its end.
        if self.out.capacity() < out.len() {
            self.out.reserve(2048);
        }
        self.out.extend_from_slice(out);
        Some(self.out.split().freeze())
    }

    /// Every entity, with the context to correct it by in a tick of length `dt`. Each snap is handed out
    /// once, when the iterator reaches its entity.
    pub fn tick(
        &mut self,
        now: Timestamp,
        dt: Duration,
    ) -> impl Iterator<Item = (Entity<'_>, NetworkApplyContext)> {
        self.now = now.within_wire();
        self.clock.slew(self.now);
        let (now, clock, default_tuning, silence) =
            (self.now, &self.clock, self.config.tuning, self.silence());
        self.replicas.slots.iter_mut().flatten().map(move |replica| {
            let tuning = replica.details.tuning.unwrap_or(default_tuning);
            let context = NetworkApplyContext {
                age: now.since(clock.to_local(replica.captured_at)),
                since_received: Some(since_current(replica, now, silence, &tuning)),
                dt,
                snap: std::mem::take(&mut replica.snap),
                tuning,
                captured_at: Some(replica.captured_at),
            };
            (Entity { replica, silent: silence > INPUT_TIMEOUT }, context)
        })
    }

    fn silence(&self) -> Duration {
        self.heard_at.map_or(Duration::ZERO, |heard_at| self.now.since(heard_at))
    }

    #[inline]
    fn view<'a>(&self, replica: &'a Replica) -> Entity<'a> {
        Entity { replica, silent: self.heard_at.is_some_and(|heard_at| self.now > heard_at + INPUT_TIMEOUT) }
    }

    /// The entity with this handle, unless it is gone.
    #[inline]
    pub fn entity(&self, id: EntityId) -> Option<Entity<'_>> {
        self.replicas.get(id).map(|replica| self.view(replica))
    }

    /// The entity with this name.
    pub fn find(&self, name: &str) -> Option<Entity<'_>> {
        self.replicas.find(name).map(|replica| self.view(replica))
    }

    /// Every entity.
    pub fn entities(&self) -> impl Iterator<Item = Entity<'_>> {
        self.replicas.slots.iter().flatten().map(|replica| self.view(replica))
    }

    /// Gives an entity its own tuning. Returns false if the entity is gone.
    pub fn set_tuning(&mut self, id: EntityId, tuning: CorrectionTuning) -> bool {
        self.replicas.get_mut(id).map(|replica| replica.details.tuning = Some(tuning)).is_some()
    }

    /// Forgets an entity that a JSON peer other than snapwire has despawned by a message of its own. No
    /// event follows, and states of that name are ignored for 2 s, since they may still be on their way.
    ///
    /// Returns false, and does nothing, if the entity is gone already or is a snapwire sender's.
    pub fn forget(&mut self, id: EntityId) -> bool {
        let Some(replica) = self.replicas.get(id).filter(|_| self.session.current.is_none()) else {
            return false;
        };
        self.forgotten.add(&replica.details.name, self.now);
        self.replicas.remove(id);
        true
    }

    /// The sender's name, once its stream has opened.
    pub fn sender_name(&self) -> Option<&str> {
        self.session.current.as_ref().map(|stream| &*stream.sender)
    }

    /// A time on the sender's clock, on ours. Until a ping is answered this leaves out the link's delay.
    pub fn to_local(&self, remote: Timestamp) -> Timestamp {
        self.clock.to_local(remote)
    }

    /// When the newest state packet or keep-alive arrived.
    pub fn last_heard(&self) -> Option<Timestamp> {
        self.heard_at
    }

    /// How the stream is doing.
    pub fn stats(&self) -> Stats {
        let trip = &self.clock.round_trip;
        Stats { round_trip: trip.median, jitter: trip.jitter, loss: self.session.window.loss(), ..self.stats }
    }
}

/// The time since a replica's state was known to be current, which tells three silences apart.
fn since_current(
    replica: &Replica,
    now: Timestamp,
    silence: Duration,
    tuning: &CorrectionTuning,
) -> Duration {
    let own = now.since(replica.received_at);
    if replica.state.is_at_rest() {
        // Unchanged: each packet that leaves it out confirms it.
        return silence.min(own);
    }
    // A moving entity is resent before extrapolation runs out, unless it is starved. Then it coasts for as
    // long as the stream lives, rather than be pulled back to where extrapolation stopped.
    if silence <= tuning.coast_max() { own.min(tuning.coast_max()) } else { own }
}
