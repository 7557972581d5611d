//! Hands out the small indices behind entity and peer ids.

use super::id::{EntityId, PeerId, next_generation};

/// An index, and which of its uses is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Handle {
    pub index: u32,
    pub generation: u32,
}

/// A generational table without values: its owner keeps those in lists of its own, hot apart from cold.
#[derive(Debug, Default)]
pub(crate) struct Slots {
    /// Even while the slot is in use.
    generations: Vec<u32>,
    free: Vec<u32>,
}

impl Slots {
    /// Takes the slot that was freed last, or else a new one at the end.
    pub fn insert(&mut self) -> Handle {
        let index = self.free.pop().unwrap_or_else(|| {
            self.generations.push(u32::MAX);
            self.generations.len() as u32 - 1
        });
        let generation = &mut self.generations[index as usize];
        *generation = next_generation(*generation);
        Handle { index, generation: *generation }
    }

    pub fn remove(&mut self, index: u32) {
        debug_assert!(self.is_used(index));
        self.generations[index as usize] = next_generation(self.generations[index as usize]);
        self.free.push(index);
    }

    #[inline(always)]
    pub fn contains(&self, handle: impl Into<Handle>) -> bool {
        let Handle { index, generation } = handle.into();
        // A handle that was made from a number may name a free slot.
        generation.is_multiple_of(2) && self.generations.get(index as usize) == Some(&generation)
    }

    #[inline(always)]
    pub fn is_used(&self, index: u32) -> bool {
        self.generations[index as usize].is_multiple_of(2)
    }

    /// The handle of a slot that is in use.
    pub fn handle(&self, index: u32) -> Handle {
        debug_assert!(self.is_used(index));
        Handle { index, generation: self.generations[index as usize] }
    }

    /// The slots in use, in order.
    pub fn used(&self) -> impl Iterator<Item = u32> {
        (0..self.generations.len() as u32).filter(|&index| self.is_used(index))
    }

    pub fn len(&self) -> usize {
        self.generations.len() - self.free.len()
    }
}

macro_rules! convert {
    ($($id:ident),*) => {$(
        impl From<$id> for Handle {
            #[inline(always)]
            fn from($id { index, generation }: $id) -> Self {
                Self { index, generation }
            }
        }

        impl From<Handle> for $id {
            fn from(Handle { index, generation }: Handle) -> Self {
                Self { index, generation }
            }
        }
    )*};
}

convert!(EntityId, PeerId);
