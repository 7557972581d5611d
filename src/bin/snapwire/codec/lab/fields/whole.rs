//! The fields of the rival `bitcode`: each update has all of its entity's.
//!
//! A row takes one bit if it has none. Otherwise it takes a bit for whether its shape differs from the last such
//! row's, and then the values.

use std::rc::Rc;

use super::super::ends::slot;
use super::columns::{ColumnReader, ColumnWriter, Wide};
use super::record::{Record, Shape, Slot};

#[derive(Default)]
pub struct WholeWriter {
    /// The latest of each entity that has fields.
    records: Vec<Option<Rc<Record>>>,
}

impl WholeWriter {
    /// Whether any entity has had fields.
    #[inline]
    pub fn is_used(&self) -> bool {
        !self.records.is_empty()
    }

    pub fn set(&mut self, entity: u32, record: &Rc<Record>) {
        *slot(&mut self.records, entity) = (record.shape.number != 0).then(|| Rc::clone(record));
    }

    pub fn write(&self, entities: impl Iterator<Item = u32>, out: &mut ColumnWriter) {
        let mut last_shape = 0;
        for entity in entities {
            let record = self.records.get(entity as usize).and_then(Option::as_ref);
            out.flag(record.is_some());
            let Some(record) = record else { continue };
            if out.flag(std::mem::replace(&mut last_shape, record.shape.number) != record.shape.number) {
                out.shape(&record.shape);
            }
            out.flags.extend_from_slice(&record.flags);
            out.bytes.extend_from_slice(&record.bytes);
            for (&slot, &number) in record.shape.slots.iter().zip(&record.numbers) {
                out.wide.push(narrowest(slot, number));
            }
            for text in &record.texts {
                out.wide.push(Wide::Text(Rc::clone(text)));
            }
        }
    }
}

/// Reads the next row's fields into `record`, which has those of the last row that had any. Returns whether
/// this row has any, or `None` if the columns do not fit the shape.
#[inline]
pub fn read_whole(columns: &mut ColumnReader, table: &[Rc<Shape>], record: &mut Record) -> Option<bool> {
    if !columns.flag()? {
        return Some(false);
    }
    if columns.flag()? {
        record.shape.clone_from(columns.shape(table)?);
    }
    columns.flags.split_off(..record.shape.flags)?.clone_into(&mut record.flags);
    columns.bytes.split_off(..record.shape.bytes.len())?.clone_into(&mut record.bytes);
    record.numbers.clear();
    for _ in &record.shape.slots {
        record.numbers.push(match *columns.wide()? {
            Wide::Small(number) => number.into(),
            Wide::Integer(number) => number as f64,
            Wide::Single(number) => number.into(),
            Wide::Double(number) => number,
            Wide::Text(_) => return None,
        });
    }
    record.texts.clear();
    for _ in 0..record.shape.texts {
        record.texts.push(Rc::clone(columns.text()?));
    }
    Some(true)
}

#[inline]
fn narrowest(slot: Slot, number: f64) -> Wide {
    let single = number as f32;
    match slot {
        Slot::Integer => Wide::Integer(number as i64),
        Slot::Single => Wide::Single(single),
        Slot::Stepped { step } if (f64::from(single) - number).abs() <= step / 2.0 => Wide::Single(single),
        Slot::Double | Slot::Stepped { .. } => Wide::Double(number),
    }
}
