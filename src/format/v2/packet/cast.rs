//! The few entities that a small game keeps updating, so that a roster can be a bit for each.

use super::block::Block;

/// The entities of the last second or two of packets, as long as they lie within 64 numbers.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cast {
    first: u32,
    recent: u64,
    earlier: u64,
}

impl Cast {
    /// Forgets the entities that have not been seen since the last call.
    pub fn aged(self) -> Self {
        Self { recent: 0, earlier: self.recent, ..self }
    }

    #[inline]
    pub fn note(&mut self, roster: &[Block]) {
        if self.mask_of(roster).is_none() {
            *self = Self { first: roster[0].first, ..Self::default() };
        }
        self.recent |= self.mask_of(roster).unwrap_or(0);
    }

    #[inline]
    fn mask_of(&self, roster: &[Block]) -> Option<u64> {
        roster.iter().try_fold(0, |mask, block| {
            Some(mask | u64::from(block.members).checked_shl(block.first.checked_sub(self.first)?)?)
        })
    }

    #[inline]
    pub fn len(&self) -> u32 {
        (self.recent | self.earlier).count_ones()
    }

    /// A mask for each member, in order.
    #[inline]
    fn members(&self) -> impl Iterator<Item = u64> + use<> {
        let rests =
            std::iter::successors(Some(self.recent | self.earlier), |rest| Some(rest & rest.wrapping_sub(1)));
        rests.take_while(|&rest| rest != 0).map(|rest| rest & rest.wrapping_neg())
    }

    /// A bit for each member, unless the roster has others.
    #[inline]
    pub fn bitmap_of(&self, roster: &[Block]) -> Option<u64> {
        let mask = self.mask_of(roster).filter(|mask| mask & !(self.recent | self.earlier) == 0)?;
        Some(
            self.members()
                .zip(0..)
                .fold(0, |bitmap, (member, at)| bitmap | u64::from(mask & member != 0) << at),
        )
    }

    #[inline]
    pub fn roster_of(&self, bitmap: u64) -> impl Iterator<Item = Block> + use<> {
        let mask = self.members().zip(0..).fold(0, |mask, (member, at)| mask | (member * (bitmap >> at & 1)));
        let blocks =
            [0, 32].map(|offset| Block { first: self.first + offset, members: (mask >> offset) as u32 });
        blocks.into_iter().filter(|block| block.members != 0)
    }
}
