//! Keeps track of where the entities are, for as long as some peer has an interest.

use super::entities::World;
use super::grid::Grid;
use super::interest::Interest;
use crate::state::{NetState, SparseMap};

/// An entity with more ancestors than this, or in a circle of them, has no position.
const MAX_ANCESTORS: usize = 16;

#[derive(Debug, Default)]
pub(crate) struct Locator {
    grid: Option<Grid>,
    /// The entities whose states are relative to a parent. Each is where its topmost ancestor is.
    attached: SparseMap<()>,
    /// Counts the updates that may have moved something.
    pub version: u64,
    reaches: Vec<f64>,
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
            self.update(world, world.ids.used(), state_of, drop);
        }
    }

    /// Moves these entities, and reports each that has gained or lost its position.
    pub fn update(
        &mut self,
        world: &World,
        changed: impl Iterator<Item = u32>,
        state_of: impl Fn(u32) -> NetState,
        mut reclassified: impl FnMut(u32),
    ) {
        let Some(grid) = &mut self.grid else { return };
        self.version += 1;
        let mut set = |index, position: Option<[f32; 3]>| {
            if grid.contains(index) != position.is_some() {
                reclassified(index);
            }
            grid.set(index, position);
        };
        for index in changed {
            let is_live = world.ids.is_used(index);
            if is_live && world.status[index as usize].has_parent {
                self.attached.insert(index, ());
            } else {
                self.attached.remove(index);
                set(index, is_live.then(|| position(&state_of(index))).flatten());
            }
        }
        for (index, ()) in self.attached.iter() {
            set(index, root_of(world, index).and_then(|root| position(&state_of(root))));
        }
    }

    pub(super) fn grid(&self) -> Option<&Grid> {
        self.grid.as_ref()
    }
}

fn root_of(world: &World, mut index: u32) -> Option<u32> {
    for _ in 0..=MAX_ANCESTORS {
        match &world.details[index as usize].attributes.parent {
            Some(parent) => index = world.find(parent)?.index,
            None => return Some(index),
        }
    }
    None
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
