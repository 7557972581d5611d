/// A small handle to an entity, valid with the sender, receiver or room that gave it out.
///
/// A handle never refers to a later entity that took its place. Across the network an entity is
/// known by its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EntityId {
    pub(crate) index: u32,
    pub(crate) generation: u32,
}

impl EntityId {
    /// A dense index for the caller's own arrays. It is used again once the entity is gone.
    pub fn index(self) -> usize {
        self.index as usize
    }
}

/// A small handle to a peer, valid with the sender or room that gave it out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PeerId {
    pub(crate) index: u32,
    pub(crate) generation: u32,
}

impl PeerId {
    /// A dense index for the caller's own arrays. It is used again once the peer is gone.
    pub fn index(self) -> usize {
        self.index as usize
    }
}

/// An index and a generation share the 53 bits that an `f64` holds exactly.
const INDEX_BITS: u32 = 25;
const GENERATION_BITS: u32 = 28;

pub(crate) fn next_generation(generation: u32) -> u32 {
    generation.wrapping_add(1) % (1 << GENERATION_BITS)
}

macro_rules! as_number {
    ($($id:ident),*) => {$(
        impl $id {
            /// The handle as a number below 2⁵³, which an `f64` holds exactly, for bindings to other languages.
            pub fn to_bits(self) -> u64 {
                debug_assert!(self.index >> INDEX_BITS == 0 && self.generation >> GENERATION_BITS == 0);
                u64::from(self.generation) << INDEX_BITS | u64::from(self.index)
            }

            /// The inverse of [`to_bits`](Self::to_bits), or `None` from 2⁵³ up. An arbitrary number is safe to
            /// use: unless it happens to match a real handle, it acts like the handle of something that is gone.
            pub fn from_bits(bits: u64) -> Option<Self> {
                let (index, generation) = (bits % (1 << INDEX_BITS), bits >> INDEX_BITS);
                (generation >> GENERATION_BITS == 0)
                    .then_some(Self { index: index as u32, generation: generation as u32 })
            }
        }
    )*};
}

as_number!(EntityId, PeerId);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_handle_survives_an_f64_and_its_generation_then_starts_again() {
        let last = EntityId {
            index: (1 << INDEX_BITS) - 1,
            generation: next_generation((1 << GENERATION_BITS) - 2),
        };
        assert_eq!(EntityId::from_bits(last.to_bits() as f64 as u64), Some(last));
        assert_eq!(EntityId::from_bits(last.to_bits() + 1), None);
        assert_eq!(next_generation(last.generation), 0);
    }
}
