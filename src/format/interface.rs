//! What a stream needs of a format.
//!
//! A sender has one [`Store`] of states, and an [`Encoder`] for each peer. A receiver has a [`Decoder`].
//! They are called once for each packet, so the loops over entities are the format's own.

use std::fmt::Debug;
use std::time::Duration;

use bytes::BytesMut;

use super::receive_error::ReceiveError;
use super::target::{Outcome, Target};
use crate::delivery::{Feedback, Outbound, Parcel, Pong};
use crate::state::{D3, Field, NetState, Problem, RigidBodyNetState, Timestamp};
use crate::world::{Description, RemovalReason, Views, World};

/// The sender's latest states, in the format's precision, and the earlier ones that it codes against.
pub(crate) trait Store: Debug {
    /// Gives an entity that has just been spawned the empty state.
    fn spawn(&mut self, index: u32, round: u64);

    /// Keeps a state, and returns whether it has to be sent.
    fn set(&mut self, capture: Capture, state: &NetState) -> Result<bool, (Field, Problem)>;

    /// Does what [`Self::set`] does in few enough instructions to inline, or else nothing.
    #[inline(always)]
    fn set_quickly(&mut self, _capture: Capture, _body: &RigidBodyNetState<D3>) -> Option<bool> {
        None
    }

    /// Refuses what [`Self::set`] would.
    fn check(&self, state: &NetState) -> Result<(), (Field, Problem)>;

    /// The latest state as replicas will get it.
    fn state(&self, index: u32) -> NetState;

    fn captured_at(&self, index: u32) -> Timestamp;

    /// The state and capture time from before this round, if the round has replaced them and they are kept.
    fn state_before(&self, index: u32, round: u64) -> Option<(NetState, Timestamp)>;

    /// An upper bound on a packet that holds only this entity, whatever its state.
    fn size_bound(&self, entity: Description) -> usize;

    /// Is called before the world's round closes.
    fn end_round(&mut self, _world: &World, _end: RoundEnd) {}
}

/// Writes one peer's packets, and remembers of each what later ones may build on.
pub(crate) trait Encoder: Debug {
    /// The store of the same format.
    type Store
    where
        Self: Sized;

    /// Appends a packet with as many of these entities as fit, and returns how many that is. The entities
    /// are in order. A packet with nothing in it is written only if it is a keep-alive.
    fn write(
        &mut self,
        store: &Self::Store,
        plan: &PacketPlan,
        views: &mut Views,
        entities: &[u32],
        out: &mut BytesMut,
    ) -> Option<usize>
    where
        Self: Sized;

    /// Finds what an entity adds to a packet, without sending it. `beside` is another that will go with it.
    fn measure(
        &mut self,
        store: &Self::Store,
        plan: &PacketPlan,
        views: &Views,
        index: u32,
        beside: Option<u32>,
    ) -> PacketSize
    where
        Self: Sized;

    /// How many bytes of a parcel's fragment a packet without entities has space for, if any.
    fn fragment_space(
        &mut self,
        _store: &Self::Store,
        _plan: &PacketPlan,
        _views: &Views,
        _parcel: &Parcel,
    ) -> Option<usize>
    where
        Self: Sized,
    {
        None
    }

    /// Frees the memory that it is not using.
    fn shrink_to_fit(&mut self) {}

    /// A packet from this round has arrived. The packets of one ack come in order.
    fn on_acked(&mut self, sequence: u64, round: u64, views: &mut Views);

    /// A packet seems lost. Its ack may still come.
    fn on_lost(&mut self, sequence: u64, views: &mut Views);

    /// Nothing more will be said of this packet, which is the oldest.
    fn on_forgotten(&mut self, sequence: u64, views: &mut Views);

    /// An entity's removal is now pending. An encoder that sends removals by itself takes it over.
    fn on_withdrawn(&mut self, _entity: Withdrawn, _views: &mut Views) {}

    /// Whether an entity of this name has to wait until one of those removals is acknowledged.
    fn holds_back(&self, _name: &str) -> bool {
        false
    }

    /// The removals that the encoder sends by itself, rather than as entities.
    fn own_removals(&self) -> OwnRemovals {
        OwnRemovals::default()
    }

    /// The memory of the packets that are not yet forgotten.
    fn bytes_held(&self) -> usize;

    /// Forgets all that was sent.
    fn restart(&mut self);

    /// About the size of a packet with one update.
    fn small_packet_bytes(&self) -> usize;

    /// Whether the peer may be another program, which reads packets and never acknowledges one.
    fn acks_are_optional(&self) -> bool {
        false
    }

    /// Reads a packet from the peer's receiver. An ack takes over `bitmap`.
    fn read_request(&mut self, packet: &[u8], bitmap: &mut Vec<u8>) -> Result<Request, ReceiveError>;

    /// Replaces `out` with the answer to a ping.
    fn write_pong(&self, ping: Ping, pong: Pong, out: &mut Vec<u8>);
}

/// Reads one sender's packets, and writes the answers.
pub(crate) trait Decoder: Debug {
    /// Applies a packet whole, or not at all.
    fn read(&mut self, packet: &[u8], target: &mut Target) -> Result<Outcome, ReceiveError>;

    /// Appends an ack or a reset to an empty `out`.
    fn write_feedback(&self, feedback: &Feedback, out: &mut Vec<u8>);

    /// Appends a ping to an empty `out`.
    fn write_ping(&self, id: u8, now: Timestamp, out: &mut Vec<u8>);

    /// Whether a sender is still to be told that its version cannot be read.
    fn owes_refusal(&self) -> bool {
        false
    }

    /// Appends that to an empty `out`.
    fn write_refusal(&mut self, _out: &mut Vec<u8>) {}

    /// The application has removed an entity of a peer that knows nothing of streams.
    fn on_forgotten(&mut self, _name: &str, _target: &Target) {}
}

/// Which entity a state is of, and when it was taken.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Capture {
    pub index: u32,
    pub at: Timestamp,
    pub round: u64,
    /// The entity goes out in this round anyway, so even an unchanged state takes the new time.
    pub is_sent_anyway: bool,
    /// Whether any peer has the entity, and so may build on its earlier states.
    pub is_watched: bool,
}

impl Capture {
    /// Whether a state that is the same as one captured at `before` has to be sent again. One that has a
    /// velocity does every so often, or replicas would extrapolate it away.
    pub fn renews(&self, before: Timestamp, is_at_rest: bool) -> bool {
        const RECAPTURE: Duration = Duration::from_millis(100);
        self.is_sent_anyway || !is_at_rest && !(before..before + RECAPTURE).contains(&self.at)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct RoundEnd {
    /// The time that the round's packets carry.
    pub time: Timestamp,
    /// How many rounds back the peers' acknowledged states may lie.
    pub reach: u64,
}

/// All that is settled about a packet before its entities are.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PacketPlan<'a> {
    pub world: &'a World,
    pub stream: &'a Outbound,
    pub sequence: u64,
    /// The time that it carries.
    pub time: Timestamp,
    /// The most bytes that it may take.
    pub limit: usize,
    /// The most that any packet to this peer may take, and that every entity is known to fit.
    pub mtu: usize,
    /// Whether the peer has acknowledged anything lately.
    pub is_answered: bool,
    pub is_keep_alive: bool,
    /// The entities are all removals of ones that have left the peer's range. No other packet has such.
    pub is_out_of_range: bool,
    /// What a keep-alive carries. Its fragment is within [`Encoder::fragment_space`].
    pub parcel: Option<&'a Parcel>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct PacketSize {
    /// The bytes of an empty packet.
    pub header: usize,
    /// About how many more the entity takes; never fewer if it is alone.
    pub update: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Withdrawn<'a> {
    pub index: u32,
    pub name: &'a str,
    pub incarnation: u8,
    pub reason: RemovalReason,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct OwnRemovals {
    pub unacknowledged: usize,
    /// Whether any is waiting to be sent.
    pub are_waiting: bool,
}

/// What a receiver can send to a sender.
#[derive(Debug)]
pub(crate) enum Request {
    Feedback(Feedback),
    Ping(Ping),
    /// It is about a stream of another version.
    Stale,
}

/// What a pong has to echo. Only the format knows what the bits mean.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ping(pub u64);
