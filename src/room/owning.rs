//! Taking entities, and what their owner does with them.

use super::claim::{self, Claim};
use super::table::{Custody, Entry, MAX_ANCESTORS};
use super::wire::{Name, Record};
use super::{Following, Room, RoomError, frame};
use crate::{Attributes, CorrectionTuning, EntityId, NetState, Payload, Timestamp};

impl Room {
    /// Takes the entity at once, from its holder and its parent too, and holds it.
    ///
    /// It is kinematic until [`release`](Self::release). If another peer's claim turns out to be better,
    /// [`Event::OwnerChanged`](super::Event::OwnerChanged) says so.
    pub fn grab(&mut self, id: EntityId) -> Result<(), RoomError> {
        self.check_takeable(id)?;
        let in_world = self.table.in_world(id).map(|(state, _)| state).or(self.table[id].last_in_world);
        self.raise(id, true)?;
        self.table[id].snap = false;
        match in_world {
            Some(state) if self.table[id].attributes.parent.is_some() => self.reframe(id, None, state),
            _ => Ok(()),
        }
    }

    /// Lets go of an entity, which stays with this peer and becomes dynamic again.
    pub fn release(&mut self, id: EntityId) -> Result<(), RoomError> {
        // Without a higher epoch, the claim would fall behind those that it beat by being held.
        if self.mine(id)?.attributes.holder.is_some() { self.raise(id, false) } else { Ok(()) }
    }

    /// Takes the entity at once without holding it, for example because a local body has hit it.
    pub fn take(&mut self, id: EntityId) -> Result<(), RoomError> {
        self.check_takeable(id)?;
        if self.table[id].custody == Custody::Mine { Ok(()) } else { self.raise(id, false) }
    }

    /// Stops the other peers from taking or removing an entity of this peer's, for as long as it stays.
    ///
    /// A grab that is already on its way loses to the lock. A removal that is on its way does not.
    pub fn set_locked(&mut self, id: EntityId, locked: bool) -> Result<(), RoomError> {
        let entry = self.mine(id)?;
        if entry.record.locked == locked {
            return Ok(());
        }
        // The extra step beats a grab that crosses the lock.
        let epoch = entry.next_epoch() + i64::from(locked);
        self.claim(id, epoch, entry.attributes.holder.is_some())?;
        let entry = &mut self.table[id];
        entry.set_record(Record { locked, ..entry.record });
        Ok(self.outbox.post(entry, None)?)
    }

    /// Sets the state of an entity of this peer's, after the physics step. It is free if nothing changed.
    ///
    /// While the entity has an [`attachment`](super::Entity::attachment), the state is relative to its parent.
    pub fn set_state(
        &mut self,
        id: EntityId,
        now: Timestamp,
        state: impl Into<NetState>,
    ) -> Result<(), RoomError> {
        let entry = self.mine(id)?;
        let state = entry.mark_kinematic(state.into());
        let is_touched = entry.attributes.epoch != claim::UNTOUCHED || frame::has_moved(&entry.start, &state);
        match entry.posted {
            Some(posted) => self.outbox.sender.set_state(posted.id, now, state)?,
            None => self.outbox.check_sendable(&self.table[id].name, state, &self.table[id].attributes)?,
        }
        self.clock.advance(now);
        let entry = &mut self.table[id];
        let is_new_kind = std::mem::discriminant(&entry.state) != std::mem::discriminant(&state);
        (entry.state, entry.captured_at, entry.snap) = (state, now, false);
        if is_new_kind {
            self.table.note_change(id);
        }
        if is_touched { self.confirm(id) } else { Ok(()) }
    }

    /// Attaches an entity of this peer's to a parent, such as a hand or a platform.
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
        let child = &self.mine(id)?.name;
        let name = &self.table.get(parent).ok_or(RoomError::UnknownEntity)?.name;
        if self.table.in_world(parent).is_none() {
            return Err(RoomError::Hidden(name.clone()));
        }
        let mut line = std::iter::successors(Some(parent), |&ancestor| self.table.parent(ancestor));
        let room_above = (MAX_ANCESTORS - 1).checked_sub(self.table.generations_below(id));
        if line.any(|ancestor| ancestor == id)
            || room_above.is_none_or(|room| self.table.in_world_within(parent, room).is_none())
        {
            return Err(RoomError::BadParent(child.clone()));
        }
        let name = name.clone();
        self.clock.advance(now);
        self.reframe(id, Some(name), relative.into())
    }

    /// Frees an entity of this peer's from its parent, with this `state` in the world.
    pub fn detach(
        &mut self,
        id: EntityId,
        now: Timestamp,
        state: impl Into<NetState>,
    ) -> Result<(), RoomError> {
        self.mine(id)?;
        self.clock.advance(now);
        self.reframe(id, None, state.into())
    }

    /// Makes the replicas of an entity of this peer's jump to its next state.
    pub fn teleport(&mut self, id: EntityId) -> Result<(), RoomError> {
        self.edit(id, None, |attributes| attributes.teleports = attributes.teleports.wrapping_add(1))
    }

    /// Sets the application's own fields of an entity of this peer's. They pass to its next owner.
    pub fn set_data(&mut self, id: EntityId, data: Option<Payload>) -> Result<(), RoomError> {
        self.edit(id, None, |attributes| attributes.data = data)
    }

    /// Sets the input that drives an entity of this peer's.
    pub fn set_input(&mut self, id: EntityId, input: Option<Payload>) -> Result<(), RoomError> {
        self.edit(id, None, |attributes| attributes.input = input)
    }

    /// Sets how the entity follows while another peer owns it. This concerns this peer alone.
    pub fn set_following(&mut self, id: EntityId, following: Following) -> Result<(), RoomError> {
        self.any(id)?.following = following;
        self.table.note_change(id);
        Ok(())
    }

    /// Sets the tuning in the entity's contexts. This concerns this peer alone.
    pub fn set_tuning(&mut self, id: EntityId, tuning: CorrectionTuning) -> Result<(), RoomError> {
        self.any(id)?.tuning = Some(tuning);
        Ok(())
    }

    /// Sets the entity's [priority](crate::Sender::set_priority) for whenever this peer sends it.
    pub fn set_priority(&mut self, id: EntityId, priority: f32) -> Result<(), RoomError> {
        match self.any(id)?.posted {
            Some(posted) => self.outbox.sender.set_priority(posted.id, priority)?,
            None => self.outbox.check_priority(priority)?,
        }
        self.table[id].priority = Some(priority);
        Ok(())
    }

    /// Makes this peer the owner, with a claim that beats the best one known.
    pub(super) fn raise(&mut self, id: EntityId, held: bool) -> Result<(), RoomError> {
        self.claim(id, self.table[id].next_epoch(), held)
    }

    pub(super) fn claim(&mut self, id: EntityId, mut epoch: i64, held: bool) -> Result<(), RoomError> {
        self.check_entitled()?;
        let entry = &self.table[id];
        let owner = entry.owner(&self.name);
        if self.veto.refuses(&Claim { entity: &entry.name, claimant: &self.name, owner, held }) {
            return Err(RoomError::Vetoed(entry.name.clone()));
        }
        if entry.custody != Custody::Mine {
            self.outbox.check_sendable(&entry.name, entry.state, &entry.attributes)?;
        }
        let (Record { birth, mut lap, .. }, entity) = (entry.record, entry.name.as_str());
        if epoch > claim::LAST {
            self.removals.remember(Name::Void { birth, lap, entity }, self.clock.awake, &mut self.outbox)?;
            epoch = claim::SETTLED;
        }
        while self.removals.contains(Name::Void { birth, lap, entity }) {
            lap = lap.wrapping_add(1);
        }
        self.begin_simulating(id, Custody::Mine);
        let entry = &mut self.table[id];
        entry.attributes.owner.clone_from(&self.name);
        (entry.attributes.epoch, entry.lapsed) = (epoch, false);
        entry.attributes.holder = held.then(|| self.name.clone());
        entry.set_record(Record { lap, ..entry.record });
        entry.state = entry.mark_kinematic(entry.state);
        Ok(self.outbox.post(entry, None)?)
    }

    pub(super) fn begin_simulating(&mut self, id: EntityId, custody: Custody) {
        let entry = &mut self.table[id];
        if !entry.custody.is_local() {
            // A dynamic replica already moves as it should. A kinematic one has no velocities of its own.
            entry.snap |= entry.announced.kinematic != Some(false);
            entry.announced.owes_handover = true;
            (entry.start, entry.captured_at) = (entry.state, self.clock.now);
            entry.let_go();
        }
        self.table.set_custody(id, custody);
    }

    /// Lifts a claim by timer above those of later joiners, now that there is something to lose.
    fn confirm(&mut self, id: EntityId) -> Result<(), RoomError> {
        let entry = &self.table[id];
        let is_minded = entry.custody != Custody::Mine;
        let epoch = if self.is_in_doubt || is_minded { claim::DOUBTFUL } else { claim::SETTLED };
        if entry.attributes.epoch < epoch { self.claim(id, epoch, false) } else { Ok(()) }
    }

    pub(super) fn reframe(
        &mut self,
        id: EntityId,
        parent: Option<String>,
        state: NetState,
    ) -> Result<(), RoomError> {
        self.edit(id, Some(state), |attributes| attributes.parent = parent)?;
        self.table[id].last_in_world = self.table.in_world(id).map(|(state, _)| state);
        Ok(())
    }

    /// Changes the attributes, and perhaps the state with them, or else nothing.
    fn edit(
        &mut self,
        id: EntityId,
        state: Option<NetState>,
        change: impl FnOnce(&mut Attributes),
    ) -> Result<(), RoomError> {
        let entry = self.mine(id)?;
        let (mut attributes, new_state) =
            (entry.attributes.clone(), entry.mark_kinematic(state.unwrap_or(entry.state)));
        change(&mut attributes);
        if attributes == entry.attributes && new_state == entry.state {
            return Ok(());
        }
        let entry = &mut self.table[id];
        self.outbox.check_sendable(&entry.name, new_state, &attributes)?;
        if let Some(posted) = entry.posted {
            self.outbox.sender.set_attributes(posted.id, &attributes)?;
        }
        (entry.attributes, entry.state) = (attributes, new_state);
        if state.is_some() {
            entry.captured_at = self.clock.now;
        }
        if entry.posted.is_some() {
            self.outbox.post(entry, None)?;
        }
        self.table.note_change(id);
        self.confirm(id)
    }

    fn any(&mut self, id: EntityId) -> Result<&mut Entry, RoomError> {
        self.table.get(id).ok_or(RoomError::UnknownEntity)?;
        Ok(&mut self.table[id])
    }

    fn mine(&self, id: EntityId) -> Result<&Entry, RoomError> {
        let entry = self.table.get(id).ok_or(RoomError::UnknownEntity)?;
        if !entry.custody.is_local() {
            return Err(RoomError::NotOwner(entry.name.clone()));
        }
        self.check_entitled().map(|()| entry)
    }

    fn check_takeable(&self, id: EntityId) -> Result<(), RoomError> {
        self.check_unlocked(id)?;
        let entry = &self.table[id];
        let is_placed = self.table.in_world(id).is_some() || entry.last_in_world.is_some();
        if is_placed { Ok(()) } else { Err(RoomError::Hidden(entry.name.clone())) }
    }

    pub(super) fn check_unlocked(&self, id: EntityId) -> Result<(), RoomError> {
        let entry = self.table.get(id).ok_or(RoomError::UnknownEntity)?;
        if entry.record.locked && !entry.custody.is_local() {
            Err(RoomError::Locked(entry.name.clone()))
        } else {
            Ok(())
        }
    }

    pub(super) fn check_entitled(&self) -> Result<(), RoomError> {
        match &self.config.authority {
            _ if self.is_leaving => Err(RoomError::Left),
            Some(authority) if *authority != self.name => Err(RoomError::NotAuthority(authority.clone())),
            _ => Ok(()),
        }
    }
}
