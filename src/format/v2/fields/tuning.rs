//! The choices that fit the codes of fields to a game. The sender makes them, and tells the receiver.

use crate::format::bits::{BitReader, BitWriter};
use crate::format::packet_error::PacketError;
use crate::state::fields::{Declaration, FieldSet, Kind, Schema};

const ORDER_BITS: u32 = 5;
pub(super) const MAX_ORDER: u32 = (1 << ORDER_BITS) - 1;
const COUNT_BITS: u32 = 2;
/// The most favourites of one field.
pub(super) const MAX_FAVOURITES: usize = (1 << COUNT_BITS) - 1;
/// The most that a sender picks for all fields together, so that a tuning stays small.
pub(super) const MAX_ALL_FAVOURITES: usize = 16;
const FAVOURITE_ORDER: u32 = 4;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Tuning {
    /// The fields that change so often that each has a flag. The others are listed when they do.
    pub busy: FieldSet,
    pub codes: Vec<NumberCode>,
}

/// How the numbers of one field are written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct NumberCode {
    /// That of the Rice code of its differences.
    pub order: u8,
    /// The values that it often takes, such as the ends of a stick's travel, which are named instead.
    favourites: [i16; MAX_FAVOURITES],
    count: u8,
}

impl NumberCode {
    const UNTUNED: Self = Self::new(3);

    pub const fn new(order: u8) -> Self {
        Self { order, favourites: [0; MAX_FAVOURITES], count: 0 }
    }

    #[inline]
    pub fn favourites(&self) -> &[i16] {
        &self.favourites[..self.count.into()]
    }

    pub fn add_favourite(&mut self, steps: i16) {
        self.favourites[usize::from(self.count)] = steps;
        self.count += 1;
    }
}

/// Whether a field is written as differences.
#[inline]
pub(super) fn has_numbers(field: &Declaration) -> bool {
    field.kind().width() > 0 && !matches!(field.kind(), Kind::Bool)
}

impl Tuning {
    /// What a stream begins with.
    pub fn new(schema: &Schema) -> Self {
        Self { busy: FieldSet::default(), codes: vec![NumberCode::UNTUNED; schema.fields().len()] }
    }

    /// The most that a sender's tuning takes.
    pub fn max_bytes(schema: &Schema) -> usize {
        const FAVOURITE_BITS: usize = 2 * i16::BITS as usize;
        let numeric = schema.fields().iter().filter(|field| has_numbers(field)).count();
        let favourites = (numeric * MAX_FAVOURITES).min(MAX_ALL_FAVOURITES);
        let codes = numeric * (ORDER_BITS + COUNT_BITS) as usize + favourites * FAVOURITE_BITS;
        (schema.fields().len() + codes).div_ceil(8)
    }

    pub fn write(&self, writer: &mut BitWriter, schema: &Schema) {
        writer.put_wide(self.busy.0, schema.fields().len() as u32);
        for (_, code) in schema.fields().iter().zip(&self.codes).filter(|(field, _)| has_numbers(field)) {
            writer.put(code.order.into(), ORDER_BITS);
            writer.put(code.count.into(), COUNT_BITS);
            code.favourites().iter().for_each(|&steps| writer.put_signed(steps.into(), FAVOURITE_ORDER));
        }
    }

    pub fn read(&mut self, reader: &mut BitReader, schema: &Schema) -> Result<(), PacketError> {
        self.busy = FieldSet(reader.take_wide(schema.fields().len() as u32));
        for (_, code) in schema.fields().iter().zip(&mut self.codes).filter(|(field, _)| has_numbers(field)) {
            *code = NumberCode::new(reader.take(ORDER_BITS) as u8);
            for _ in 0..reader.take(COUNT_BITS) {
                let steps = i16::try_from(reader.take_signed(FAVOURITE_ORDER)?);
                code.add_favourite(
                    steps.map_err(|_| reader.malformed("a field's favourite is out of range"))?,
                );
            }
        }
        Ok(())
    }
}
