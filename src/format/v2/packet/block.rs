//! Sets of entity numbers, as masks.

/// The members of a roster among 32 entity numbers in a row. A roster is a list of these, in order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Block {
    /// A multiple of 32.
    pub first: u32,
    pub members: u32,
}

/// The numbers that a mask has, in order.
#[inline(always)]
pub(crate) fn members(Block { first, mut members }: Block) -> impl Iterator<Item = u32> + Clone {
    std::iter::from_fn(move || {
        let lowest = (members != 0).then(|| first + members.trailing_zeros())?;
        members &= members - 1;
        Some(lowest)
    })
}

impl Block {
    /// Adds a number that is above all those in the roster.
    #[inline(always)]
    pub fn append(roster: &mut Vec<Self>, number: u32) {
        let (first, bit) = (number & !31, 1 << (number % 32));
        match roster.last_mut().filter(|last| last.first == first) {
            Some(last) => last.members |= bit,
            None => roster.push(Self { first, members: bit }),
        }
    }

    /// Makes a roster of numbers that are in order.
    #[inline(always)]
    pub fn list(roster: &mut Vec<Self>, mut numbers: &[u32]) {
        roster.clear();
        while let Some(first) = numbers.first().map(|number| number & !31) {
            let mut members = 0;
            while let [number, rest @ ..] = numbers
                && number - first < 32
            {
                members |= 1 << (number - first);
                numbers = rest;
            }
            roster.push(Self { first, members });
        }
    }

    /// Takes out the highest number.
    pub fn remove_last(roster: &mut Vec<Self>) {
        if let Some(last) = roster.last_mut() {
            last.members ^= 1 << last.members.ilog2();
            roster.pop_if(|last| last.members == 0);
        }
    }
}
