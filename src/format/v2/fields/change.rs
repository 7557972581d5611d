//! One entity's fields, coded against a baseline.

use super::numbers::{fold, put_choice, put_rice, take_choice, take_rice, unfold};
use super::tuning::{NumberCode, Tuning};
use crate::format::bits::{BitReader, BitWriter};
use crate::format::packet_error::PacketError;
use crate::state::fields::{Declaration, FieldSet, Kind, Row, Schema, Stored, Values};
use crate::state::limits::MAX_FIELD_BYTES;

/// What an update says of its entity's fields.
#[derive(Clone, Copy, Debug)]
pub(super) struct Change<'a> {
    /// With no field set, the receiver needs no baseline.
    pub baseline: Row<'a>,
    pub row: Row<'a>,
    /// The fields that are set in both, to different values.
    pub altered: FieldSet,
}

impl<'a> Change<'a> {
    #[inline]
    pub fn new(schema: &Schema, baseline: Row<'a>, row: Row<'a>) -> Self {
        let altered = baseline.differences(row, schema).within(baseline.set).within(row.set);
        Self { baseline, row, altered }
    }

    /// The fields that are set in both.
    #[inline]
    pub fn kept(&self) -> FieldSet {
        self.baseline.set.within(self.row.set)
    }

    /// Writes which of the kept fields differ, and the values of those and of the ones that are newly set.
    #[inline]
    pub fn write(&self, writer: &mut BitWriter, schema: &Schema, tuning: &Tuning) {
        self.kept().within(tuning.busy).indices().for_each(|index| writer.put_flag(self.altered.has(index)));
        let mut quiet = self.kept().without(tuning.busy);
        for index in self.altered.within(quiet).indices() {
            let rest = quiet.after(index);
            writer.put_flag(true);
            put_choice(writer, quiet.len() - rest.len() - 1, quiet.len());
            quiet = rest;
        }
        if !quiet.is_empty() {
            writer.put_flag(false);
        }
        for field in schema.select(self.altered.union(self.row.set.without(self.baseline.set))) {
            if let Some(value) = self.row.stored(field) {
                write_value(writer, field, &tuning.codes[field.index], self.baseline.stored(field), value);
            }
        }
    }
}

/// Reads changes. It keeps a buffer for texts.
#[derive(Debug, Default)]
pub(super) struct ChangeReader {
    text: Vec<u8>,
}

impl ChangeReader {
    /// Turns `values` from the baseline into what was sent, in which the fields of `set` are set.
    /// `note_bits` is told of the bits that go on one field, with its index.
    #[inline]
    pub fn read(
        &mut self,
        reader: &mut BitReader,
        schema: &Schema,
        tuning: &Tuning,
        set: FieldSet,
        values: &mut Values,
        mut note_bits: impl FnMut(usize, usize),
    ) -> Result<(), PacketError> {
        let before = values.row().set;
        let busy = before.within(set).within(tuning.busy).indices();
        let flagged = busy.inspect(|&index| note_bits(index, 1)).filter(|_| reader.take_flag());
        let mut sent = flagged.fold(set.without(before), FieldSet::with);
        let mut quiet = before.within(set).without(tuning.busy);
        while !quiet.is_empty() && reader.take_flag() {
            let start = reader.position() - 1;
            let place = take_choice(reader, quiet.len());
            let index = quiet.indices().nth(place as usize).expect("a choice is below its count");
            note_bits(index, reader.position() - start);
            (sent, quiet) = (sent.with(index), quiet.after(index));
        }
        schema.select(before.without(set)).for_each(|field| values.put(field, None));
        for field in schema.select(sent) {
            let (before, start) = (values.row().stored(field).and_then(Stored::steps), reader.position());
            let value = match field.kind().width() {
                0 => Stored::Bytes(self.read_text(reader, field)?),
                _ => Stored::Steps(read_steps(reader, field, &tuning.codes[field.index], before)?),
            };
            values.put(field, Some(value));
            note_bits(field.index, reader.position() - start);
        }
        Ok(())
    }

    fn read_text(&mut self, reader: &mut BitReader, field: &Declaration) -> Result<&[u8], PacketError> {
        reader.take_bytes(&mut self.text, "bytes in a field", MAX_FIELD_BYTES)?;
        if field.kind() != Kind::Bytes && str::from_utf8(&self.text).is_err() {
            return Err(PacketError::Malformed("a field's text is not UTF-8"));
        }
        Ok(&self.text)
    }
}

/// For an angle, it is the short way round.
#[inline]
pub(super) fn difference(field: &Declaration, before: i64, after: i64) -> i64 {
    field.scale.wrap(after - before)
}

/// What a field that was not set is coded against.
fn origin(field: &Declaration) -> [i64; 3] {
    [field.scale.origin(); 3]
}

#[inline]
fn write_value(
    writer: &mut BitWriter,
    field: &Declaration,
    code: &NumberCode,
    before: Option<Stored>,
    value: Stored,
) {
    let (before, width) = (before.and_then(Stored::steps), field.kind().width());
    let steps = match (value, field.kind(), before) {
        (Stored::Bytes(bytes), ..) => return writer.put_bytes(bytes),
        // One that has changed has only one value left.
        (_, Kind::Bool, Some(_)) => return,
        (Stored::Steps([flag, ..]), Kind::Bool, None) => return writer.put_flag(flag != 0),
        (Stored::Steps(steps), ..) => steps,
    };
    if width == 1 && !code.favourites().is_empty() {
        let place = code.favourites().iter().position(|&favourite| steps[0] == i64::from(favourite));
        writer.put_flag(place.is_some());
        if let Some(place) = place {
            return put_choice(writer, place as u32, code.favourites().len() as u32);
        }
    }
    let cannot_be_zero = width == 1 && before.is_some();
    for (before, after) in before.unwrap_or_else(|| origin(field)).into_iter().zip(steps).take(width) {
        put_rice(
            writer,
            fold(difference(field, before, after)) - u64::from(cannot_be_zero),
            code.order.into(),
        );
    }
}

#[inline]
fn read_steps(
    reader: &mut BitReader,
    field: &Declaration,
    code: &NumberCode,
    before: Option<[i64; 3]>,
) -> Result<[i64; 3], PacketError> {
    let (width, mut steps) = (field.kind().width(), before.unwrap_or_else(|| origin(field)));
    if matches!(field.kind(), Kind::Bool) {
        steps[0] = if before.is_some() { 1 - steps[0] } else { reader.take_flag().into() };
    } else if width == 1 && !code.favourites().is_empty() && reader.take_flag() {
        steps[0] = code.favourites()[take_choice(reader, code.favourites().len() as u32) as usize].into();
    } else {
        let cannot_be_zero = width == 1 && before.is_some();
        for steps in &mut steps[..width] {
            let difference = unfold(take_rice(reader, code.order.into())? + u64::from(cannot_be_zero));
            *steps = field.scale.wrap(*steps + difference);
        }
    }
    if steps[..width].iter().any(|&steps| field.scale.check(steps).is_err()) {
        return Err(reader.malformed("a field is out of range"));
    }
    Ok(steps)
}
