//! The static prefix codes, one per context, built from the lengths in `schema/code-lengths.txt`.

use std::sync::LazyLock;

use super::{BitReader, BitWriter};

pub(crate) const MAX_CODE_BITS: u32 = 12;
const PEEK_BITS: u32 = 7;

/// One table of the file: `rows` × `columns` contexts over the same symbols.
#[derive(Clone, Copy)]
struct Table {
    name: &'static str,
    rows: usize,
    columns: usize,
    symbols: usize,
}

const SLOTS: usize = super::Slot::COUNT;
const TABLES: [Table; 6] = [
    Table { name: "op", rows: 9, columns: 16, symbols: 29 },
    Table { name: "steps", rows: 2, columns: 1, symbols: 15 },
    Table { name: "impact", rows: 2, columns: 16, symbols: 9 },
    Table { name: "parts", rows: 1, columns: 24, symbols: 24 },
    Table { name: "size", rows: SLOTS * 12, columns: 12, symbols: 16 },
    Table { name: "shape", rows: SLOTS * 4, columns: 8, symbols: 91 },
];

/// How many contexts, and how many code words, come before each table.
const STARTS: [(usize, usize); TABLES.len() + 1] = {
    let mut starts = [(0, 0); TABLES.len() + 1];
    let mut at = 0;
    while at < TABLES.len() {
        let contexts = TABLES[at].rows * TABLES[at].columns;
        starts[at + 1] = (starts[at].0 + contexts, starts[at].1 + contexts * TABLES[at].symbols);
        at += 1;
    }
    starts
};

/// Which code a symbol is written in.
#[derive(Clone, Copy)]
pub(crate) struct Context {
    table: usize,
    cell: usize,
}

impl Context {
    #[inline(always)]
    fn new(table: usize, row: usize, column: usize) -> Self {
        debug_assert!(row < TABLES[table].rows && column < TABLES[table].columns);
        Self { table, cell: row * TABLES[table].columns + column }
    }

    #[inline(always)]
    pub fn op(hint: u8) -> Self {
        Self::new(0, usize::from(hint) / 16, usize::from(hint) % 16)
    }

    #[inline(always)]
    pub fn steps(first_in_packet: bool) -> Self {
        Self::new(1, first_in_packet.into(), 0)
    }

    #[inline(always)]
    pub fn impact(mover: bool, mode: u8) -> Self {
        Self::new(2, mover.into(), mode.into())
    }

    #[inline(always)]
    pub fn parts(before: u8) -> Self {
        Self::new(3, 0, before.into())
    }

    #[inline(always)]
    pub(super) fn size(row: usize, column: usize) -> Self {
        Self::new(4, row, column)
    }

    #[inline(always)]
    pub(super) fn shape(row: usize, column: usize) -> Self {
        Self::new(5, row, column)
    }

    #[inline(always)]
    fn first_word(self) -> usize {
        STARTS[self.table].1 + self.cell * TABLES[self.table].symbols
    }

    #[inline(always)]
    fn first_entry(self) -> usize {
        (STARTS[self.table].0 + self.cell) << PEEK_BITS
    }
}

/// Is told of every symbol read, by its place among all the lengths of the file.
pub(crate) trait SymbolLog {
    #[inline(always)]
    fn symbol(&mut self, _place: usize) {}
}

impl SymbolLog for () {}

/// A code word or a symbol, above a length of four bits.
type Entry = u16;

const WORDS: usize = STARTS[TABLES.len()].1.next_power_of_two();
const ENTRIES: usize = (STARTS[TABLES.len()].0 << PEEK_BITS).next_power_of_two();

/// The sizes are powers of two, so that a mask stands in for each bounds check.
pub(crate) struct Codes {
    words: Box<[Entry; WORDS]>,
    /// The symbol that each pattern of [`PEEK_BITS`] starts with; zero where its code is longer.
    entries: Box<[Entry; ENTRIES]>,
}

impl Codes {
    pub fn get() -> &'static Self {
        static CODES: LazyLock<Codes> = LazyLock::new(Codes::build);
        &CODES
    }

    fn build() -> Self {
        fn zeros<const N: usize>() -> Box<[Entry; N]> {
            vec![0; N].try_into().expect("the vector has N entries")
        }
        let mut codes = Self { words: zeros(), entries: zeros() };
        let mut cells = lengths_by_context();
        for (table, Table { name, rows, columns, symbols }) in TABLES.into_iter().enumerate() {
            for cell in 0..rows * columns {
                let lengths = cells.next().filter(|lengths| lengths.len() == symbols);
                codes.add(
                    Context { table, cell },
                    lengths.unwrap_or_else(|| panic!("table {name} is complete")),
                );
            }
        }
        codes
    }

    /// Assigns canonical code words, bit-reversed because the stream is read lowest bit first.
    fn add(&mut self, context: Context, lengths: &str) {
        let mut next = 0u16;
        for (length, digit) in (1..=MAX_CODE_BITS as u16).zip("123456789abc".bytes()) {
            for (symbol, _) in lengths.bytes().enumerate().filter(|&(_, other)| other == digit) {
                let word = next.reverse_bits() >> (16 - length);
                self.words[context.first_word() + symbol] = word << 4 | length;
                if u32::from(length) <= PEEK_BITS {
                    for pattern in (usize::from(word)..1 << PEEK_BITS).step_by(1 << length) {
                        self.entries[context.first_entry() + pattern] = (symbol as u16) << 4 | length;
                    }
                }
                next += 1;
            }
            next <<= 1;
        }
    }

    /// The code word of a symbol, and its length.
    #[inline(always)]
    pub fn word(&self, context: Context, symbol: u8) -> (u64, u32) {
        let entry = self.words[(context.first_word() + usize::from(symbol)) % WORDS];
        (u64::from(entry >> 4), u32::from(entry & 15))
    }

    /// The symbol that `bits` start with, and its length.
    #[inline(always)]
    pub fn lookup(&self, context: Context, bits: u64, log: &mut impl SymbolLog) -> (u8, u32) {
        let mut entry = self.entries[(context.first_entry() + bits as usize % (1 << PEEK_BITS)) % ENTRIES];
        if entry == 0 {
            entry = self.search(context, bits);
        }
        log.symbol(context.first_word() + usize::from(entry >> 4));
        ((entry >> 4) as u8, u32::from(entry & 15))
    }

    #[cold]
    fn search(&self, context: Context, bits: u64) -> Entry {
        let words = &self.words[context.first_word()..][..TABLES[context.table].symbols];
        let matches = |&word: &Entry| bits as u16 & ((1 << (word & 15)) - 1) == word >> 4;
        // Every code is complete, so some word matches.
        let symbol = words.iter().position(matches).unwrap_or(0);
        (symbol as u16) << 4 | words[symbol] & 15
    }

    #[inline(always)]
    pub fn write(&self, writer: &mut BitWriter, context: Context, symbol: u8) {
        let (word, length) = self.word(context, symbol);
        writer.put(word, length);
    }

    #[inline(always)]
    pub fn read(&self, reader: &mut BitReader, context: Context, log: &mut impl SymbolLog) -> u8 {
        let (symbol, length) = self.lookup(context, reader.peek(), log);
        reader.skip(length);
        symbol
    }
}

/// Each line is a label and then, per context, one hexadecimal digit for each symbol.
fn lengths_by_context() -> impl Iterator<Item = &'static str> {
    let lines = include_str!("../../../schema/code-lengths.txt").lines();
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
        assert_eq!(lengths_by_context().count(), STARTS[TABLES.len()].0);
    }
}
