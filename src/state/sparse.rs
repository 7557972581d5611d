//! A map from entity indices, whose memory follows its entries rather than the highest index.

use std::num::NonZero;
use std::ops::{Index, IndexMut};

use rustc_hash::FxHashMap;

/// Low indices live in an array for as long as about half of them are used, and the others in a hash map.
/// So a peer that sees a whole world pays for no hashing, and one that sees a corner of it for no array.
#[derive(Debug)]
pub(crate) struct SparseMap<V> {
    dense: Vec<Option<V>>,
    /// Only indices beyond `dense`.
    scattered: FxHashMap<u32, V>,
    len: usize,
}

impl<V> Default for SparseMap<V> {
    fn default() -> Self {
        Self { dense: Vec::new(), scattered: FxHashMap::default(), len: 0 }
    }
}

impl<V> SparseMap<V> {
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn get(&self, index: u32) -> Option<&V> {
        match self.dense.get(index as usize) {
            Some(value) => value.as_ref(),
            None => self.scattered.get(&index),
        }
    }

    #[inline(always)]
    pub fn get_mut(&mut self, index: u32) -> Option<&mut V> {
        match self.dense.get_mut(index as usize) {
            Some(value) => value.as_mut(),
            None => self.scattered.get_mut(&index),
        }
    }

    /// Visits the values that there are among the 32 indices from `first` on that `mask` has, with their bits in it.
    #[inline(always)]
    pub fn for_each_in_mask(&mut self, first: u32, mut mask: u32, mut visit: impl FnMut(u32, &mut V)) {
        let bits = std::iter::from_fn(|| {
            let lowest = NonZero::new(mask)?.trailing_zeros();
            mask &= mask - 1;
            Some(lowest)
        });
        if let Some(values) = self.dense.get_mut(first as usize..).and_then(<[_]>::first_chunk_mut::<32>) {
            for bit in bits {
                values[bit as usize].iter_mut().for_each(|value| visit(bit, value));
            }
        } else {
            for bit in bits {
                self.get_mut(first + bit).into_iter().for_each(|value| visit(bit, value));
            }
        }
    }

    #[inline(always)]
    pub fn get_or_insert_with(&mut self, index: u32, make: impl FnOnce() -> V) -> &mut V {
        if (index as usize) < self.dense.len() {
            return self.dense[index as usize].get_or_insert_with(|| {
                self.len += 1;
                make()
            });
        }
        self.get_or_insert_beyond(index, make)
    }

    #[inline(never)]
    fn get_or_insert_beyond(&mut self, index: u32, make: impl FnOnce() -> V) -> &mut V {
        if self.suits_dense(index) {
            self.extend_dense(index);
            return self.get_or_insert_with(index, make);
        }
        self.scattered.entry(index).or_insert_with(|| {
            self.len += 1;
            make()
        })
    }

    fn suits_dense(&self, index: u32) -> bool {
        (index as usize) < 2 * self.len + 16
    }

    fn extend_dense(&mut self, index: u32) {
        while self.dense.len() <= index as usize {
            grow_slowly(&mut self.dense);
            self.dense.push(self.scattered.remove(&(self.dense.len() as u32)));
        }
    }

    pub fn insert(&mut self, index: u32, value: V) {
        if self.suits_dense(index) {
            self.extend_dense(index);
        }
        let replaced = match self.dense.get_mut(index as usize) {
            Some(place) => place.replace(value),
            None => self.scattered.insert(index, value),
        };
        self.len += usize::from(replaced.is_none());
    }

    pub fn remove(&mut self, index: u32) -> Option<V> {
        let value = match self.dense.get_mut(index as usize) {
            Some(place) => place.take(),
            None => self.scattered.remove(&index),
        }?;
        self.len -= 1;
        if self.dense.len().max(self.scattered.capacity()) > 8 * self.len + 256 {
            self.shrink();
        }
        Some(value)
    }

    #[cold]
    fn shrink(&mut self) {
        let dense = (0..).zip(std::mem::take(&mut self.dense));
        self.scattered.extend(dense.filter_map(|(index, value)| Some((index, value?))));
        self.scattered.shrink_to_fit();
    }

    /// The order differs between processors, so it must not reach a packet.
    pub fn iter(&self) -> impl Iterator<Item = (u32, &V)> {
        let dense = (0..).zip(&self.dense).filter_map(|(index, value)| Some((index, value.as_ref()?)));
        dense.chain(self.scattered.iter().map(|(&index, value)| (index, value)))
    }

    /// In the order of [`Self::iter`].
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (u32, &mut V)> {
        let dense = (0..).zip(&mut self.dense).filter_map(|(index, value)| Some((index, value.as_mut()?)));
        dense.chain(self.scattered.iter_mut().map(|(&index, value)| (index, value)))
    }
}

impl<V> Index<u32> for SparseMap<V> {
    type Output = V;

    #[inline(always)]
    fn index(&self, index: u32) -> &V {
        self.get(index).expect("the index is in the map")
    }
}

impl<V> IndexMut<u32> for SparseMap<V> {
    #[inline(always)]
    fn index_mut(&mut self, index: u32) -> &mut V {
        self.get_mut(index).expect("the index is in the map")
    }
}

/// Makes space for one more. A full list grows by a sixteenth, as doubling would waste memory per entity.
pub(crate) fn grow_slowly<T>(list: &mut Vec<T>) {
    if list.len() == list.capacity() {
        list.reserve_exact(list.len() / 16 + 4);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn it_holds_what_a_plain_map_holds_as_it_fills_and_empties() {
        let (mut map, mut model) = (SparseMap::default(), BTreeMap::new());
        let mut random = fastrand::Rng::with_seed(1);
        for (range, share) in [(100_000, 0.5), (2000, 1.0), (2000, 0.0), (300, 0.8), (100_000, 0.0)] {
            for value in 0..20_000 {
                let index = random.u32(..range);
                if random.f32() < share {
                    map.insert(index, value);
                    model.insert(index, value);
                } else {
                    let index = model.range(index..).next().map_or(index, |(&index, _)| index);
                    assert_eq!(map.remove(index), model.remove(&index));
                }
                assert_eq!((map.get(index), map.len()), (model.get(&index), model.len()));
            }
            assert_eq!(map.iter().map(|(index, &value)| (index, value)).collect::<BTreeMap<_, _>>(), model);
            assert!(map.dense.len() + map.scattered.capacity() <= 16 * map.len() + 512);
        }
    }
}
