//! The static prefix codes, one per context, built from the lengths in `schema/code-lengths.txt`.
//!
//! Beside those of the file there are *silent* contexts, whose one symbol takes no bits. They stand for
//! whatever an update leaves out, so that all updates are coded by the same instructions, with no branch.

use std::sync::LazyLock;

use super::shape::{SHAPES, TOP_LEVEL, classes};
use crate::format::bits::{BitReader, BitWriter};

pub(crate) const MAX_CODE_BITS: u32 = 12;

/// Contexts over the same symbols. The file has a line for each row that is not silent.
#[derive(Clone, Copy)]
struct Table {
    rows: usize,
    columns: usize,
    symbols: usize,
    /// How many bits one look-up resolves. Longer codes take a second.
    peek: usize,
}

const OP: usize = 0;
const STEPS: usize = 1;
const MOMENT: usize = 2;
const PARTS: usize = 3;
const SIZE: usize = 4;
const SHAPE: usize = 5;

const LEVELS: usize = TOP_LEVEL as usize + 1;
const SHAPE_ROWS: usize = 6;
const SLOTS: usize = Context::SILENT as usize + 1;
const TABLES: [Table; 6] = [
    Table { rows: 9, columns: 16, symbols: 29, peek: 7 },
    Table { rows: 1, columns: 16, symbols: 15, peek: 6 },
    Table { rows: 3, columns: 16, symbols: 9, peek: 5 },
    Table { rows: 1, columns: 24, symbols: 24, peek: 6 },
    Table { rows: SLOTS * LEVELS, columns: LEVELS, symbols: 16, peek: 6 },
    Table { rows: SLOTS * SHAPE_ROWS, columns: 8, symbols: SHAPES, peek: 8 },
];

/// What a silent row reads as, or nothing if the row is in the file.
fn silent_symbol(table: usize, row: usize) -> Option<u16> {
    match table {
        MOMENT => (row == 2).then_some(4),
        SIZE => (row / LEVELS == Context::SILENT as usize).then_some(0),
        SHAPE => {
            (row / SHAPE_ROWS == Context::SILENT as usize || row.is_multiple_of(SHAPE_ROWS)).then_some(0)
        }
        _ => None,
    }
}

/// How many code words, and how many entries, come before each table.
const STARTS: [(usize, usize); TABLES.len() + 1] = {
    let (mut starts, mut at) = ([(0, 0); TABLES.len() + 1], 0);
    while at < TABLES.len() {
        let Table { rows, columns, symbols, peek } = TABLES[at];
        let stride = symbols.next_power_of_two();
        starts[at + 1] = (starts[at].0 + rows * columns * stride, starts[at].1 + ((rows * columns) << peek));
        at += 1;
    }
    starts
};

/// Which code a symbol is written in.
#[derive(Clone, Copy)]
pub(crate) struct Context {
    table: usize,
    cell: u32,
}

impl Context {
    // The slots: each quantity has its own codes for sizes and shapes.
    pub const LINEAR: u32 = 0;
    pub const ANGULAR: u32 = 1;
    pub const POSITION: u32 = 2;
    pub const ROTATION: u32 = 3;
    pub const MOVER_LINEAR: u32 = 4;
    pub const MOVER_POSITION: u32 = 5;
    pub const TREND_POSITION: u32 = 6;
    pub const TREND_ROTATION: u32 = 7;
    pub const MOVER_ROTATION: u32 = 8;
    pub const LONE: u32 = 9;
    pub const SILENT: u32 = 10;

    #[inline(always)]
    fn new(table: usize, row: u32, column: u32) -> Self {
        Self { table, cell: row * TABLES[table].columns as u32 + column }
    }

    #[inline(always)]
    pub fn op(hint: u8) -> Self {
        Self::new(OP, 0, hint.into())
    }

    /// `before` is the packet's last symbol of this kind, or 15.
    #[inline(always)]
    pub fn steps(before: u32) -> Self {
        Self::new(STEPS, 0, before)
    }

    #[inline(always)]
    pub fn moment(is_sent: bool, mover: bool, mode: u32) -> Self {
        Self::new(MOMENT, if is_sent { mover.into() } else { 2 }, mode)
    }

    #[inline(always)]
    pub fn parts(before: u32) -> Self {
        Self::new(PARTS, 0, before)
    }

    /// `cause` is something just coded, below 12, and `before` the same vector's mark in the baseline.
    #[inline(always)]
    pub fn size(slot: u32, cause: u32, before: u32) -> Self {
        Self::new(SIZE, slot * LEVELS as u32 + cause, before >> 3)
    }

    /// `small_axes` are those that are expected to be small. A size of zero has no shape.
    #[inline(always)]
    pub fn shape(slot: u32, size: u32, small_axes: u32) -> Self {
        Self::new(SHAPE, slot * SHAPE_ROWS as u32 + size.min(SHAPE_ROWS as u32 - 1), small_axes)
    }

    /// Where a symbol's code word is kept.
    #[inline(always)]
    pub fn place(self, symbol: u32) -> u32 {
        STARTS[self.table].0 as u32
            + self.cell * TABLES[self.table].symbols.next_power_of_two() as u32
            + symbol
    }

    #[inline(always)]
    fn entry(self, bits: u64) -> usize {
        let peek = TABLES[self.table].peek;
        STARTS[self.table].1 + ((self.cell as usize) << peek) + bits as usize % (1 << peek)
    }

    /// The place of a symbol's length among all the digits of the file; none in a silent context.
    pub fn digit(self, symbol: u32) -> Option<usize> {
        static ROW_STARTS: LazyLock<[Vec<Option<usize>>; TABLES.len()]> = LazyLock::new(|| {
            let mut next = 0;
            std::array::from_fn(|table| {
                let Table { rows, columns, symbols, .. } = TABLES[table];
                let mut start = || {
                    next += columns * symbols;
                    next - columns * symbols
                };
                (0..rows).map(|row| silent_symbol(table, row).is_none().then(&mut start)).collect()
            })
        });
        let (Table { columns, symbols, .. }, cell) = (TABLES[self.table], self.cell as usize);
        ROW_STARTS[self.table][cell / columns].map(|start| start + cell % columns * symbols + symbol as usize)
    }
}

/// Observes every symbol that is read.
pub(crate) trait SymbolLog {
    #[inline(always)]
    fn symbol(&mut self, _context: Context, _symbol: u32) {}
}

impl SymbolLog for () {}

/// A symbol (7 bits), a shape's small axes or a size's row of shapes (3 bits), and a length (6 bits).
/// A length of [`LONG`] means that the upper bits number a second table instead.
#[derive(Clone, Copy)]
pub(crate) struct Entry(u32);

const LONG: u16 = 32;

impl Entry {
    #[inline(always)]
    pub fn symbol(self) -> u32 {
        self.0 >> 9
    }

    #[inline(always)]
    pub fn length(self) -> u32 {
        self.0 % 64
    }

    /// The mark of a vector of this shape.
    #[inline(always)]
    pub fn mark(self, size: u32) -> u32 {
        size.min(TOP_LEVEL as u32) << 3 | self.0 >> 6 & 7
    }
}

const WORDS: usize = STARTS[TABLES.len()].0.next_power_of_two();
const ENTRIES: usize = STARTS[TABLES.len()].1.next_power_of_two();

/// The most entries that a look-up chooses among by what was read just before.
const WINDOW: usize = 8 * SHAPE_ROW;
const SHAPE_ROW: usize = TABLES[SHAPE].columns << TABLES[SHAPE].peek;

/// The arrays' sizes are powers of two, so that a mask stands in for each bounds check.
pub(crate) struct Codes {
    /// A code word above a length of four bits.
    words: Box<[u16; WORDS]>,
    entries: Box<[u16; ENTRIES + WINDOW]>,
    /// The second tables, and where each context's begin.
    long_entries: Vec<u16>,
    long_starts: [Vec<usize>; TABLES.len()],
}

impl Codes {
    pub fn get() -> &'static Self {
        static CODES: LazyLock<Codes> = LazyLock::new(Codes::build);
        &CODES
    }

    fn build() -> Self {
        fn zeros<const N: usize>() -> Box<[u16; N]> {
            vec![0; N].try_into().expect("the vector has N entries")
        }
        let mut codes = Self {
            words: zeros(),
            entries: zeros(),
            long_entries: Vec::new(),
            long_starts: Default::default(),
        };
        let mut cells = lengths_by_context();
        for (table, Table { rows, columns, symbols, peek }) in TABLES.into_iter().enumerate() {
            for cell in 0..rows * columns {
                let context = Context { table, cell: cell as u32 };
                codes.long_starts[table].push(codes.long_entries.len());
                match silent_symbol(table, cell / columns) {
                    Some(symbol) => {
                        let detail = if table == SHAPE { 7 } else { 0 };
                        codes.entries[context.entry(0)..][..1 << peek].fill(symbol << 9 | detail << 6);
                    }
                    None => {
                        let lengths = cells.next().filter(|lengths| lengths.len() == symbols);
                        codes.add(context, lengths.expect("the file of lengths matches the tables"));
                    }
                }
            }
        }
        codes
    }

    /// Assigns canonical code words, bit-reversed because the stream is read lowest bit first.
    fn add(&mut self, context: Context, lengths: &str) {
        let peek = TABLES[context.table].peek;
        let (first_long, long_size) = (self.long_entries.len(), 1 << (MAX_CODE_BITS as usize - peek));
        let length_of = |digit: u8| char::from(digit).to_digit(16).expect("a length is a digit") as usize;
        let mut next = [0u16; MAX_CODE_BITS as usize + 2];
        lengths.bytes().for_each(|digit| next[length_of(digit) + 1] += 1);
        (1..=MAX_CODE_BITS as usize).for_each(|length| next[length] = (next[length - 1] + next[length]) << 1);
        for (symbol, length) in lengths.bytes().map(length_of).enumerate() {
            let word = next[length].reverse_bits() >> (16 - length);
            next[length] += 1;
            self.words[context.place(symbol as u32) as usize] = word << 4 | length as u16;
            let small_axes =
                classes(symbol).into_iter().rev().fold(0, |axes, class| axes << 1 | usize::from(class > 2));
            let detail = if context.table == SHAPE { small_axes } else { symbol.min(SHAPE_ROWS - 1) };
            let (entry, first) = ((symbol << 9 | detail << 6 | length) as u16, context.entry(word.into()));
            if length <= peek {
                self.entries[first..context.entry(0) + (1 << peek)]
                    .iter_mut()
                    .step_by(1 << length)
                    .for_each(|to| *to = entry);
                continue;
            }
            if self.entries[first] == 0 {
                self.entries[first] =
                    (((self.long_entries.len() - first_long) / long_size) << 6) as u16 | LONG;
                self.long_entries.resize(self.long_entries.len() + long_size, 0);
            }
            let second = &mut self.long_entries
                [first_long + usize::from(self.entries[first] >> 6) * long_size..][..long_size];
            second[usize::from(word >> peek)..]
                .iter_mut()
                .step_by(1 << (length - peek))
                .for_each(|to| *to = entry);
        }
    }

    /// The code word at a [`Context::place`], above its length in four bits.
    #[inline(always)]
    pub fn packed_word(&self, place: u32) -> u16 {
        self.words[place as usize % WORDS]
    }

    /// The code word at a [`Context::place`], and its length.
    #[inline(always)]
    pub fn word(&self, place: u32) -> (u64, u32) {
        let word = self.packed_word(place);
        (u64::from(word >> 4), u32::from(word & 15))
    }

    /// A context's entries, and those after. Finding them does not wait for the symbol before.
    #[inline(always)]
    fn window(&self, context: Context) -> &[u16; WINDOW] {
        self.entries[context.entry(0) % ENTRIES..].first_chunk().expect("a window follows every entry")
    }

    /// The symbol that `bits` start with.
    #[inline(always)]
    fn lookup(&self, context: Context, bits: u64, log: &mut impl SymbolLog) -> Entry {
        let entry = self.window(context)[bits as usize % (1 << TABLES[context.table].peek)];
        self.resolve(context, bits, entry, log)
    }

    /// The same for a shape, in the context that `of_size` gives. The size has only just been read, so its
    /// entry brings the row ready.
    #[inline(always)]
    fn lookup_shape(
        &self,
        of_size: impl Fn(u32) -> Context,
        size: Entry,
        bits: u64,
        log: &mut impl SymbolLog,
    ) -> Entry {
        let row = (size.0 as usize >> 6 & 7) * SHAPE_ROW;
        // A silent row is then one cache line.
        let mask = if size.0 < 1 << 9 { 0 } else { (1 << TABLES[SHAPE].peek) - 1 };
        let entry = self.window(of_size(0))[row | bits as usize & mask];
        self.resolve(of_size(size.symbol()), bits, entry, log)
    }

    #[inline(always)]
    fn resolve(&self, context: Context, bits: u64, mut entry: u16, log: &mut impl SymbolLog) -> Entry {
        if entry & LONG != 0 {
            entry = self.lookup_long(context, bits, entry);
        }
        log.symbol(context, Entry(entry.into()).symbol());
        Entry(entry.into())
    }

    #[cold]
    #[inline(always)]
    fn lookup_long(&self, context: Context, bits: u64, entry: u16) -> u16 {
        let peek = TABLES[context.table].peek;
        let rest = MAX_CODE_BITS as usize - peek;
        let start =
            self.long_starts[context.table][context.cell as usize] + (usize::from(entry >> 6) << rest);
        self.long_entries[start + (bits >> peek) as usize % (1 << rest)]
    }

    #[inline(always)]
    pub fn write(&self, writer: &mut BitWriter, context: Context, symbol: u32) {
        let (word, length) = self.word(context.place(symbol));
        writer.put(word, length);
    }

    #[inline(always)]
    pub fn read(&self, reader: &mut BitReader, context: Context, log: &mut impl SymbolLog) -> Entry {
        let entry = self.lookup(context, reader.peek(), log);
        reader.skip(entry.length());
        entry
    }
}

/// Bits that are already in a register. Most updates have all their code words in one look at the stream,
/// which keeps loads out of the chain from one symbol to the next.
#[derive(Clone, Copy)]
pub(crate) struct Lookahead {
    bits: u64,
    /// Where in the stream they end.
    end: usize,
}

impl Lookahead {
    /// Holds at least four code words.
    #[inline(always)]
    pub fn new(reader: &BitReader) -> Self {
        Self { bits: reader.peek(), end: reader.position() + 57 }
    }

    #[inline(always)]
    pub fn ensure(&mut self, reader: &BitReader, words: u32) {
        if reader.position() + (words * MAX_CODE_BITS) as usize > self.end {
            *self = Self::new(reader);
        }
    }

    #[inline(always)]
    pub fn take(
        &mut self,
        reader: &mut BitReader,
        codes: &Codes,
        context: Context,
        log: &mut impl SymbolLog,
    ) -> Entry {
        self.pass(reader, codes.lookup(context, self.bits, log))
    }

    #[inline(always)]
    pub fn take_shape(
        &mut self,
        reader: &mut BitReader,
        codes: &Codes,
        of_size: impl Fn(u32) -> Context,
        size: Entry,
        log: &mut impl SymbolLog,
    ) -> Entry {
        self.pass(reader, codes.lookup_shape(of_size, size, self.bits, log))
    }

    #[inline(always)]
    fn pass(&mut self, reader: &mut BitReader, entry: Entry) -> Entry {
        self.bits >>= entry.length();
        reader.skip(entry.length());
        entry
    }
}

/// Each line is a label and then, per context, one hexadecimal digit for each symbol.
fn lengths_by_context() -> impl Iterator<Item = &'static str> {
    let lines = include_str!("../../../../schema/code-lengths.txt").lines();
    lines.flat_map(|line| line.split_whitespace().skip(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_code_is_complete() {
        for lengths in lengths_by_context() {
            let share = |digit: char| 1 << (MAX_CODE_BITS - digit.to_digit(16).unwrap());
            assert_eq!(lengths.chars().map(share).sum::<u32>(), 1 << MAX_CODE_BITS, "{lengths}");
        }
    }

    #[test]
    fn the_last_symbol_has_the_last_digit() {
        let digits: usize = lengths_by_context().map(str::len).sum();
        assert_eq!(Context::shape(Context::LONE, 5, 7).digit(90), Some(digits - 1));
    }
}
