//! What the application does to an entity: taking it, and changing it as its owner.

use super::claims::Ownership;
use crate::room::entities::{Entry, Status, kinematic_flag, set_kinematic};
use crate::room::error::RoomError;
use crate::room::session::Session;
use crate::room::wire::Record;
use crate::room::{claim, frame};
use crate::state::{Attributes, EntityId, NetState, Timestamp};

pub fn grab(ownership: &mut Ownership, session: &mut Session, id: EntityId) -> Result<(), RoomError> {
    let in_world = check_takeable(ownership, id)?;
    ownership.outbid(session, id, true)?;
    let entry = &mut ownership.table[id];
    entry.snap = false;
    // A body that was made kinematic on the tick of the grab was only made ready to be held.
    if entry.kind_watch.made_kinematic_at.take() == Some(session.clock.now()) && entry.record.kinematic {
        entry.set_record(Record { kinematic: false, ..entry.record });
        session.publisher.publish(entry, None)?;
    }
    if entry.attributes.parent.is_some() { reparent(ownership, session, id, None, in_world) } else { Ok(()) }
}

pub fn release(ownership: &mut Ownership, session: &mut Session, id: EntityId) -> Result<(), RoomError> {
    // Without a higher epoch, the claim would fall behind those that it beat by being held.
    if ownership.own_entry(session, id)?.is_held() { ownership.outbid(session, id, false) } else { Ok(()) }
}

pub fn take(ownership: &mut Ownership, session: &mut Session, id: EntityId) -> Result<(), RoomError> {
    check_takeable(ownership, id)?;
    if ownership.table[id].status == Status::Owned { Ok(()) } else { ownership.outbid(session, id, false) }
}

/// Gives the entity's state in the world if this peer can take it.
fn check_takeable(ownership: &Ownership, id: EntityId) -> Result<NetState, RoomError> {
    ownership.check_unlocked(id)?;
    ownership.table.last_world_state(id).ok_or_else(|| RoomError::Hidden(ownership.table[id].name.clone()))
}

pub fn set_locked(
    ownership: &mut Ownership,
    session: &mut Session,
    id: EntityId,
    locked: bool,
) -> Result<(), RoomError> {
    let entry = ownership.own_entry(session, id)?;
    if entry.record.locked == locked {
        return Ok(());
    }
    // The extra epoch makes a lock win over a grab that was sent before the grabber heard of the lock.
    let epoch = entry.next_epoch() + i64::from(locked);
    ownership.claim(session, id, epoch, entry.is_held())?;
    let entry = &mut ownership.table[id];
    entry.set_record(Record { locked, ..entry.record });
    Ok(session.publisher.publish(entry, None)?)
}

pub fn set_state(
    ownership: &mut Ownership,
    session: &mut Session,
    id: EntityId,
    now: Timestamp,
    state: NetState,
) -> Result<(), RoomError> {
    let entry = ownership.own_entry(session, id)?;
    let flag = kinematic_flag(&state);
    let switch = flag.filter(|&flag| entry.is_switched_to(flag));
    let mut state = entry.mark_kinematic(state);
    if let Some(kinematic) = switch {
        set_kinematic(&mut state, kinematic);
    }
    let is_touched = entry.attributes.epoch != claim::UNTOUCHED
        || switch.is_some()
        || frame::has_moved(&entry.start, &state);
    match entry.published {
        Some(published) => session.publisher.set_state(published, now, state)?,
        None => {
            session.publisher.check_sendable(&entry.name, state, &entry.attributes, entry.fields.row())?
        }
    }
    session.clock.advance(now);
    if entry.changes_kind(&state) {
        ownership.table.note_change(id);
    }
    let entry = &mut ownership.table[id];
    entry.state = state;
    entry.captured_at = now;
    entry.snap = false;
    if let Some(kinematic) = switch {
        entry.switch_kind(kinematic, session.clock.now());
        if let Some(published) = entry.published {
            session.publisher.set_attributes(published, &entry.attributes)?;
        }
    }
    if let Some(flag) = flag {
        entry.kind_watch.agrees = flag == entry.record.kinematic && !entry.is_held();
    }
    if is_touched { ownership.confirm(session, id) } else { Ok(()) }
}

/// Leaves it to the sender to raise the counter together with the state after the jump.
pub fn teleport(ownership: &mut Ownership, session: &mut Session, id: EntityId) -> Result<(), RoomError> {
    let entry = ownership.own_entry(session, id)?;
    let raised =
        Attributes { teleports: entry.attributes.teleports.wrapping_add(1), ..entry.attributes.clone() };
    session.publisher.check_sendable(&entry.name, entry.state, &raised, entry.fields.row())?;
    ownership.confirm(session, id)?;
    if let Some(published) = ownership.table[id].published {
        session.publisher.teleport(published)?;
        ownership.teleporting.insert(id);
    }
    Ok(())
}

/// Keeps the entries' teleport counters up with the sender's. Call it after every poll of the sender.
pub fn read_teleports(ownership: &mut Ownership, session: &Session) {
    let Ownership { table, teleporting, .. } = ownership;
    teleporting.retain(|&id| table.get(id).is_some() && session.publisher.read_teleports(&mut table[id]));
}

/// Attaches an entity to a parent, or with `None` detaches it. `state` is in its new frame.
pub fn set_parent(
    ownership: &mut Ownership,
    session: &mut Session,
    id: EntityId,
    now: Timestamp,
    parent: Option<EntityId>,
    state: NetState,
) -> Result<(), RoomError> {
    ownership.own_entry(session, id)?;
    let parent = parent.map(|parent| check_parent(ownership, id, parent)).transpose()?;
    session.clock.advance(now);
    reparent(ownership, session, id, parent, state)
}

/// Gives the parent's name if the child can be attached to it.
fn check_parent(ownership: &Ownership, child: EntityId, parent: EntityId) -> Result<String, RoomError> {
    let name = ownership.entry(parent)?.name.clone();
    if ownership.table.world_state(parent).is_none() {
        return Err(RoomError::Hidden(name));
    }
    if !ownership.table.can_attach(child, parent) {
        return Err(RoomError::BadParent(ownership.table[child].name.clone()));
    }
    Ok(name)
}

/// Detaches this peer's own children of an entity that is going, before another can take its name.
pub(super) fn detach_children(ownership: &mut Ownership, session: &mut Session, parent: EntityId) {
    let table = &ownership.table;
    let own: Vec<_> = table.children(parent).filter(|&child| table[child].status.is_local()).collect();
    for child in own {
        if let Some(state) = ownership.table.world_state(child) {
            // It is refused only while this peer leaves.
            let _ = reparent(ownership, session, child, None, state);
        }
    }
}

/// Shows the children whose parents have arrived, and detaches this peer's own whose parents are lost.
pub fn place_children(ownership: &mut Ownership, session: &mut Session) {
    for id in ownership.table.attached() {
        let in_world = ownership.table.world_state(id);
        let entry = &mut ownership.table[id];
        entry.last_in_world = in_world.or(entry.last_in_world);
        match (in_world, entry.last_in_world) {
            (Some(_), _) if !entry.announced.shown => ownership.table.note_change(id),
            (None, Some(state)) if entry.status.is_local() => {
                // It is refused only while this peer leaves, and then the next owner does the same.
                let _ = reparent(ownership, session, id, None, state);
            }
            _ => {}
        }
    }
}

fn reparent(
    ownership: &mut Ownership,
    session: &mut Session,
    id: EntityId,
    parent: Option<String>,
    state: NetState,
) -> Result<(), RoomError> {
    edit(ownership, session, id, Some(state), |attributes| attributes.parent = parent)?;
    ownership.table[id].last_in_world = ownership.table.world_state(id);
    Ok(())
}

/// Changes the attributes, and the state too if one is given. On an error nothing changes.
pub fn edit(
    ownership: &mut Ownership,
    session: &mut Session,
    id: EntityId,
    state: Option<NetState>,
    change: impl FnOnce(&mut Attributes),
) -> Result<(), RoomError> {
    let entry = ownership.own_entry(session, id)?;
    let new_state = entry.mark_kinematic(state.unwrap_or(entry.state));
    let mut attributes = entry.attributes.clone();
    change(&mut attributes);
    if attributes == entry.attributes && new_state == entry.state {
        return Ok(());
    }
    session.publisher.check_sendable(&entry.name, new_state, &attributes, entry.fields.row())?;
    if let Some(published) = entry.published {
        session.publisher.set_attributes(published, &attributes)?;
    }
    let entry = &mut ownership.table[id];
    entry.attributes = attributes;
    entry.state = new_state;
    if state.is_some() {
        entry.captured_at = session.clock.now();
    }
    ownership.table.note_change(id);
    let entry = &mut ownership.table[id];
    if entry.published.is_some() {
        session.publisher.publish(entry, None)?;
    }
    ownership.confirm(session, id)
}

/// An entry whoever owns it, for the settings that concern this peer alone.
pub fn local_settings(ownership: &mut Ownership, id: EntityId) -> Result<&mut Entry, RoomError> {
    ownership.entry(id)?;
    Ok(&mut ownership.table[id])
}
