//! Which entities one peer should have.
//!
//! Calls only note what may have changed. It is worked out when the peer is next sent states, so a change
//! that has been undone by then costs nothing.

use super::entities::World;
use super::interest::{Interest, Visibility};
use super::locator::{Locator, locate};
use crate::state::{NetState, SparseMap};

/// The application's own choices for 64 entities in a row, a bit each.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Choices {
    shown: u64,
    hidden: u64,
}

#[derive(Debug, Default)]
pub(crate) struct Relevance {
    choices: SparseMap<Choices>,
    interest: Option<Interest>,
    /// The entities in its range, in order, and the version of the locator that they were found in.
    near: Vec<u32>,
    located: Option<u64>,
    /// The entities whose relevance may have changed. A long list gives way to looking at all.
    doubtful: Vec<u32>,
    is_any_certain: bool,
}

impl Relevance {
    pub fn interest(&self) -> Option<Interest> {
        self.interest
    }

    pub fn set_interest(&mut self, interest: Option<Interest>) {
        if self.interest.is_some() != interest.is_some() {
            self.is_any_certain = false;
            self.near = Vec::new();
        }
        self.interest = interest;
        self.located = None;
    }

    pub fn choice(&self, index: u32) -> Option<bool> {
        let (choices, bit) = (self.choices.get(index / 64)?, 1 << (index % 64));
        ((choices.shown | choices.hidden) & bit != 0).then_some(choices.shown & bit != 0)
    }

    /// Overrides the rules for an entity, or stops doing so. Returns whether that is a change.
    pub fn choose(&mut self, world: &World, index: u32, choice: Option<bool>) -> bool {
        if self.choice(index) == choice {
            return false;
        }
        let (choices, bit) =
            (self.choices.get_or_insert_with(index / 64, Choices::default), 1 << (index % 64));
        choices.shown = choices.shown & !bit | if choice == Some(true) { bit } else { 0 };
        choices.hidden = choices.hidden & !bit | if choice == Some(false) { bit } else { 0 };
        if *choices == Choices::default() {
            self.choices.remove(index / 64);
        }
        self.doubt(world, &[index]);
        true
    }

    /// Has these entities looked at again.
    pub fn doubt(&mut self, world: &World, entities: &[u32]) {
        self.is_any_certain &= self.doubtful.len() + entities.len() <= 256 + world.status.len() / 16;
        if self.is_any_certain {
            self.doubtful.extend(entities);
        }
    }

    pub fn is_settled(&self, locator: &Locator) -> bool {
        let is_located = self.interest.is_none() || self.located == Some(locator.version);
        self.is_any_certain && self.doubtful.is_empty() && is_located
    }

    /// Lists the entities that the peer should have and `has` not, or the other way round, in order.
    pub fn settle(
        &mut self,
        world: &World,
        locator: &Locator,
        has: impl Fn(u32) -> bool,
        changes: &mut Vec<u32>,
    ) {
        self.locate(locator, changes);
        changes.clear();
        changes.extend(
            self.candidates(world).filter(|&index| self.includes(world, locator, index) != has(index)),
        );
        changes.sort_unstable();
        changes.dedup();
        self.is_any_certain = true;
        self.doubtful.clear();
        self.doubtful.shrink_to(256);
    }

    /// Whether the peer `has` just what it should, with the changes of the open round.
    pub fn is_current(&self, world: &World, locator: &Locator, has: impl Fn(u32) -> bool) -> bool {
        let may_have_moved =
            self.interest.is_some() && (world.has_changes() || self.located != Some(locator.version));
        let reclassified = world.reclassified.iter().copied().filter(|&index| world.ids.is_used(index));
        !may_have_moved
            && self
                .candidates(world)
                .chain(reclassified)
                .all(|index| self.includes(world, locator, index) == has(index))
    }

    /// The entities whose relevance may have changed.
    fn candidates(&self, world: &World) -> impl Iterator<Item = u32> {
        let all = if self.is_any_certain { 0..0 } else { 0..world.status.len() as u32 };
        all.chain(self.doubtful.iter().copied()).filter(|&index| world.ids.is_used(index))
    }

    /// Finds what is in range, and doubts whatever has come or gone.
    fn locate(&mut self, locator: &Locator, found: &mut Vec<u32>) {
        let Some((interest, grid)) = self.interest.zip(locator.grid()) else { return };
        if self.located.replace(locator.version) == Some(locator.version) {
            return;
        }
        let radius = f64::from(interest.radius);
        found.clear();
        grid.visit_near(interest.centre, interest.reach(), |index, squared| {
            if squared <= radius * radius || self.near.binary_search(&index).is_ok() {
                found.push(index);
            }
        });
        found.sort_unstable();
        if *found != self.near {
            self.doubtful.extend(missing_from(found, &self.near).chain(missing_from(&self.near, found)));
            self.near.clone_from(found);
            self.near.shrink_to(4 * found.len() + 64);
        }
    }

    /// What [`includes`](Self::includes) will say once the open round has closed. `has` is whether the peer has it.
    pub fn will_include(
        &self,
        world: &World,
        index: u32,
        has: bool,
        state_of: impl Fn(u32) -> NetState,
    ) -> bool {
        let status = &world.status[index as usize];
        self.choice(index).unwrap_or_else(|| match (status.visibility, self.interest) {
            (Visibility::Everyone, _) => true,
            (Visibility::Hidden, _) => false,
            (Visibility::ByInterest, None) => !world.is_hidden_by_default,
            (Visibility::ByInterest, Some(interest)) => match locate(world, index, state_of) {
                Some(position) => interest.covers(position, has),
                None => !status.has_parent && !world.is_hidden_by_default,
            },
        })
    }

    pub fn includes(&self, world: &World, locator: &Locator, index: u32) -> bool {
        let status = &world.status[index as usize];
        self.choice(index).unwrap_or_else(|| match status.visibility {
            Visibility::Everyone => true,
            Visibility::Hidden => false,
            Visibility::ByInterest => match self.interest.and(locator.grid()) {
                // A rider whose carrier is nowhere is in nobody's range.
                Some(grid) if grid.contains(index) || status.has_parent => {
                    self.near.binary_search(&index).is_ok()
                }
                _ => !world.is_hidden_by_default,
            },
        })
    }
}

/// The members of `all` that `some` lacks. Both are in order.
fn missing_from<'a>(some: &'a [u32], all: &'a [u32]) -> impl Iterator<Item = u32> {
    let mut rest = some.iter().peekable();
    all.iter().copied().filter(move |&index| {
        while rest.next_if(|&&other| other < index).is_some() {}
        rest.peek() != Some(&&index)
    })
}
