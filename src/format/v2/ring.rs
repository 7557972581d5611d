//! An entity's recent states, at either end.

use std::ops::{Index, IndexMut};

use crate::format::cpu::prefetch;

/// The rings of more entities than this do not stay in the caches from tick to tick, so prefetching pays.
pub(super) const CACHED_RINGS: usize = 2048;

/// A queue that is indexed by age: 0 is the newest. Its size is a power of two, so a look-up is one mask.
#[derive(Debug)]
pub(super) struct Ring<T> {
    slots: Box<[T]>,
    newest: u32,
    len: u32,
}

impl<T> Default for Ring<T> {
    fn default() -> Self {
        Self { slots: Box::default(), newest: 0, len: 0 }
    }
}

impl<T: Copy + Default> Ring<T> {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len as usize
    }

    #[inline(always)]
    pub fn capacity(&self) -> usize {
        self.slots.len()
    }

    /// The capacity after one more push. What moves at all soon has several states.
    pub fn next_capacity(&self) -> usize {
        match self.len() {
            len if len < self.capacity() => self.capacity(),
            0 => 1,
            len => (2 * len).max(8),
        }
    }

    #[inline(always)]
    pub fn get(&self, age: usize) -> Option<&T> {
        (age < self.len()).then(|| &self[age])
    }

    /// Adds a newest element, which holds anything until the caller fills it.
    #[inline(always)]
    pub fn push(&mut self) -> &mut T {
        if self.len() == self.capacity() {
            self.reallocate(self.next_capacity());
        }
        self.newest = self.newest.wrapping_add(1);
        self.len += 1;
        &mut self[0]
    }

    /// Starts to load the element of this age. At −1 it is the one that the next push overwrites.
    #[inline(always)]
    pub fn prefetch(&self, age: isize) {
        let place = (self.newest as usize).wrapping_sub(age as usize) & self.slots.len().wrapping_sub(1);
        self.slots.get(place).into_iter().for_each(prefetch);
    }

    /// Keeps at most this many of the newest.
    #[inline(always)]
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len as u32);
    }

    pub fn shrink_to_fit(&mut self) {
        self.reallocate(self.len().next_power_of_two());
    }

    #[cold]
    fn reallocate(&mut self, capacity: usize) {
        self.slots = (0..capacity).rev().map(|age| self.get(age).copied().unwrap_or_default()).collect();
        self.newest = capacity as u32 - 1;
    }
}

impl<T> Ring<T> {
    #[inline(always)]
    fn place(&self, age: usize) -> usize {
        debug_assert!(age < self.len as usize);
        (self.newest as usize).wrapping_sub(age) & self.slots.len().wrapping_sub(1)
    }
}

impl<T> Index<usize> for Ring<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, age: usize) -> &T {
        &self.slots[self.place(age)]
    }
}

impl<T> IndexMut<usize> for Ring<T> {
    #[inline(always)]
    fn index_mut(&mut self, age: usize) -> &mut T {
        &mut self.slots[self.place(age)]
    }
}
