//! A short list of rows in a few flat arrays, so that adding one seldom allocates.

use std::ops::Range;

use bytes::Bytes;

use super::schema::Schema;
use super::set::FieldSet;
use super::values::Row;

/// Rows of one schema, each with a label such as its time.
#[derive(Clone, Debug)]
pub(crate) struct Rows<Label> {
    labels: Vec<Label>,
    sets: Vec<FieldSet>,
    numbers: Vec<i64>,
    texts: Vec<Bytes>,
    /// The numbers and the texts in each row.
    row_numbers: usize,
    row_texts: usize,
    /// The lengths of all the texts.
    text_bytes: usize,
}

impl<Label> Rows<Label> {
    pub fn new(schema: &Schema) -> Self {
        Self {
            labels: Vec::new(),
            sets: Vec::new(),
            numbers: Vec::new(),
            texts: Vec::new(),
            row_numbers: schema.numbers(),
            row_texts: schema.texts(),
            text_bytes: 0,
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.labels.len()
    }

    /// Whether one more row would allocate. Dropping old rows only then keeps moves rare too.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.labels.len() == self.labels.capacity()
    }

    #[inline]
    pub fn labels(&self) -> &[Label] {
        &self.labels
    }

    #[inline]
    pub fn label_mut(&mut self, place: usize) -> &mut Label {
        &mut self.labels[place]
    }

    #[inline]
    pub fn row(&self, place: usize) -> Row<'_> {
        Row {
            set: self.sets[place],
            numbers: &self.numbers[place * self.row_numbers..][..self.row_numbers],
            texts: &self.texts[place * self.row_texts..][..self.row_texts],
        }
    }

    #[inline]
    pub fn push(&mut self, label: Label, row: Row) {
        if self.is_full() {
            self.grow();
        }
        self.labels.push(label);
        self.sets.push(row.set);
        self.numbers.extend_from_slice(row.numbers);
        self.texts.extend_from_slice(row.texts);
        // The row of an entity without fields has no cells.
        self.numbers.resize(self.len() * self.row_numbers, 0);
        self.texts.resize(self.len() * self.row_texts, Bytes::new());
        self.text_bytes += total_length(row.texts);
    }

    #[inline]
    pub fn insert(&mut self, place: usize, label: Label, row: Row) {
        self.push(label, row);
        if place + 1 < self.len() {
            self.labels[place..].rotate_right(1);
            self.sets[place..].rotate_right(1);
            self.numbers[place * self.row_numbers..].rotate_right(self.row_numbers);
            self.texts[place * self.row_texts..].rotate_right(self.row_texts);
        }
    }

    #[cold]
    fn grow(&mut self) {
        let more = self.len().max(2);
        self.labels.reserve_exact(more);
        self.sets.reserve_exact(more);
        self.numbers.reserve_exact(more * self.row_numbers);
        self.texts.reserve_exact(more * self.row_texts);
    }

    pub fn remove(&mut self, places: Range<usize>) {
        let cells = |width| places.start * width..places.end * width;
        self.text_bytes -= total_length(&self.texts[cells(self.row_texts)]);
        self.numbers.drain(cells(self.row_numbers));
        self.texts.drain(cells(self.row_texts));
        self.labels.drain(cells(1));
        self.sets.drain(cells(1));
    }

    /// The memory on the heap, as if no two rows shared a text.
    #[inline]
    pub fn bytes_held(&self) -> usize {
        self.bytes_for(self.labels.capacity())
    }

    /// The same without the space to spare.
    #[inline]
    pub fn bytes_used(&self) -> usize {
        self.bytes_for(self.len())
    }

    #[inline]
    fn bytes_for(&self, rows: usize) -> usize {
        let row = size_of::<Label>()
            + size_of::<FieldSet>()
            + self.row_numbers * size_of::<i64>()
            + self.row_texts * size_of::<Bytes>();
        rows * row + self.text_bytes
    }
}

#[inline]
fn total_length(texts: &[Bytes]) -> usize {
    texts.iter().map(Bytes::len).sum()
}
