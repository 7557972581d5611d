/// How a binary packet was made, from [`Receiver::inspect`](crate::Receiver::inspect).
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Inspection {
    /// The packet's updates and removals, in order.
    pub updates: Vec<InspectedUpdate>,
    /// The bits spent on each part, which add up to the packet's size. The labels are for people to read.
    pub bits: Vec<(&'static str, usize)>,
    /// The bits spent on each of the game's fields in version 2, in the order of the schema. They are among those
    /// of the part "fields", whose rest says which updates have any.
    pub field_bits: Vec<usize>,
    /// Each entropy-coded symbol, for fitting codes. In version 1 it is the place of its digit among all those of
    /// `schema/code-lengths.txt`. In version 2 it is `(844 * kind + place) * 432 + symbol`.
    pub symbols: Vec<usize>,
}

/// One entity's part of an [`Inspection`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct InspectedUpdate {
    /// The entity's number on the wire.
    pub index: u32,
    /// Its name, if the receiver knows one.
    pub name: Option<String>,
    /// The packet that the update is coded against; none for a full state or a removal.
    pub baseline: Option<u64>,
    /// The size of the update.
    pub bits: usize,
}
