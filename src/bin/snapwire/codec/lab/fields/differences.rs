//! The fields of the rival `bitcode-delta`: differences from the same baseline as the entity's motion.
//!
//! A row takes one bit if none of its fields changed. Otherwise it takes a bit for whether its shape changed,
//! a bit for each field, and the differences of the numbers and texts that changed.

use std::rc::Rc;

use super::super::ends::slot;
use super::columns::{ColumnReader, ColumnWriter, Wide};
use super::history::History;
use super::record::{Record, Shapes, Slot};

#[derive(Default)]
pub struct DifferenceWriter {
    entities: Vec<History>,
    /// The baseline of a row that has none.
    nothing: Rc<Record>,
}

pub struct DifferenceReader {
    shapes: Shapes,
    entities: Vec<History>,
    nothing: Rc<Record>,
    /// Records to use again.
    spare: Vec<Rc<Record>>,
}

impl DifferenceWriter {
    /// Whether any entity has had fields.
    #[inline]
    pub fn is_used(&self) -> bool {
        !self.entities.is_empty()
    }

    /// `next_packet` is the first that can have the record.
    #[inline]
    pub fn set(&mut self, entity: u32, record: &Rc<Record>, next_packet: u32) {
        slot(&mut self.entities, entity).push(next_packet, Rc::clone(record));
    }

    #[inline]
    pub fn is_unchanged_since(&self, entity: u32, baseline: u32) -> bool {
        self.entities.get(entity as usize).is_none_or(|history| history.latest().since <= baseline)
    }

    /// Appends the fields of one row.
    #[inline]
    pub fn write(&mut self, entity: u32, baseline: Option<u32>, out: &mut ColumnWriter) {
        let Some(history) = self.entities.get_mut(entity as usize) else { return out.flags.push(false) };
        let new = Rc::clone(&history.latest().record);
        let old = baseline.map_or(&self.nothing, |baseline| history.advance_to(baseline, drop));
        if !out.flag(!Rc::ptr_eq(old, &new)) {
            return;
        }
        if out.flag(old.shape.number != new.shape.number) {
            out.shape(&new.shape);
            write_changes(&Record::zero(&new.shape), &new, out);
        } else {
            write_changes(old, &new, out);
        }
    }
}

impl DifferenceReader {
    pub fn new(shapes: &Shapes) -> Self {
        Self { shapes: shapes.clone(), entities: Vec::new(), nothing: Rc::default(), spare: Vec::new() }
    }

    /// The fields of the next row of packet number `sequence`, or `None` if the columns do not fit their shape.
    #[inline]
    pub fn read(
        &mut self,
        columns: &mut ColumnReader,
        entity: u32,
        baseline: Option<u32>,
        sequence: u32,
    ) -> Option<&Record> {
        let history = slot(&mut self.entities, entity);
        let recycle = |record| {
            if Rc::strong_count(&record) == 1 {
                self.spare.push(record);
            }
        };
        let old = baseline.map_or(&self.nothing, |baseline| history.advance_to(baseline, recycle));
        let record = if columns.flag()? {
            let mut new = self.spare.pop().unwrap_or_default();
            if columns.flag()? {
                let zero = Record::zero(columns.shape(&self.shapes.table())?);
                read_changes(&zero, columns, Rc::make_mut(&mut new))?;
            } else {
                read_changes(old, columns, Rc::make_mut(&mut new))?;
            }
            new
        } else {
            Rc::clone(old)
        };
        if !Rc::ptr_eq(&history.latest().record, &record) {
            history.push(sequence, record);
        }
        Some(&history.latest().record)
    }
}

#[inline]
fn write_changes(old: &Record, new: &Record, out: &mut ColumnWriter) {
    out.flags.extend(old.flags.iter().zip(&new.flags).map(|(old, new)| old != new));
    for (old, new) in old.bytes.iter().zip(&new.bytes) {
        if out.flag(old != new) {
            out.bytes.push(new.wrapping_sub(*old));
        }
    }
    for ((&old, &new), &slot) in old.numbers.iter().zip(&new.numbers).zip(&new.shape.slots) {
        if out.flag(old != new) {
            let difference = to_integer(slot, new).wrapping_sub(to_integer(slot, old));
            out.wide.push(i8::try_from(difference).map_or(Wide::Integer(difference), Wide::Small));
        }
    }
    for (old, new) in old.texts.iter().zip(&new.texts) {
        if out.flag(old != new) {
            out.wide.push(Wide::Text(Rc::clone(new)));
        }
    }
}

#[inline]
fn read_changes(old: &Record, columns: &mut ColumnReader, new: &mut Record) -> Option<()> {
    new.shape.clone_from(&old.shape);
    new.flags.clear();
    new.flags.extend(
        old.flags.iter().zip(columns.flags.split_off(..old.flags.len())?).map(|(old, flip)| old ^ flip),
    );
    new.bytes.clear();
    for &old in &old.bytes {
        new.bytes.push(if columns.flag()? { old.wrapping_add(columns.byte()?) } else { old });
    }
    new.numbers.clear();
    for (&old, &slot) in old.numbers.iter().zip(&old.shape.slots) {
        new.numbers.push(if columns.flag()? { add(slot, old, columns.wide()?)? } else { old });
    }
    new.texts.clear();
    for old in &old.texts {
        new.texts.push(Rc::clone(if columns.flag()? { columns.text()? } else { old }));
    }
    Some(())
}

#[inline]
fn add(slot: Slot, old: f64, difference: &Wide) -> Option<f64> {
    let integer = to_integer(slot, old).wrapping_add(match *difference {
        Wide::Small(small) => small.into(),
        Wide::Integer(large) => large,
        Wide::Single(_) | Wide::Double(_) | Wide::Text(_) => return None,
    });
    Some(match slot {
        Slot::Integer => integer as f64,
        Slot::Single => f32::from_bits(integer as u32).into(),
        Slot::Double => f64::from_bits(integer as u64),
        Slot::Stepped { step } => integer as f64 * step,
    })
}

/// A float without a step has to come back exactly, so its bits are subtracted. Adding zero turns −0 into 0,
/// because the two count as unchanged, and so the ends may hold different ones.
#[inline]
fn to_integer(slot: Slot, number: f64) -> i64 {
    match slot {
        Slot::Integer => number as i64,
        Slot::Single => (number as f32 + 0.0).to_bits().into(),
        Slot::Double => (number + 0.0).to_bits() as i64,
        Slot::Stepped { step } => (number / step + 0.5f64.copysign(number)) as i64,
    }
}
