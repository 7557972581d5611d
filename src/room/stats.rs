/// What a [`Room`](super::Room) has turned away so far, counted in updates, and what it holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RoomStats {
    /// Updates from a peer without the winning claim, for a removed entity, or that make no sense.
    /// Every handover causes a few.
    pub ignored: u64,
    /// Updates in another peer's name that did not come from the star's relay.
    pub forged: u64,
    /// Updates whose claim the application vetoed.
    pub vetoed: u64,
    /// Updates beyond the room's limits.
    pub refused: u64,
    /// The entities that it has now.
    pub entities: usize,
    /// The removals that it remembers by name now, which count toward `max_removals`.
    pub removals: usize,
}
