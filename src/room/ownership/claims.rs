//! The best claim to each entity, and how this peer makes its own.

use std::collections::BTreeSet;

use crate::room::claim::{self, Claim, VetoRule};
use crate::room::entities::{Entry, KindWatch, Status, Table};
use crate::room::error::RoomError;
use crate::room::session::Session;
use crate::room::wire::{Name, Record};
use crate::state::{EntityId, Timestamp};

#[derive(Debug, Default)]
pub struct Ownership {
    pub table: Table,
    pub veto: VetoRule,
    /// This peer's entities whose teleport counters the sender may raise.
    pub(super) teleporting: BTreeSet<EntityId>,
    /// This peer claimed at epoch 0 before every peer had said what it owns, and some peer still has not.
    is_tentative: bool,
}

impl Ownership {
    pub(super) fn entry(&self, id: EntityId) -> Result<&Entry, RoomError> {
        self.table.get(id).ok_or(RoomError::UnknownEntity)
    }

    /// The entry of an entity that this peer may change.
    pub(super) fn own_entry(&self, session: &Session, id: EntityId) -> Result<&Entry, RoomError> {
        let entry = self.entry(id)?;
        if !entry.status.is_local() {
            return Err(RoomError::NotOwner(entry.name.clone()));
        }
        session.check_entitled().map(|()| entry)
    }

    pub(super) fn check_unlocked(&self, id: EntityId) -> Result<(), RoomError> {
        let entry = self.entry(id)?;
        if entry.record.locked && !entry.status.is_local() {
            return Err(RoomError::Locked(entry.name.clone()));
        }
        Ok(())
    }

    pub(super) fn check_space(&self, session: &Session, for_entities: usize) -> Result<(), RoomError> {
        let limit = session.config.max_entities;
        if self.table.len() + for_entities > limit { Err(RoomError::TooManyEntities(limit)) } else { Ok(()) }
    }

    /// Makes this peer the owner, with a claim that beats the best one known.
    pub(super) fn outbid(
        &mut self,
        session: &mut Session,
        id: EntityId,
        held: bool,
    ) -> Result<(), RoomError> {
        self.claim(session, id, self.table[id].next_epoch(), held)
    }

    pub(super) fn claim(
        &mut self,
        session: &mut Session,
        id: EntityId,
        mut epoch: i64,
        held: bool,
    ) -> Result<(), RoomError> {
        session.check_entitled()?;
        let entry = &self.table[id];
        let entity = entry.name.as_str();
        let claimant = session.name();
        if self.veto.refuses(&Claim { entity, claimant, owner: entry.owner(claimant), held }) {
            return Err(RoomError::Vetoed(entry.name.clone()));
        }
        if entry.status != Status::Owned {
            session.publisher.check_sendable(entity, entry.state, &entry.attributes, entry.fields.row())?;
        }
        let Record { birth, mut lap, .. } = entry.record;
        if epoch > claim::LAST {
            session.remember(Name::Void { birth, lap, entity })?;
            epoch = claim::SETTLED;
        }
        while session.removals.contains(Name::Void { birth, lap, entity }) {
            lap = lap.wrapping_add(1);
        }
        self.begin_simulating(id, Status::Owned, session.clock.now());
        let entry = &mut self.table[id];
        session.name().clone_into(&mut entry.attributes.owner);
        entry.attributes.epoch = epoch;
        entry.attributes.holder = held.then(|| session.name().to_owned());
        entry.lapsed = false;
        entry.kind_watch.agrees &= !held;
        entry.set_record(Record { lap, ..entry.record });
        entry.state = entry.mark_kinematic(entry.state);
        Ok(session.publisher.publish(entry, None)?)
    }

    pub(super) fn begin_simulating(&mut self, id: EntityId, status: Status, now: Timestamp) {
        debug_assert!(status.is_local());
        let entry = &mut self.table[id];
        if !entry.status.is_local() {
            // A dynamic replica already moves as it should. A kinematic one has no velocities of its own.
            entry.snap |= entry.announced.kinematic != Some(false);
            entry.announced.owner_is_outdated = true;
            let was_dynamic = !entry.record.kinematic && entry.announced.kinematic != Some(true);
            entry.kind_watch = KindWatch { agrees: was_dynamic, made_kinematic_at: None };
            entry.start = entry.state;
            entry.captured_at = now;
            entry.fields.set_playback(None);
            entry.clear_control();
        }
        self.table.set_status(id, status);
    }

    /// Claims an entity whose ownership timer has run out.
    pub(super) fn claim_by_timer(&mut self, session: &mut Session, id: EntityId) -> Result<(), RoomError> {
        self.is_tentative |= !session.membership.is_fully_synced();
        let epoch = match self.table[id].was_restored {
            false => claim::UNTOUCHED,
            true if self.is_tentative => claim::TENTATIVE,
            true => claim::SETTLED,
        };
        self.claim(session, id, epoch, false)
    }

    /// Claims an entity whose owner has gone.
    pub(super) fn take_over(&mut self, session: &mut Session, id: EntityId) -> Result<(), RoomError> {
        if self.table[id].attributes.epoch != claim::UNTOUCHED {
            return self.outbid(session, id, false);
        }
        // A higher epoch would let the starting pose beat the state of an owner that is only out of reach.
        self.is_tentative |= !session.membership.is_fully_synced();
        self.claim(session, id, claim::UNTOUCHED, false)
    }

    /// Raises the claim to an entity that has changed, so that a later joiner's claim by timer loses to it.
    pub(super) fn confirm(&mut self, session: &mut Session, id: EntityId) -> Result<(), RoomError> {
        let entry = &self.table[id];
        let is_tentative = self.is_tentative || entry.status != Status::Owned;
        let epoch = if is_tentative { claim::TENTATIVE } else { claim::SETTLED };
        if entry.attributes.epoch < epoch { self.claim(session, id, epoch, false) } else { Ok(()) }
    }

    /// Claims stop being tentative once every peer has said what it owns.
    pub fn review_sync(&mut self, session: &Session) {
        self.is_tentative = self.is_tentative && !session.membership.is_fully_synced();
    }

    /// Drops the entity from this peer's picture, without a removal notice.
    pub(super) fn discard(&mut self, session: &mut Session, id: EntityId) {
        if self.table.get(id).is_some() {
            session.publisher.withdraw(&mut self.table[id]);
            self.table.remove(id);
        }
    }
}
