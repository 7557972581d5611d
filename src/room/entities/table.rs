//! Every entity, by handle and by name.

use std::collections::{BTreeSet, HashMap};
use std::ops::{Index, IndexMut};
use std::time::Duration;

use super::entry::{Entry, Status};
use super::hierarchy::Hierarchy;
use super::pins::Pins;
use crate::room::frame;
use crate::room::wire::Identity;
use crate::state::{EntityId, NetState, Timestamp, next_generation};

const MAX_ANCESTORS: usize = 16;
/// How far a parent's or a child's snapshot is carried forward to meet the other's.
const MAX_SKEW: Duration = Duration::from_millis(250);

/// An entity's state in the world.
#[derive(Clone, Copy, Debug)]
pub struct Placement {
    pub state: NetState,
    pub captured_at: Timestamp,
}

#[derive(Debug, Default)]
struct Slot {
    generation: u32,
    entry: Option<Entry>,
    /// The entity was removed, and only the application still sees it.
    is_lingering: bool,
}

impl Slot {
    fn live(&self, id: EntityId) -> Option<&Entry> {
        self.entry.as_ref().filter(|_| self.generation == id.generation && !self.is_lingering)
    }
}

/// The sets are ordered, so that a run repeats exactly.
#[derive(Debug, Default)]
pub struct Table {
    slots: Vec<Slot>,
    free: Vec<u32>,
    by_name: HashMap<String, EntityId>,
    hierarchy: Hierarchy,
    /// The entities that a timer has to look after: those that are neither `Owned` nor `Followed`.
    unsettled: BTreeSet<EntityId>,
    /// The restored entities that are still to be claimed.
    restoring: BTreeSet<EntityId>,
    /// The entities that may differ from what the application was told.
    changed: BTreeSet<EntityId>,
    /// The removed entities that the application still believes to exist.
    removed: Vec<(EntityId, String)>,
    pins: Pins,
}

impl Table {
    pub fn len(&self) -> usize {
        self.by_name.len()
    }

    pub fn insert(&mut self, entry: Entry) -> EntityId {
        debug_assert!(self.find(&entry.name).is_none(), "{:?} is in the table already", entry.name);
        let index = self.free.pop().unwrap_or_else(|| {
            self.slots.push(Slot::default());
            self.slots.len() as u32 - 1
        });
        let slot = &mut self.slots[index as usize];
        let id = EntityId { index, generation: slot.generation };
        self.by_name.insert(entry.name.clone(), id);
        slot.entry = Some(entry);
        self.note_change(id);
        id
    }

    /// An entity that is [pinned](Self::pin) lingers, without an owner, a parent or a right to its name.
    pub fn remove(&mut self, id: EntityId) {
        let Some(entry) = self.slots.get(id.index()).and_then(|slot| slot.live(id)) else { return };
        debug_assert!(entry.published.is_none(), "{:?} is still being sent", entry.name);
        if self.pins.keep(id, entry) {
            let in_world = self.last_world_state(id);
            let entry = &mut self[id];
            entry.state = in_world.unwrap_or(entry.state);
            (entry.attributes.parent, entry.snap, entry.context) = (None, false, None);
            if entry.has_had_owner() {
                entry.status = Status::Abandoned { silent: None, since: Duration::ZERO };
            }
            self.slots[id.index()].is_lingering = true;
        }
        let slot = &self.slots[id.index()];
        slot.entry.iter().for_each(|entry| _ = self.by_name.remove(&entry.name));
        self.hierarchy.set_parent(id, None);
        self.unsettled.remove(&id);
        self.restoring.remove(&id);
        if !slot.is_lingering {
            self.free_slot(id);
        }
    }

    fn free_slot(&mut self, id: EntityId) {
        let next = Slot { generation: next_generation(id.generation), ..Slot::default() };
        let entry = std::mem::replace(&mut self.slots[id.index()], next).entry;
        self.free.push(id.index);
        self.changed.remove(&id);
        self.removed.extend(entry.filter(|entry| entry.announced.exists).map(|entry| (id, entry.name)));
    }

    /// Keeps an entity, even one that is still to come, in the application's sight until it is unpinned as often.
    pub fn pin(&mut self, identity: &Identity) {
        self.pins.add(identity);
    }

    pub fn unpin(&mut self, identity: &Identity) {
        self.pins.remove(identity);
    }

    /// The entity of this identity, even if it lingers.
    pub fn identify(&self, identity: &Identity) -> Option<EntityId> {
        let live = || self.find(&identity.name).filter(|&id| self[id].record.birth == identity.birth);
        self.pins.lingering(identity).or_else(live)
    }

    /// Whether this entity lingers although another has taken its name.
    pub fn is_superseded(&self, identity: &Identity) -> bool {
        self.pins.lingering(identity).is_some() && self.find(&identity.name).is_some()
    }

    pub fn has_superseded(&self) -> bool {
        self.pins.all_lingering().any(|identity| self.find(&identity.name).is_some())
    }

    pub fn find(&self, name: &str) -> Option<EntityId> {
        self.by_name.get(name).copied()
    }

    pub fn get(&self, id: EntityId) -> Option<&Entry> {
        self.slots.get(id.index())?.live(id)
    }

    /// Like [`get`](Self::get), but also for an entity that lingers.
    pub fn view(&self, id: EntityId) -> Option<&Entry> {
        self.slots.get(id.index()).filter(|slot| slot.generation == id.generation)?.entry.as_ref()
    }

    /// Those that linger are included.
    pub fn ids(&self) -> impl Iterator<Item = EntityId> {
        let filled = (0..).zip(&self.slots).filter(|(_, slot)| slot.entry.is_some());
        filled.map(|(index, slot)| EntityId { index, generation: slot.generation })
    }

    pub fn entries_mut(&mut self) -> impl Iterator<Item = &mut Entry> {
        self.slots.iter_mut().filter_map(|slot| slot.entry.as_mut())
    }

    pub fn unsettled(&self) -> impl Iterator<Item = EntityId> {
        self.unsettled.iter().copied()
    }

    pub fn is_restoring(&self) -> bool {
        !self.restoring.is_empty()
    }

    pub fn set_status(&mut self, id: EntityId, status: Status) {
        self[id].status = status;
        self.note_change(id);
    }

    /// Brings the indexes up to date. Call it after a change to anything but the motion.
    pub fn note_change(&mut self, id: EntityId) {
        let Some(entry) = self.slots[id.index()].live(id) else { return };
        let is_unsettled = !matches!(entry.status, Status::Owned | Status::Followed { .. });
        let is_restoring = matches!(entry.status, Status::Unclaimed { restoring: true, .. });
        for (set, belongs) in [(&mut self.unsettled, is_unsettled), (&mut self.restoring, is_restoring)] {
            let _ = if belongs { set.insert(id) } else { set.remove(&id) };
        }
        self.hierarchy.set_parent(id, entry.attributes.parent.as_deref());
        self.changed.insert(id);
    }

    pub fn pop_changed(&mut self) -> Option<EntityId> {
        self.changed.pop_first()
    }

    /// Returns whether the entity was among those that [`pop_changed`](Self::pop_changed) gives.
    pub fn take_changed(&mut self, id: EntityId) -> bool {
        self.changed.remove(&id)
    }

    /// The entities that were unpinned go only now, so that they outlast the event of their last message.
    pub fn drain_removed(&mut self) -> impl Iterator<Item = (EntityId, String)> {
        while let Some(id) = self.pins.pop_released() {
            self.free_slot(id);
        }
        self.removed.drain(..)
    }

    pub fn parent(&self, id: EntityId) -> Option<EntityId> {
        let parent = self[id].attributes.parent.as_deref();
        debug_assert_eq!(parent, self.hierarchy.parent(id), "a change of parent was not noted");
        self.find(parent?)
    }

    pub fn children(&self, id: EntityId) -> impl Iterator<Item = EntityId> {
        self.hierarchy.children(&self[id].name)
    }

    /// Every entity that has a parent, as a list for a loop that changes the table.
    pub fn attached(&self) -> Vec<EntityId> {
        self.hierarchy.attached().collect()
    }

    /// Whether `child` can be attached to `parent` without a cycle, or too many ancestors for any entity.
    pub fn can_attach(&self, child: EntityId, parent: EntityId) -> bool {
        let mut ancestors = std::iter::successors(Some(parent), |&ancestor| self.parent(ancestor));
        let Some(spare) = (MAX_ANCESTORS - 1).checked_sub(self.height(child, child, MAX_ANCESTORS)) else {
            return false;
        };
        self.placement_within(parent, spare).is_some() && ancestors.all(|ancestor| ancestor != child)
    }

    /// The length of the longest line of descendants of `id`, up to `most`. A cycle ends at `root`.
    fn height(&self, id: EntityId, root: EntityId, most: usize) -> usize {
        let Some(below) = most.checked_sub(1) else { return 0 };
        let children = self.children(id).filter(|&child| child != root);
        children.map(|child| 1 + self.height(child, root, below)).max().unwrap_or(0)
    }

    /// The state in the world, or `None` while the entity or an ancestor is unknown.
    pub fn world_state(&self, id: EntityId) -> Option<NetState> {
        Some(self.placement(id)?.state)
    }

    /// The state in the world or, if the parent is lost, the last that was known.
    pub fn last_world_state(&self, id: EntityId) -> Option<NetState> {
        self.world_state(id).or(self[id].last_in_world)
    }

    pub fn placement(&self, id: EntityId) -> Option<Placement> {
        self.placement_within(id, MAX_ANCESTORS)
    }

    fn placement_within(&self, id: EntityId, ancestors: usize) -> Option<Placement> {
        let entry = Some(&self[id]).filter(|entry| entry.has_had_owner())?;
        let own = Placement { state: entry.state, captured_at: entry.captured_at };
        if entry.attributes.parent.is_none() {
            return Some(own);
        }
        let parent = self.placement_within(self.parent(id)?, ancestors.checked_sub(1)?)?;
        let captured_at = parent.captured_at.max(own.captured_at);
        let caught_up = |from: Placement| {
            frame::advanced(from.state, captured_at.since(from.captured_at).min(MAX_SKEW).as_secs_f32())
        };
        let state = frame::to_world_frame(caught_up(parent), caught_up(own));
        state.check().is_ok().then_some(Placement { state, captured_at })
    }
}

/// For ids that the room itself has just looked up. A caller's id goes through [`Table::get`] first.
impl Index<EntityId> for Table {
    type Output = Entry;

    fn index(&self, id: EntityId) -> &Entry {
        self.slots[id.index()].entry.as_ref().expect("the id is of a live entry")
    }
}

impl IndexMut<EntityId> for Table {
    fn index_mut(&mut self, id: EntityId) -> &mut Entry {
        self.slots[id.index()].entry.as_mut().expect("the id is of a live entry")
    }
}
