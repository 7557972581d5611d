use crate::state::fields::{Fields, Playback};
use crate::state::{
    Attributes, Dim, EntityId, MoverNetState, NetState, Payload, RigidBodyNetState, Timestamp,
};
use crate::world::Replica;

/// An entity as a [`Receiver`](crate::Receiver) knows it.
#[derive(Clone, Copy, Debug)]
pub struct Entity<'a> {
    pub(super) replica: &'a Replica,
    pub(super) is_silent: bool,
    pub(super) playback: Option<Playback>,
}

impl<'a> Entity<'a> {
    /// Its handle.
    pub fn id(self) -> EntityId {
        self.replica.id
    }

    /// The name that its owner gave it.
    pub fn name(self) -> &'a str {
        &self.replica.details.name
    }

    /// Its latest state.
    pub fn state(self) -> &'a NetState {
        &self.replica.state
    }

    /// Its latest state, if it is a rigid body of dimension `D`.
    pub fn body<D: Dim>(self) -> Option<RigidBodyNetState<D>> {
        self.replica.state.body()
    }

    /// Its latest state, if it is a mover of dimension `D`.
    pub fn mover<D: Dim>(self) -> Option<MoverNetState<D>> {
        self.replica.state.mover()
    }

    /// Its latest attributes.
    pub fn attributes(self) -> &'a Attributes {
        &self.replica.details.attributes
    }

    /// Its [fields](crate::fields).
    #[inline]
    pub fn fields(self) -> Fields<'a> {
        let fields = self.replica.details.fields.as_ref();
        fields.map_or(Fields::default(), |fields| Fields::replicated(&fields.timeline, self.playback))
    }

    /// The latest input. This is `None` once the stream has been silent for 600 ms, or for 1.2 s if the sender is
    /// not snapwire.
    pub fn input(self) -> Option<&'a Payload> {
        self.attributes().input.as_ref().filter(|_| !self.is_silent)
    }

    /// When its state was captured, on the sender's clock.
    pub fn captured_at(self) -> Timestamp {
        self.replica.captured_at
    }

    /// When its state arrived.
    pub fn received_at(self) -> Timestamp {
        self.replica.received_at
    }

    /// The sequence number that its state came with.
    pub fn sequence(self) -> u64 {
        self.replica.sequence
    }
}
