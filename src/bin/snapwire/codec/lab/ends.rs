//! What every codec has to do.

use anyhow::Result;
use snapwire::{NetState, Timestamp};

use super::script::{Change, Update};

/// Makes the two ends of a stream. Given the same calls, two ends of a kind behave the same.
pub trait Codec {
    type Encoder: Encoder;
    type Decoder: Decoder;

    fn encoder(&self, owner: &str) -> Result<Self::Encoder>;
    fn decoder(&self) -> Result<Self::Decoder>;
}

pub trait Encoder {
    /// Takes a tick's news, if any, and emits all packets that are due.
    fn send(
        &mut self,
        now: Timestamp,
        changes: &[Change],
        updates: &[Update],
        emit: impl FnMut(&[u8]),
    ) -> Result<()>;

    /// Takes what the decoder sent back.
    fn receive(&mut self, _now: Timestamp, _feedback: &[u8]) -> Result<()> {
        Ok(())
    }

    /// Whether nothing is left that the encoder would repair.
    fn is_settled(&self) -> bool {
        true
    }
}

pub trait Decoder {
    /// Yields the float states in a packet.
    fn receive(&mut self, now: Timestamp, packet: &[u8], each: impl FnMut(Label, &NetState)) -> Result<()>;

    /// Emits all feedback that is due.
    fn send(&mut self, _now: Timestamp, _emit: impl FnMut(&[u8])) {}
}

/// How a decoder knows an entity.
#[derive(Clone, Copy)]
pub enum Label<'a> {
    Number(u32),
    Name(&'a str),
}

/// An entity's element of a table, which grows as needed.
#[inline]
pub fn slot<T: Default>(table: &mut Vec<T>, entity: u32) -> &mut T {
    if entity as usize >= table.len() {
        table.resize_with(entity as usize + 1, T::default);
    }
    &mut table[entity as usize]
}
