//! A peer's picture of every entity in the room.

use std::collections::{BTreeSet, HashMap};
use std::ops::{Index, IndexMut};
use std::time::Duration;

use super::event::Announced;
use super::outbox::Posted;
use super::wire::{self, Record};
use super::{Following, claim, frame};
use crate::{Attributes, CorrectionTuning, EntityId, NetState, NetworkApplyContext, PeerId, Timestamp};

pub const MAX_ANCESTORS: usize = 16;
/// How far a parent's or a child's snapshot is carried forward to meet the other's.
const MAX_SKEW: Duration = Duration::from_millis(250);

/// Who keeps an entity going. Times are on the room's waking clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Custody {
    /// No claim has been heard. While this peer is `restoring` it, the others hold their timers back.
    Unclaimed {
        due: Duration,
        restoring: bool,
    },
    Mine,
    /// The winning claim is entity `offer` in the stream from `peer`.
    Followed {
        peer: PeerId,
        offer: EntityId,
    },
    /// That stream dropped it, most likely for a better claim that is on its way here.
    Withdrawn {
        peer: PeerId,
        since: Duration,
    },
    /// Its owner has gone, though a `silent` one may yet return.
    Abandoned {
        silent: Option<PeerId>,
        since: Duration,
    },
    /// Simulated here without a claim, while this peer is cut off from the room.
    Minded {
        silent: PeerId,
    },
}

impl Custody {
    pub fn is_local(self) -> bool {
        matches!(self, Self::Mine | Self::Minded { .. })
    }
}

#[derive(Debug)]
pub struct Entry {
    pub name: String,
    /// Relative to the parent, if there is one.
    pub state: NetState,
    /// On this peer's clock.
    pub captured_at: Timestamp,
    /// The same on the clock of the stream that it came in.
    pub offered_at: Option<Timestamp>,
    /// With the best claim known, which outlasts its claimant.
    pub attributes: Attributes,
    pub record: Record,
    /// Change it through [`Table::set_custody`].
    pub custody: Custody,
    /// The claim in `attributes` no longer counts, so any other wins.
    pub lapsed: bool,
    /// Spawned here, and never anyone else's.
    pub homegrown: bool,
    pub was_restored: bool,
    /// The state when this peer began to simulate it.
    pub start: NetState,
    /// Where a child last was in the world, for when its parent is lost.
    pub last_in_world: Option<NetState>,
    pub posted: Option<Posted>,
    pub announced: Announced,
    pub following: Following,
    pub tuning: Option<CorrectionTuning>,
    pub priority: Option<f32>,
    pub snap: bool,
    pub context: Option<NetworkApplyContext>,
}

impl Entry {
    pub fn new(name: &str, now: Timestamp, state: NetState, record: Record, following: Following) -> Self {
        Self {
            name: name.to_owned(),
            state,
            captured_at: now,
            offered_at: None,
            attributes: Attributes { epoch: -1, room: wire::write(&record), ..Attributes::default() },
            record,
            custody: Custody::Unclaimed { due: Duration::MAX, restoring: false },
            lapsed: true,
            homegrown: false,
            was_restored: false,
            start: state,
            last_in_world: None,
            posted: None,
            announced: Announced::default(),
            following,
            tuning: None,
            priority: None,
            snap: true,
            context: None,
        }
    }

    /// The lowest epoch that beats the best claim known.
    pub fn next_epoch(&self) -> i64 {
        (self.attributes.epoch + 1).max(claim::SETTLED)
    }

    pub fn has_had_owner(&self) -> bool {
        !matches!(self.custody, Custody::Unclaimed { .. })
    }

    pub fn owner<'a>(&'a self, local: &'a str) -> Option<&'a str> {
        match self.custody {
            Custody::Mine | Custody::Minded { .. } => Some(local),
            Custody::Followed { .. } | Custody::Withdrawn { .. } => Some(&self.attributes.owner),
            Custody::Unclaimed { .. } | Custody::Abandoned { .. } => None,
        }
    }

    pub fn is_kinematic(&self) -> bool {
        let driven = self.following == Following::Kinematic || self.attributes.parent.is_some();
        self.record.kinematic || self.attributes.holder.is_some() || (driven && !self.custody.is_local())
    }

    /// Whether its owner moves it by hand, which is what its state tells the replicas.
    pub fn mark_kinematic(&self, mut state: NetState) -> NetState {
        set_kinematic(&mut state, self.record.kinematic || self.attributes.holder.is_some());
        state
    }

    pub fn set_record(&mut self, record: Record) {
        self.record = record;
        self.attributes.room = wire::write(&record);
    }

    /// Ends all that lasts only as long as its owner is there.
    pub fn let_go(&mut self) {
        self.attributes.holder = None;
        self.attributes.input = None;
        self.set_record(Record { locked: false, ..self.record });
    }
}

pub fn set_kinematic(state: &mut NetState, kinematic: bool) {
    match state {
        NetState::Body2(body) => body.kinematic = kinematic,
        NetState::Body3(body) => body.kinematic = kinematic,
        _ => {}
    }
}

/// The sets are ordered, so that a run repeats exactly.
#[derive(Debug, Default)]
pub struct Table {
    slots: Vec<(u32, Option<Entry>)>,
    free: Vec<u32>,
    by_name: HashMap<String, EntityId>,
    /// Those that a timer has to look after: neither `Mine` nor `Followed`.
    pub unsettled: BTreeSet<EntityId>,
    pub attached: BTreeSet<EntityId>,
    /// Those that may differ from what the application was told.
    pub changed: BTreeSet<EntityId>,
}

impl Table {
    pub fn len(&self) -> usize {
        self.by_name.len()
    }

    pub fn insert(&mut self, entry: Entry) -> EntityId {
        let index = self.free.pop().unwrap_or_else(|| {
            self.slots.push((0, None));
            self.slots.len() as u32 - 1
        });
        let (generation, slot) = &mut self.slots[index as usize];
        let (id, custody) = (EntityId { index, generation: *generation }, entry.custody);
        self.by_name.insert(entry.name.clone(), id);
        *slot = Some(entry);
        self.set_custody(id, custody);
        id
    }

    pub fn remove(&mut self, id: EntityId) -> Option<Entry> {
        self.get(id)?;
        let (generation, slot) = &mut self.slots[id.index()];
        let entry = slot.take()?;
        *generation = generation.wrapping_add(1);
        self.free.push(id.index);
        self.by_name.remove(&entry.name);
        for set in [&mut self.unsettled, &mut self.attached, &mut self.changed] {
            set.remove(&id);
        }
        Some(entry)
    }

    pub fn find(&self, name: &str) -> Option<EntityId> {
        self.by_name.get(name).copied()
    }

    pub fn get(&self, id: EntityId) -> Option<&Entry> {
        self.slots.get(id.index()).filter(|slot| slot.0 == id.generation)?.1.as_ref()
    }

    pub fn iter(&self) -> impl Iterator<Item = (EntityId, &Entry)> {
        (0..).zip(&self.slots).filter_map(|(index, (generation, entry))| {
            Some((EntityId { index, generation: *generation }, entry.as_ref()?))
        })
    }

    pub fn entries_mut(&mut self) -> impl Iterator<Item = &mut Entry> {
        self.slots.iter_mut().filter_map(|slot| slot.1.as_mut())
    }

    pub fn set_custody(&mut self, id: EntityId, custody: Custody) {
        self[id].custody = custody;
        self.note_change(id);
    }

    /// To be called after a change to anything but the state.
    pub fn note_change(&mut self, id: EntityId) {
        let settled = matches!(self[id].custody, Custody::Mine | Custody::Followed { .. });
        let attached = self[id].attributes.parent.is_some();
        for (set, belongs) in [(&mut self.unsettled, !settled), (&mut self.attached, attached)] {
            let _ = if belongs { set.insert(id) } else { set.remove(&id) };
        }
        self.changed.insert(id);
    }

    pub fn parent(&self, id: EntityId) -> Option<EntityId> {
        self.find(self[id].attributes.parent.as_deref()?)
    }

    /// How long the longest line of descendants is.
    pub fn generations_below(&self, id: EntityId) -> usize {
        let distance = |&child: &EntityId| {
            std::iter::successors(Some(child), |&next| self.parent(next))
                .take(MAX_ANCESTORS + 1)
                .position(|next| next == id)
        };
        self.attached.iter().filter_map(distance).max().unwrap_or(0)
    }

    /// The state in the world and its capture time, or `None` while the entity or an ancestor is unknown.
    pub fn in_world(&self, id: EntityId) -> Option<(NetState, Timestamp)> {
        self.in_world_within(id, MAX_ANCESTORS)
    }

    pub fn in_world_within(&self, id: EntityId, ancestors: usize) -> Option<(NetState, Timestamp)> {
        let entry = &self[id];
        if !entry.has_had_owner() {
            return None;
        }
        if entry.attributes.parent.is_none() {
            return Some((entry.state, entry.captured_at));
        }
        let (parent, parent_at) = self.in_world_within(self.parent(id)?, ancestors.checked_sub(1)?)?;
        let at = parent_at.max(entry.captured_at);
        let meet = |state, from| frame::advanced(state, at.since(from).min(MAX_SKEW).as_secs_f32());
        let world = frame::to_world_frame(meet(parent, parent_at), meet(entry.state, entry.captured_at));
        world.check().is_ok().then_some((world, at))
    }
}

/// For ids that the room itself has just looked up. A caller's id goes through [`Table::get`] first.
impl Index<EntityId> for Table {
    type Output = Entry;

    fn index(&self, id: EntityId) -> &Entry {
        self.slots[id.index()].1.as_ref().expect("the id is of a live entry")
    }
}

impl IndexMut<EntityId> for Table {
    fn index_mut(&mut self, id: EntityId) -> &mut Entry {
        self.slots[id.index()].1.as_mut().expect("the id is of a live entry")
    }
}
