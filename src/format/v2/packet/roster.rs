//! Which entities a packet has. Most ticks update the same ones, so it says how they differ from an earlier packet's.

use std::ops::Range;

use super::block::{Block, members};
use super::cast::Cast;
use super::{MAX_UPDATES, SHORT_REACH};
use crate::format::bits::{BitReader, BitWriter};
use crate::format::cpu::accelerated;
use crate::format::packet_error::PacketError;

/// The roster of an acknowledged packet, which is this far before the horizon.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reference<'a> {
    pub distance: u64,
    pub roster: &'a [Block],
}

#[derive(Debug, Default)]
pub(crate) struct RosterWriter {
    /// The places in the reference of the entities that the roster lacks.
    dropped: Vec<u32>,
    added: Vec<Range<u32>>,
}

/// The order of a code for so many gaps that add up to `total`.
fn gap_order(total: u32, count: u32) -> u32 {
    (3 * total / (4 * count + 4)).max(1).ilog2()
}

impl RosterWriter {
    /// Writes the shortest of three forms: a bit for each of the cast, the anchor's roster again, or edits.
    #[inline]
    pub fn write(
        &mut self,
        writer: &mut BitWriter,
        roster: &[Block],
        reference: Option<Reference>,
        cast: &Cast,
    ) {
        /// Edits never beat a bitmap this narrow.
        const NARROW: u32 = 12;
        let (start, is_same) =
            (writer.bits(), reference.is_some_and(|it| it.distance == 0 && it.roster == roster));
        // An empty cast has no flag for a bitmap.
        let bitmap = if is_same || cast.len() == 0 { None } else { cast.bitmap_of(roster) };
        if bitmap.is_none() || cast.len() > NARROW {
            writer.put(0, u32::from(cast.len() > 0));
            writer.put_flag(is_same);
            if !is_same {
                accelerated(
                    #[inline(always)]
                    || {
                        writer.aside(
                            #[inline(always)]
                            |writer| self.write_edits(writer, roster, reference),
                        )
                    },
                );
            }
        }
        if let Some(bitmap) =
            bitmap.filter(|_| cast.len() <= NARROW || writer.bits() > start + cast.len() as usize)
        {
            writer.rewind(start);
            writer.put_flag(true);
            writer.put_wide(bitmap, cast.len());
        }
    }

    #[inline(always)]
    fn write_edits(&mut self, writer: &mut BitWriter, roster: &[Block], reference: Option<Reference>) {
        let listed = self.compare(roster, reference.map_or(&[], |reference| reference.roster));
        let head = self.dropped.iter().zip(0..).take_while(|&(&place, at)| place == at).count();
        let tail = self.dropped[head..]
            .iter()
            .rev()
            .zip((0..listed).rev())
            .take_while(|&(&place, at)| place == at)
            .count();
        let dropped = &self.dropped[head..self.dropped.len() - tail];
        let runs: u32 = roster.iter().map(|block| (block.members & !(block.members << 1)).count_ones()).sum();
        match reference.filter(|_| dropped.len() + self.added.len() < runs as usize) {
            Some(reference) => {
                writer.put_number(reference.distance + 1, 1);
                [head, tail].into_iter().for_each(|trimmed| writer.put_number(trimmed as u64, 0));
                writer.put_number(dropped.len() as u64, 1);
                let (mut next, order) =
                    (head as u32, gap_order(listed - (head + tail) as u32, dropped.len() as u32));
                for &place in dropped {
                    writer.put_number((place - std::mem::replace(&mut next, place + 1)).into(), order);
                }
            }
            None => {
                writer.put_number(0, 1);
                self.compare(roster, &[]);
            }
        }
        writer.put_number(self.added.len() as u64, 1);
        if let Some((first, last)) = self.added.first().zip(self.added.last()) {
            let start = if self.added.len() > 4 { first.start } else { 0 };
            let (mut next, order) = (0, gap_order(last.start - start, self.added.len() as u32 - 1));
            writer.put_number(order.into(), 2);
            for run in &self.added {
                writer.put_number((run.start - std::mem::replace(&mut next, run.end + 1)).into(), order);
                writer.put_number((run.end - run.start - 1).into(), 0);
            }
        }
    }

    /// Finds what was dropped and added, and returns how many entities the reference has.
    #[inline(always)]
    fn compare(&mut self, roster: &[Block], reference: &[Block]) -> u32 {
        self.dropped.clear();
        self.added.clear();
        let mut listed = 0;
        for_each_pair(
            roster,
            reference,
            #[inline(always)]
            |first, new, old| {
                for bit in members(Block { first: 0, members: old & !new }) {
                    self.dropped.push(listed + (old & !(u32::MAX << bit)).count_ones());
                }
                listed += old.count_ones();
                let added = new & !old;
                let starts = members(Block { first, members: added & !(added << 1) });
                for (start, last) in starts.zip(members(Block { first, members: added & !(added >> 1) })) {
                    match self.added.last_mut().filter(|run| run.end == start) {
                        Some(run) => run.end = last + 1,
                        None => self.added.push(start..last + 1),
                    }
                }
            },
        );
        listed
    }
}

/// Visits each block that either roster has, with its members in both.
#[inline(always)]
fn for_each_pair(mut left: &[Block], mut right: &[Block], mut visit: impl FnMut(u32, u32, u32)) {
    while let Some(first) = left.first().into_iter().chain(right.first()).map(|block| block.first).min() {
        let take = |roster: &mut &[Block]| match **roster {
            [block, ..] if block.first == first => {
                *roster = &roster[1..];
                block.members
            }
            _ => 0,
        };
        visit(first, take(&mut left), take(&mut right));
    }
}

/// Why a roster could not be read.
#[derive(Debug)]
pub(crate) enum RosterError {
    Packet(PacketError),
    /// The packet that it builds on is no longer kept.
    MissingReference,
}

impl From<PacketError> for RosterError {
    fn from(error: PacketError) -> Self {
        Self::Packet(error)
    }
}

/// Reads rosters, and keeps the memory for it.
#[derive(Debug, Default)]
pub(crate) struct RosterReader {
    pub roster: Vec<Block>,
    kept: Vec<Block>,
    added: Vec<Block>,
}

impl RosterReader {
    /// Replaces `roster`. `reference` gives the one that is so far before the horizon.
    #[inline]
    pub fn read<'a>(
        &mut self,
        reader: &mut BitReader,
        cast: &Cast,
        reference: impl Fn(u64) -> Option<&'a [Block]>,
    ) -> Result<(), RosterError> {
        self.roster.clear();
        if cast.len() > 0 && reader.take_flag() {
            self.roster.extend(cast.roster_of(reader.take_wide(cast.len())));
        } else if reader.take_flag() {
            self.roster.extend(reference(0).ok_or(RosterError::MissingReference)?);
        } else {
            self.kept.clear();
            match reader.take_number(1)? {
                0 => {}
                distance if distance > SHORT_REACH => {
                    return Err(reader.malformed("its roster is out of reach").into());
                }
                distance => {
                    self.read_drops(reader, reference(distance - 1).ok_or(RosterError::MissingReference)?)?
                }
            }
            self.read_additions(reader)?;
            for_each_pair(&self.kept, &self.added, |first, kept, added| {
                self.roster.push(Block { first, members: kept | added })
            });
        }
        Ok(())
    }

    fn read_drops(&mut self, reader: &mut BitReader, reference: &[Block]) -> Result<(), PacketError> {
        let listed: u64 = reference.iter().map(|block| u64::from(block.members.count_ones())).sum();
        let (head, tail, mut count) =
            (reader.take_number(0)?, reader.take_number(0)?, reader.take_number(1)?);
        let between = listed.checked_sub(head + tail).filter(|&between| count <= between);
        let between = between.ok_or_else(|| reader.malformed("its roster drops more than there is"))?;
        let order = gap_order(between as u32, count as u32);
        let mut next_drop = |from: u64| match count.checked_sub(1) {
            Some(left) => {
                count = left;
                reader.take_number(order).map(|gap| from + gap)
            }
            None => Ok(u64::MAX),
        };
        let (mut passed, mut drop) = (0, next_drop(head)?);
        for &block in reference {
            let end = passed + u64::from(block.members.count_ones());
            // The members from a place in the reference on.
            let from = |place: u64| (passed..place.min(end)).fold(block.members, |rest, _| rest & (rest - 1));
            let mut members = from(head) & !if head + between < end { from(head + between) } else { 0 };
            while drop < end {
                members &= !(from(drop) & from(drop).wrapping_neg());
                drop = next_drop(drop + 1)?;
            }
            self.kept.extend((members != 0).then_some(Block { members, ..block }));
            passed = end;
        }
        if drop == u64::MAX { Ok(()) } else { Err(reader.malformed("its roster drops more than there is")) }
    }

    fn read_additions(&mut self, reader: &mut BitReader) -> Result<(), PacketError> {
        const TOO_MANY: PacketError = PacketError::Limit { what: "updates", limit: MAX_UPDATES };
        self.added.clear();
        let runs = reader.take_number(1)?;
        let order = if runs > 0 { reader.take_number(2)? } else { 0 };
        let (mut next, mut total) = (0, 0);
        for _ in 0..runs {
            let start = next + reader.take_number(order.min(24) as u32)?;
            let length = reader.take_number(0)? + 1;
            total += length;
            if total > MAX_UPDATES as u64 {
                return Err(reader.check().err().unwrap_or(TOO_MANY));
            }
            if order > 24 || start + length > 1 << 24 {
                return Err(reader.malformed("an entity's number is out of range"));
            }
            (start..start + length).for_each(|number| Block::append(&mut self.added, number as u32));
            next = start + length + 1;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_roster_comes_back_from_any_reference() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut rosters, mut read, mut padded) =
            (RosterWriter::default(), RosterReader::default(), Vec::new());
        for _ in 0..2000 {
            let (span, share, churn) = (1 << random.u32(2..10), random.f32(), random.f32().powi(4));
            let (mut roster, mut reference) = (Vec::new(), Vec::new());
            let (shift, mut cast) = (random.u32(..span / 2), Cast::default());
            for number in 0..span {
                let was_there = random.f32() < share;
                if was_there && number < span - shift {
                    Block::append(&mut reference, number);
                }
                if was_there != (random.f32() < churn) && number >= shift / 2 {
                    Block::append(&mut roster, number);
                }
            }
            [&reference, &roster].into_iter().take(random.usize(..3)).for_each(|seen| cast.note(seen));
            let (mut buffer, distance) = ([0; 2048], random.u64(..2));
            let mut writer = BitWriter::new(&mut buffer);
            rosters.write(&mut writer, &roster, Some(Reference { distance, roster: &reference }), &cast);
            let mut reader = BitReader::new(writer.finish(), &mut padded);
            read.read(&mut reader, &cast, |asked| (asked == distance).then_some(&reference[..])).unwrap();
            assert_eq!((&read.roster, reader.finish()), (&roster, Ok(())));
        }
    }
}
