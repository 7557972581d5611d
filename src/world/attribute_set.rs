use crate::state::Attributes;

/// A set of the fields of [`Attributes`]. Packets carry these bits as they are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct AttributeSet(pub u16);

impl AttributeSet {
    pub const COUNT: usize = 9;
    pub const OWNER: usize = 0;
    pub const EPOCH: usize = 1;
    pub const HOLDER: usize = 2;
    pub const PARENT: usize = 3;
    pub const TELEPORTS: usize = 4;
    pub const DATA: usize = 5;
    pub const INPUT: usize = 6;
    pub const DESCRIPTION: usize = 7;
    pub const ROOM: usize = 8;

    pub fn from_fn(mut contains: impl FnMut(usize) -> bool) -> Self {
        Self((0..Self::COUNT).fold(0, |bits, field| bits | u16::from(contains(field)) << field))
    }

    /// The fields in which two sets of attributes differ.
    pub fn between(a: &Attributes, b: &Attributes) -> Self {
        let differs = [
            a.owner != b.owner,
            a.epoch != b.epoch,
            a.holder != b.holder,
            a.parent != b.parent,
            a.teleports != b.teleports,
            a.data != b.data,
            a.input != b.input,
            a.description != b.description,
            a.room != b.room,
        ];
        Self::from_fn(|field| differs[field])
    }

    pub fn with(self, field: usize) -> Self {
        Self(self.0 | 1 << field)
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn contains(self, field: usize) -> bool {
        self.0 >> field & 1 == 1
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }
}
