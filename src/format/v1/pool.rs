//! Storage for baselines, which is most of a stream's memory.

use std::ops::{Index, IndexMut};

const CHUNK: usize = 64;

/// A list that grows by small chunks. A `Vec` would either double, and memory per entity is a promise, or
/// copy itself again and again while a stream starts.
#[derive(Debug, Default)]
pub(crate) struct Pool<T> {
    chunks: Vec<Box<[T; CHUNK]>>,
    len: u32,
}

impl<T: Copy> Pool<T> {
    /// Returns the value's place.
    pub fn push(&mut self, value: T) -> u32 {
        let place = self.len;
        match self.chunks.get_mut(place as usize / CHUNK) {
            Some(chunk) => chunk[place as usize % CHUNK] = value,
            None => self.chunks.push(Box::new([value; CHUNK])),
        }
        self.len += 1;
        place
    }

    pub fn len(&self) -> usize {
        self.len as usize
    }

    /// Takes a place that was handed out, or else `u32::MAX` for none.
    #[inline(always)]
    pub fn get(&self, place: u32) -> Option<&T> {
        self.chunks.get(place as usize / CHUNK).map(|chunk| &chunk[place as usize % CHUNK])
    }

    #[inline(always)]
    pub fn get_mut(&mut self, place: u32) -> Option<&mut T> {
        self.chunks.get_mut(place as usize / CHUNK).map(|chunk| &mut chunk[place as usize % CHUNK])
    }
}

impl<T> Index<u32> for Pool<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, place: u32) -> &T {
        &self.chunks[place as usize / CHUNK][place as usize % CHUNK]
    }
}

impl<T> IndexMut<u32> for Pool<T> {
    #[inline(always)]
    fn index_mut(&mut self, place: u32) -> &mut T {
        &mut self.chunks[place as usize / CHUNK][place as usize % CHUNK]
    }
}
