//! The codes that a sender has chosen for its game.

use super::book::CODES;
use super::family::{CodeMap, FAMILIES, Family, PLACES, families};
use crate::format::bits::{BitReader, BitWriter};
use crate::format::packet_error::PacketError;

/// The kinds of state, each of which has codes of its own.
pub(crate) const KINDS: usize = 4;
/// The busiest few places carry most of a game's symbols. More exceptions would cost more to send than they save.
pub(crate) const MAX_EXCEPTIONS: usize = 48;

/// A place whose code is not its family's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Exception {
    /// Counted through the places of all kinds.
    pub place: u16,
    pub code: u8,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Choice {
    pub families: [u8; KINDS],
    /// In order.
    pub exceptions: Vec<Exception>,
}

impl Choice {
    pub fn codes_of(&self, kind: usize) -> Family {
        let mut codes = families()[usize::from(self.families[kind])];
        for exception in self.exceptions.iter().filter(|it| usize::from(it.place) / PLACES == kind) {
            codes[usize::from(exception.place) % PLACES] = exception.code;
        }
        codes
    }

    pub fn fill(&self, maps: &mut [CodeMap; KINDS]) {
        maps.iter_mut().enumerate().for_each(|(kind, map)| map.fill(&self.codes_of(kind)));
    }

    pub fn write(&self, writer: &mut BitWriter) {
        self.families.into_iter().for_each(|family| writer.put(family.into(), FAMILIES.ilog2()));
        writer.put_number(self.exceptions.len() as u64, 0);
        let mut next = 0;
        for &Exception { place, code } in &self.exceptions {
            writer.put_number((place - std::mem::replace(&mut next, place + 1)).into(), 2);
            writer.put(code.into(), CODES.ilog2());
        }
    }

    /// Replaces this choice, and keeps its memory.
    pub fn read(&mut self, reader: &mut BitReader) -> Result<(), PacketError> {
        self.families = [(); KINDS].map(|()| reader.take(FAMILIES.ilog2()) as u8);
        self.exceptions.clear();
        self.exceptions.reserve_exact(MAX_EXCEPTIONS);
        let mut next = 0;
        for count in 0..reader.take_number(0)? {
            let (place, code) = (next + reader.take_number(2)?, reader.take(CODES.ilog2()) as u8);
            if count == MAX_EXCEPTIONS as u64 || place >= (KINDS * PLACES) as u64 {
                return Err(reader.malformed("a parameter is out of range"));
            }
            self.exceptions.push(Exception { place: place as u16, code });
            next = place + 1;
        }
        Ok(())
    }
}
