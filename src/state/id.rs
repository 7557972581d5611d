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
