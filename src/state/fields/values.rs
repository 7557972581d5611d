//! All the values of one entity at one time.

use bytes::Bytes;

use super::schema::{Declaration, Schema};
use super::set::FieldSet;
use super::value::{Stored, Value};

/// An entity's values, wherever they are kept. What lies in the place of an unset field means nothing.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Row<'a> {
    pub set: FieldSet,
    pub numbers: &'a [i64],
    pub texts: &'a [Bytes],
}

impl<'a> Row<'a> {
    #[inline]
    pub fn stored(self, field: &Declaration) -> Option<Stored<'a>> {
        if !self.set.has(field.index) {
            return None;
        }
        let (at, numbers) = (field.offset, self.numbers);
        Some(match field.kind().width() {
            0 => Stored::Bytes(&self.texts[at]),
            1 => Stored::Steps([numbers[at], 0, 0]),
            2 => Stored::Steps([numbers[at], numbers[at + 1], 0]),
            _ => Stored::Steps([numbers[at], numbers[at + 1], numbers[at + 2]]),
        })
    }

    /// The numbers of a field that is set and has any.
    #[inline]
    pub fn steps(self, field: &Declaration) -> &'a [i64] {
        &self.numbers[field.offset..][..field.kind().width()]
    }

    #[inline]
    pub fn value(self, field: &Declaration) -> Option<Value<'a>> {
        Some(self.stored(field)?.restore(field.kind(), &field.scale))
    }

    /// The same values with these unset.
    #[inline]
    pub fn hiding(self, hidden: FieldSet) -> Self {
        Self { set: self.set.without(hidden), ..self }
    }

    /// The fields that are not the same in both.
    pub fn differences(self, other: Row, schema: &Schema) -> FieldSet {
        let in_both = schema.select(self.set.within(other.set));
        (in_both.filter(|field| self.stored(field) != other.stored(field)))
            .fold(FieldSet(self.set.0 ^ other.set.0), |set, field| set.with(field.index))
    }
}

/// A [`Row`] that can be changed.
#[derive(Clone, Debug, Default)]
pub(crate) struct Values {
    set: FieldSet,
    numbers: Vec<i64>,
    texts: Vec<Bytes>,
}

impl Values {
    /// With no field set.
    pub fn new(schema: &Schema) -> Self {
        let mut values = Self::default();
        values.reset(schema, Row::default());
        values
    }

    #[inline]
    pub fn row(&self) -> Row<'_> {
        Row { set: self.set, numbers: &self.numbers, texts: &self.texts }
    }

    /// Copies a row into the memory that is already here.
    #[inline]
    pub fn reset(&mut self, schema: &Schema, row: Row) {
        self.set = row.set;
        row.numbers.clone_into(&mut self.numbers);
        self.numbers.resize(schema.numbers(), 0);
        row.texts.clone_into(&mut self.texts);
        self.texts.resize(schema.texts(), Bytes::new());
    }

    /// Sets a field, or unsets it.
    #[inline]
    pub fn put(&mut self, field: &Declaration, value: Option<Stored>) {
        let only = FieldSet::default().with(field.index);
        self.set = if value.is_some() { self.set.union(only) } else { self.set.without(only) };
        match value {
            Some(Stored::Steps(steps)) => {
                let numbers = &mut self.numbers[field.offset..][..field.kind().width()];
                numbers.iter_mut().zip(steps).for_each(|(number, steps)| *number = steps);
            }
            Some(Stored::Bytes(bytes)) if self.texts[field.offset] != bytes => {
                self.texts[field.offset] = Bytes::copy_from_slice(bytes);
            }
            _ => {}
        }
    }
}
