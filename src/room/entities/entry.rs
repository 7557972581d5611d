//! All that this peer knows of one entity.

use std::mem::discriminant;
use std::time::Duration;

use super::body_kind::{KindWatch, set_kinematic};
use super::fields::EntryFields;
use crate::room::claim;
use crate::room::config::Following;
use crate::room::wire::{self, Identity, Record};
use crate::state::{
    Attributes, CorrectionTuning, EntityId, NetState, NetworkApplyContext, PeerId, Timestamp,
};

/// Who simulates an entity. Times are the room's uptime.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// No claim has been heard. While this peer is `restoring` it, the others hold their timers back.
    Unclaimed { due: Duration, restoring: bool },
    /// This peer has the winning claim.
    Owned,
    /// The winning claim is entity `offer` in the stream from `peer`.
    Followed { peer: PeerId, offer: EntityId },
    /// That stream dropped it, most likely for a better claim that is on its way here.
    Withdrawn { peer: PeerId, since: Duration },
    /// Its owner has gone, though a `silent` one may yet return.
    Abandoned { silent: Option<PeerId>, since: Duration },
    /// This peer simulates it without a claim, because the `silent` owner is probably still in the room.
    Provisional { silent: PeerId },
}

impl Status {
    pub fn is_local(self) -> bool {
        matches!(self, Self::Owned | Self::Provisional { .. })
    }
}

/// What the application was told of an entity.
#[derive(Debug, Default)]
pub struct Announced {
    pub exists: bool,
    pub shown: bool,
    pub kinematic: Option<bool>,
    pub owner_is_outdated: bool,
}

/// An entity's place in the outgoing streams.
#[derive(Clone, Copy, Debug)]
pub struct Published {
    pub id: EntityId,
    pub checksum: u32,
    pub priority: f32,
    /// The peer that a relay has it from, and does not send it back to.
    pub hidden_from: Option<PeerId>,
}

#[derive(Debug)]
pub struct Entry {
    pub name: String,
    /// Relative to the parent, if there is one.
    pub state: NetState,
    /// On this peer's clock.
    pub captured_at: Timestamp,
    /// The same on the clock of the stream that it came in, if it came from the present owner.
    pub offered_at: Option<Timestamp>,
    /// When the latest state came from another peer, and when that one captured it.
    pub heard_at: Timestamp,
    pub heard_captured_at: Timestamp,
    /// They hold the best claim known, even after its claimant has gone.
    pub attributes: Attributes,
    pub fields: EntryFields,
    pub record: Record,
    /// Change it through [`Table::set_status`](super::Table::set_status).
    pub status: Status,
    /// The claim in `attributes` no longer counts, so any other wins.
    pub lapsed: bool,
    /// This peer spawned it, and no other has owned it.
    pub only_owned_here: bool,
    pub was_restored: bool,
    /// The state when this peer began to simulate it.
    pub start: NetState,
    /// Where a child last was in the world, for when its parent is lost.
    pub last_in_world: Option<NetState>,
    pub published: Option<Published>,
    pub announced: Announced,
    pub kind_watch: KindWatch,
    pub following: Following,
    pub tuning: Option<CorrectionTuning>,
    pub priority: Option<f32>,
    /// Its next context has to snap.
    pub snap: bool,
    pub context: Option<NetworkApplyContext>,
    /// A child's `context` before it was dated by its ancestors' snapshots.
    pub relative_context: Option<NetworkApplyContext>,
}

impl Entry {
    pub fn new(name: &str, now: Timestamp, state: NetState, record: Record, following: Following) -> Self {
        Self {
            name: name.to_owned(),
            state,
            captured_at: now,
            offered_at: None,
            heard_at: now,
            heard_captured_at: now,
            attributes: Attributes { epoch: -1, room: wire::write(&record), ..Attributes::default() },
            fields: EntryFields::default(),
            record,
            status: Status::Unclaimed { due: Duration::MAX, restoring: false },
            lapsed: true,
            only_owned_here: false,
            was_restored: false,
            start: state,
            last_in_world: None,
            published: None,
            announced: Announced::default(),
            kind_watch: KindWatch::default(),
            following,
            tuning: None,
            priority: None,
            snap: true,
            context: None,
            relative_context: None,
        }
    }

    pub fn identity(&self) -> Identity {
        Identity { name: self.name.clone(), birth: self.record.birth }
    }

    /// The lowest epoch that beats the best claim known.
    pub fn next_epoch(&self) -> i64 {
        (self.attributes.epoch + 1).max(claim::SETTLED)
    }

    pub fn has_had_owner(&self) -> bool {
        !matches!(self.status, Status::Unclaimed { .. })
    }

    pub fn owner<'a>(&'a self, local_peer: &'a str) -> Option<&'a str> {
        match self.status {
            Status::Owned | Status::Provisional { .. } => Some(local_peer),
            Status::Followed { .. } | Status::Withdrawn { .. } => Some(&self.attributes.owner),
            Status::Unclaimed { .. } | Status::Abandoned { .. } => None,
        }
    }

    pub fn is_held(&self) -> bool {
        self.attributes.holder.is_some()
    }

    pub fn is_body(&self) -> bool {
        matches!(self.state, NetState::Body2(_) | NetState::Body3(_))
    }

    /// Whether `state` is of another kind than the present one, as when an empty entity gains a body.
    pub fn changes_kind(&self, state: &NetState) -> bool {
        discriminant(&self.state) != discriminant(state)
    }

    /// Whether its body should be kinematic on this peer.
    pub fn is_kinematic(&self) -> bool {
        let driven = self.following == Following::Kinematic || self.attributes.parent.is_some();
        self.record.kinematic || self.is_held() || (driven && !self.status.is_local())
    }

    /// The state as it is sent: flagged as kinematic if its owner moves it by hand.
    pub fn mark_kinematic(&self, mut state: NetState) -> NetState {
        set_kinematic(&mut state, self.record.kinematic || self.is_held());
        state
    }

    /// Whether a state with this flag shows that the owner has switched the body itself.
    pub fn is_switched_to(&self, kinematic: bool) -> bool {
        self.kind_watch.agrees
            && kinematic != self.record.kinematic
            && self.announced.kinematic != Some(kinematic)
    }

    /// Records the owner's own switch, of which it needs no event.
    pub fn switch_kind(&mut self, kinematic: bool, now: Timestamp) {
        self.set_record(Record { kinematic, ..self.record });
        self.announced.kinematic = self.announced.kinematic.map(|_| kinematic);
        self.kind_watch.made_kinematic_at = kinematic.then_some(now);
    }

    pub fn set_record(&mut self, record: Record) {
        self.record = record;
        self.attributes.room = wire::write(&record);
    }

    /// Clears the holder, the input and the lock, which do not pass to the next owner.
    pub fn clear_control(&mut self) {
        self.attributes.holder = None;
        self.attributes.input = None;
        self.set_record(Record { locked: false, ..self.record });
    }
}
