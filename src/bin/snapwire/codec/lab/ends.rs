//! What every codec has to do.

use anyhow::Result;
use snapwire::{Entity, NetState, Timestamp};

use super::fields::Record;
use super::script::Tick;

/// Makes the two ends of a stream. Given the same calls, two ends of a kind behave the same.
pub trait Codec {
    type Encoder: Encoder;
    type Decoder: Decoder;

    fn encoder(&self, owner: &str) -> Result<Self::Encoder>;
    fn decoder(&self) -> Result<Self::Decoder>;
}

pub trait Encoder {
    /// Takes a tick's news, which may be none, and emits all packets that are due.
    fn send(&mut self, now: Timestamp, tick: &Tick, emit: impl FnMut(&[u8])) -> Result<()>;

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
    /// Yields the float states and the fields in a packet.
    fn receive(&mut self, now: Timestamp, packet: &[u8], each: impl FnMut(Subject, &NetState)) -> Result<()>;

    /// Emits all feedback that is due.
    fn send(&mut self, _now: Timestamp, _emit: impl FnMut(&[u8])) {}
}

/// The entity that a decoded state is of, with its fields.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    /// From a bitcode rival. It may have no record if it has no fields.
    Row {
        entity: u32,
        record: Option<&'a Record>,
    },
    Replica(Entity<'a>),
}

/// An entity's element of a table, which grows as needed.
#[inline]
pub fn slot<T: Default>(table: &mut Vec<T>, entity: u32) -> &mut T {
    if entity as usize >= table.len() {
        table.resize_with(entity as usize + 1, T::default);
    }
    &mut table[entity as usize]
}
