//! Keeps track of where the entities are, for as long as some peer has an interest.

use std::collections::BTreeSet;

use super::entities::World;
use super::grid::Grid;
use super::interest::Interest;
use crate::state::{NetState, SparseMap};

/// An entity with more ancestors than this, or in a circle of them, has no position.
const MAX_ANCESTORS: usize = 16;
/// Stands for the root of those, and of an entity whose parent is missing.
const NO_ROOT: u32 = u32::MAX;

#[derive(Debug, Default)]
pub(crate) struct Locator {
    grid: Option<Grid>,
    /// An entity with a parent is where its root is, the topmost ancestor. These are each such entity's
    /// root, and each root's riders.
    roots: SparseMap<u32>,
    riders: SparseMap<BTreeSet<u32>>,
    /// Counts the updates that may have moved something.
    pub version: u64,
    reaches: Vec<f64>,
    stale: Vec<u32>,
}

impl Locator {
    /// Fits the cells to the peers' interests. `state_of` gives an entity's latest state.
    pub fn fit(
        &mut self,
        world: &World,
        interests: impl Iterator<Item = Interest>,
        state_of: impl Fn(u32) -> NetState,
    ) {
        self.reaches.clear();
        self.reaches.extend(interests.map(|interest| interest.reach().max(1e-6)));
        if self.reaches.is_empty() {
            *self = Self { version: self.version, ..Self::default() };
            return;
        }
        let middle = self.reaches.len() / 2;
        let reach = *self.reaches.select_nth_unstable_by(middle, f64::total_cmp).1;
        if self.grid.as_ref().is_none_or(|grid| !(0.5..=2.0).contains(&(reach / grid.cell_size))) {
            self.grid = Some(Grid::new(reach));
            self.version += 1;
            world.ids.used().for_each(|index| _ = self.place(world, index, &state_of));
        }
    }

    /// Follows the changes of the open round, and lists each entity that has gained or lost its position.
    pub fn update(&mut self, world: &World, state_of: impl Fn(u32) -> NetState, reclassified: &mut Vec<u32>) {
        if self.grid.is_none() {
            return;
        }
        self.version += 1;
        let changed = || world.changed.iter().chain(&world.reclassified).copied();
        // First the roots whose riders may have moved or have another root, and then those riders.
        let mut stale = std::mem::take(&mut self.stale);
        stale.clear();
        if self.riders.len() > 0 {
            stale.extend(changed().filter(|&index| self.riders.get(index).is_some()));
            stale.extend(world.reclassified.iter().filter_map(|&index| self.roots.get(index)));
            stale.extend(world.reclassified.first().map(|_| NO_ROOT));
            stale.sort_unstable();
            stale.dedup();
        }
        let roots = stale.len();
        for at in 0..roots {
            stale.extend(self.riders.get(stale[at]).into_iter().flatten());
        }
        let moved = changed().chain(stale[roots..].iter().copied());
        reclassified.extend(moved.filter(|&index| self.place(world, index, &state_of)));
        self.stale = stale;
    }

    /// Returns whether the entity has gained or lost its position.
    fn place(&mut self, world: &World, index: u32, state_of: impl Fn(u32) -> NetState) -> bool {
        let is_live = world.ids.is_used(index);
        let root = (is_live && world.status[index as usize].has_parent).then(|| root_of(world, index));
        if self.roots.get(index) != root.as_ref() {
            self.set_root(index, root);
        }
        let located = root.or(is_live.then_some(index)).filter(|&located| located != NO_ROOT);
        let position = located.and_then(|located| position(&state_of(located)));
        self.grid.as_mut().is_some_and(|grid| {
            let had_position = grid.contains(index);
            grid.set(index, position);
            had_position != position.is_some()
        })
    }

    fn set_root(&mut self, index: u32, root: Option<u32>) {
        if let Some(before) = self.roots.remove(index) {
            self.riders[before].remove(&index);
            if self.riders[before].is_empty() {
                self.riders.remove(before);
            }
        }
        if let Some(root) = root {
            self.roots.insert(index, root);
            self.riders.get_or_insert_with(root, BTreeSet::new).insert(index);
        }
    }

    pub(super) fn grid(&self) -> Option<&Grid> {
        self.grid.as_ref()
    }
}

/// Where an entity is by its latest state, or by its topmost ancestor's.
pub(super) fn locate(world: &World, index: u32, state_of: impl Fn(u32) -> NetState) -> Option<[f32; 3]> {
    Some(root_of(world, index)).filter(|&root| root != NO_ROOT).and_then(|root| position(&state_of(root)))
}

fn root_of(world: &World, mut index: u32) -> u32 {
    for _ in 0..=MAX_ANCESTORS {
        let Some(name) = &world.details[index as usize].attributes.parent else { return index };
        let Some(parent) = world.find(name) else { break };
        index = parent.index;
    }
    NO_ROOT
}

fn position(state: &NetState) -> Option<[f32; 3]> {
    let lift = |[x, y]: [f32; 2]| [x, y, 0.0];
    match state {
        NetState::Empty => None,
        NetState::Body2(body) => Some(lift(body.position)),
        NetState::Mover2(mover) => Some(lift(mover.position)),
        NetState::Body3(body) => Some(body.position),
        NetState::Mover3(mover) => Some(mover.position),
    }
}
