//! Bringing entities into the room, and taking them out.

use std::time::Duration;

use super::table::{Custody, Entry};
use super::wire::{self, Name, Record};
use super::{Event, Room, RoomError, claim};
use crate::{EntityId, NetState, Payload, Timestamp};

/// An entity to [`spawn`](Room::spawn).
///
/// Its name is 1 to 200 bytes and does not begin with `$`. A body whose state is `kinematic`, such as a
/// platform, stays kinematic on every peer.
///
/// ```
/// use snapwire::room::Spawn;
/// use snapwire::{D2, Payload, RigidBodyNetState};
///
/// let ball = Spawn::persistent("ball-7", RigidBodyNetState::<D2>::new([0.0, 3.0], 0.0))
///     .with_description(Payload::from_json_text(r#"{"radius":0.3}"#)?);
/// # Ok::<(), snapwire::PayloadError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Spawn {
    name: String,
    state: NetState,
    kind: Kind,
    description: Option<Payload>,
    data: Option<Payload>,
    ownership_timer: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Scene,
    Persistent,
    Transient,
}

impl Spawn {
    /// A body of the scene, which every peer spawns under the same name. It is hidden until it has an owner.
    pub fn scene(name: impl Into<String>, state: impl Into<NetState>) -> Self {
        let (name, state) = (name.into(), state.into());
        Self { name, state, kind: Kind::Scene, description: None, data: None, ownership_timer: None }
    }

    /// A new entity of this peer's, which gets another owner when its own goes.
    pub fn persistent(name: impl Into<String>, state: impl Into<NetState>) -> Self {
        Self { kind: Kind::Persistent, ..Self::scene(name, state) }
    }

    /// A new entity of this peer's, such as its avatar, which is removed when its owner goes.
    pub fn transient(name: impl Into<String>, state: impl Into<NetState>) -> Self {
        Self { kind: Kind::Transient, ..Self::scene(name, state) }
    }

    /// What other peers need in order to create the entity, such as its shape.
    #[must_use]
    pub fn with_description(self, description: Payload) -> Self {
        Self { description: Some(description), ..self }
    }

    /// The application's own fields, to begin with.
    #[must_use]
    pub fn with_data(self, data: Payload) -> Self {
        Self { data: Some(data), ..self }
    }

    /// How long this scene body waits for an owner, in place of the room's setting.
    #[must_use]
    pub fn with_ownership_timer(self, timer: Duration) -> Self {
        Self { ownership_timer: Some(timer), ..self }
    }
}

impl Room {
    /// Adds an entity that the application has created. Keep it hidden until [`Event::Show`].
    ///
    /// A scene body that the room already knows keeps its handle, owner and state. One that the room
    /// knows to be removed is answered by [`Event::Removed`].
    pub fn spawn(&mut self, now: Timestamp, spawn: Spawn) -> Result<EntityId, RoomError> {
        let Spawn { name, state, kind, description, data, ownership_timer } = spawn;
        self.clock.advance(now);
        if !wire::is_entity_name(&name) {
            return Err(RoomError::BadName { name, expected: wire::ENTITY_NAME_RULE });
        }
        if let Some(id) = self.table.find(&name) {
            let entry = &mut self.table[id];
            if kind != Kind::Scene || entry.record.birth != 0 {
                return Err(RoomError::NameTaken(name));
            }
            // The application's body is new, so it has to be told all over again.
            entry.announced = super::event::Announced { exists: true, ..Default::default() };
            entry.snap = true;
            self.table.note_change(id);
            return Ok(id);
        }
        self.check_space(1)?;
        let record = Record {
            birth: if kind == Kind::Scene { 0 } else { self.new_birth(&name) },
            transient: kind == Kind::Transient,
            kinematic: matches!(state, NetState::Body2(body) if body.kinematic)
                || matches!(state, NetState::Body3(body) if body.kinematic),
            ..Record::default()
        };
        let mut entry = Entry::new(&name, now, state, record, self.config.following);
        (entry.attributes.description, entry.attributes.data) = (description, data);
        self.outbox.check_sendable(&name, state, &entry.attributes)?;
        let timer = ownership_timer.unwrap_or(self.config.ownership_timer);
        entry.custody = Custody::Unclaimed { due: self.clock.awake.saturating_add(timer), restoring: false };
        entry.announced.exists = kind == Kind::Scene;
        let id = self.table.insert(entry);
        if kind != Kind::Scene {
            self.claim(id, claim::SETTLED, false).inspect_err(|_| self.discard(id))?;
            let entry = &mut self.table[id];
            (entry.homegrown, entry.announced.exists, entry.snap) = (true, true, false);
        } else if self.removals.contains(Name::Gone { birth: 0, entity: &name }) {
            self.discard(id);
        }
        Ok(id)
    }

    /// Removes an entity for every peer, whoever owns it, unless another peer has locked it.
    ///
    /// [`Event::Removed`] follows here too. The name is free for a new entity at once.
    pub fn remove(&mut self, id: EntityId) -> Result<(), RoomError> {
        self.check_unlocked(id)?;
        self.check_entitled()?;
        let entry = &self.table[id];
        let notice = Name::Gone { birth: entry.record.birth, entity: &entry.name };
        self.removals.remember(notice, self.clock.awake, &mut self.outbox)?;
        self.free_children(id);
        self.discard_and_reconsider(id);
        Ok(())
    }

    pub(super) fn check_space(&self, for_entities: usize) -> Result<(), RoomError> {
        let limit = self.config.max_entities;
        if self.table.len() + for_entities > limit { Err(RoomError::TooManyEntities(limit)) } else { Ok(()) }
    }

    /// Drops the entity from this peer's picture, and tells no other peer.
    pub(super) fn discard(&mut self, id: EntityId) {
        let Some(mut entry) = self.table.remove(id) else { return };
        self.outbox.withdraw(&mut entry);
        if entry.announced.exists {
            self.bulletin.queue.push_back(Event::Removed { id, name: entry.name });
        }
    }

    /// Another entity of the same name may have been waiting behind this one.
    pub(super) fn discard_and_reconsider(&mut self, id: EntityId) {
        let name = self.table[id].name.clone();
        self.discard(id);
        self.reconsider(&name);
    }

    fn new_birth(&mut self, entity: &str) -> u32 {
        loop {
            let birth = self.births.u32(1..);
            if !self.removals.contains(Name::Gone { birth, entity }) {
                return birth;
            }
        }
    }
}
