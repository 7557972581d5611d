//! Bringing entities into the room, by spawning or from a save, and taking them out.

use std::collections::BTreeMap;

use super::claims::Ownership;
use super::{edits, fields, offers, withholding};
use crate::room::claim;
use crate::room::config::Role;
use crate::room::entities::{Announced, Entry, Status, kinematic_flag};
use crate::room::error::RoomError;
use crate::room::save::SavedItem;
use crate::room::session::Session;
use crate::room::spawn::{Kind, Spawn};
use crate::room::wire::{self, Name, Record};
use crate::state::{Attributes, EntityId, PeerId, Timestamp};

pub fn spawn(
    ownership: &mut Ownership,
    session: &mut Session,
    now: Timestamp,
    spawn: Spawn,
) -> Result<EntityId, RoomError> {
    let Spawn { name, state, kind, description, mut data, data_has_fields, ownership_timer } = spawn;
    session.clock.advance(now);
    if !wire::is_entity_name(&name) {
        return Err(RoomError::BadName { name, expected: wire::ENTITY_NAME_RULE });
    }
    if let Some(id) = ownership.table.find(&name) {
        let entry = &mut ownership.table[id];
        if kind != Kind::Scene || entry.record.birth != 0 {
            return Err(RoomError::NameTaken(name));
        }
        // The application's body is new, so it has to be told all over again.
        entry.announced = Announced { exists: true, ..Announced::default() };
        entry.kind_watch.agrees = false;
        entry.snap = true;
        ownership.table.note_change(id);
        return Ok(id);
    }
    ownership.check_space(session, 1)?;
    let record = Record {
        birth: if kind == Kind::Scene { 0 } else { new_birth(session, &name) },
        transient: kind == Kind::Transient,
        kinematic: kinematic_flag(&state) == Some(true),
        ..Record::default()
    };
    let mut entry = Entry::new(&name, now, state, record, session.config.following);
    entry.attributes.description = description;
    if let Some(schema) = session.config.stream.fields().filter(|_| data_has_fields) {
        entry.fields.set(schema, now, fields::split(session, &name, &mut data)?.row());
    }
    entry.attributes.data = data;
    session.publisher.check_sendable(&name, state, &entry.attributes, entry.fields.row())?;
    let timer = ownership_timer.unwrap_or(session.config.ownership_timer);
    entry.status = Status::Unclaimed { due: session.clock.uptime().saturating_add(timer), restoring: false };
    entry.announced.exists = kind == Kind::Scene;
    let id = ownership.table.insert(entry);
    if kind != Kind::Scene {
        ownership
            .claim(session, id, claim::SETTLED, false)
            .inspect_err(|_| ownership.discard(session, id))?;
        let entry = &mut ownership.table[id];
        entry.only_owned_here = true;
        entry.announced.exists = true;
        entry.snap = false;
    } else if session.removals.contains(Name::Gone { birth: 0, entity: &name }) {
        ownership.discard(session, id);
    }
    Ok(id)
}

/// The time is mixed in for a peer that returns with a fixed nonce. It would draw the births of its earlier
/// run again, of whose removal the others have only tombstones left and do not tell it.
fn new_birth(session: &mut Session, entity: &str) -> u32 {
    loop {
        let birth = session.random.u32(1..) ^ session.clock.now().as_micros() as u32;
        if birth != 0 && !session.removals.contains(Name::Gone { birth, entity }) {
            return birth;
        }
    }
}

pub fn remove(ownership: &mut Ownership, session: &mut Session, id: EntityId) -> Result<(), RoomError> {
    ownership.check_unlocked(id)?;
    session.check_entitled()?;
    let entry = &ownership.table[id];
    session.remember(Name::Gone { birth: entry.record.birth, entity: &entry.name })?;
    withholding::withhold_if_mentioned(ownership, session, id);
    edits::detach_children(ownership, session, id);
    offers::discard_and_reconsider(ownership, session, id);
    Ok(())
}

/// Applies the notice of a removal or of a void lap, from a peer or from a save, and passes it on.
pub fn learn_removal(
    ownership: &mut Ownership,
    session: &mut Session,
    notice: Name<'_>,
    from: Option<PeerId>,
) -> Result<(), RoomError> {
    let remembered = session.remember(notice);
    let (Name::Gone { birth, entity } | Name::Void { birth, entity, .. }) = notice else { return remembered };
    let Some(id) = ownership.table.find(entity).filter(|&id| ownership.table[id].record.birth == birth)
    else {
        return remembered;
    };
    match (notice, from) {
        (Name::Gone { .. }, _) => {
            // In a mesh, the others hear of it from the remover anyway.
            if session.role() == Role::Relay && remembered.is_ok() {
                withholding::withhold_if_mentioned(ownership, session, id);
            }
            edits::detach_children(ownership, session, id);
            ownership.discard(session, id);
            // Without a memory of the removal, another peer's offer would bring the entity straight back.
            if remembered.is_ok() {
                offers::reconsider(ownership, session, entity);
            }
        }
        (Name::Void { lap, .. }, Some(peer)) if lap == ownership.table[id].record.lap => {
            void_claim(ownership, session, id, peer);
        }
        _ => {}
    }
    remembered
}

fn void_claim(ownership: &mut Ownership, session: &mut Session, id: EntityId, from: PeerId) {
    match ownership.table[id].status {
        Status::Unclaimed { .. } => return,
        Status::Owned => return offers::give_up(ownership, session, id),
        Status::Followed { .. } => offers::stop_following(ownership, session, id, from),
        _ => {}
    }
    ownership.table[id].lapsed = true;
    let name = ownership.table[id].name.clone();
    offers::reconsider(ownership, session, &name);
}

pub fn restore(
    ownership: &mut Ownership,
    session: &mut Session,
    now: Timestamp,
    mut items: BTreeMap<String, SavedItem>,
) -> Result<(), RoomError> {
    session.check_entitled()?;
    for (name, saved) in &mut items {
        saved.fields = fields::split(session, name, &mut saved.item.attributes.data)?;
    }
    check_fit(ownership, session, &items)?;
    session.clock.advance(now);
    // The removals go first, since they rule out entities.
    for notice in items.keys().filter(|name| name.starts_with('$')).filter_map(|name| Name::parse(name)) {
        learn_removal(ownership, session, notice, None)?;
    }
    for saved in items.into_values().filter(|saved| !saved.item.name.starts_with('$')) {
        restore_entity(ownership, session, saved);
    }
    Ok(())
}

fn check_fit(
    ownership: &Ownership,
    session: &mut Session,
    items: &BTreeMap<String, SavedItem>,
) -> Result<(), RoomError> {
    let mut entities = 0;
    let mut removals = session.removals.len();
    for (name, SavedItem { item, fields, .. }) in items {
        session.publisher.check_sendable(name, item.state, &item.attributes, fields.row())?;
        match Name::parse(name) {
            Some(Name::Entity(_)) => entities += usize::from(ownership.table.find(name).is_none()),
            Some(notice) => removals += usize::from(!session.removals.contains(notice)),
            None => {}
        }
    }
    if removals > session.config.max_removals {
        return Err(RoomError::TooManyRemovals(session.config.max_removals));
    }
    ownership.check_space(session, entities)
}

fn restore_entity(ownership: &mut Ownership, session: &mut Session, saved: SavedItem) {
    let SavedItem { item, record, fields } = saved;
    let known = ownership.table.find(&item.name);
    let is_gone = session.removals.contains(Name::Gone { birth: record.birth, entity: &item.name });
    if is_gone || known.is_some_and(|id| ownership.table[id].has_had_owner()) {
        return;
    }
    let id = match known {
        Some(id) if ownership.table[id].record.birth == record.birth => id,
        namesake => {
            namesake.into_iter().for_each(|id| ownership.discard(session, id));
            let following = session.config.following;
            ownership.table.insert(Entry::new(&item.name, session.clock.now(), item.state, record, following))
        }
    };
    let entry = &mut ownership.table[id];
    let mut due = session.clock.uptime().saturating_add(session.config.ownership_timer);
    if let Status::Unclaimed { due: own, .. } = entry.status {
        due = due.min(own);
    }
    let Attributes { data, description, parent, .. } = item.attributes;
    entry.attributes = Attributes { epoch: -1, data, description, parent, ..Attributes::default() };
    if let Some(schema) = session.config.stream.fields() {
        entry.fields.learn(schema, session.clock.now(), fields.row());
    }
    entry.set_record(record);
    entry.state = item.state;
    entry.was_restored = true;
    ownership.table.set_status(id, Status::Unclaimed { due, restoring: true });
}
