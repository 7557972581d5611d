//! The tables that write and read the prefix codes.

use std::hint::select_unpredictable as select;
use std::sync::LazyLock;

use super::symbol::SYMBOLS;
use super::text::lines;
use crate::format::bits::BitReader;

/// The longest code word. A rarer symbol is written as an escape, and then this many plain bits.
const MAX_BITS: u32 = 9;
const PATTERNS: usize = 1 << MAX_BITS;
/// The escape's place among the symbols.
const ESCAPE: usize = SYMBOLS;
/// Code 0 has only the symbol 0, in no bits. It stands in for a vector that is not sent.
pub(super) const CODES: usize = 128;

/// A code word, lowest bit first.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Word {
    pub bits: u64,
    pub length: u32,
}

impl Word {
    /// The word of a symbol, from its [entry](Book::entry). It has no branch, so that loops can be vectorised.
    #[inline(always)]
    pub fn of(entry: u32, symbol: u32) -> Self {
        let length = entry % (1 << LENGTH_BITS);
        let escaped = select(entry >= RARE.into(), symbol << (length.wrapping_sub(MAX_BITS) % 32), 0);
        Self { bits: (((entry >> LENGTH_BITS) % PATTERNS as u32) | escaped).into(), length }
    }
}

/// An entry of either table: a length in the low bits, and above them a word or a symbol.
type Entry = u16;
/// A shift looks at this many bits, so an entry can serve as one without a mask.
const LENGTH_BITS: u32 = 6;
/// The entry of a symbol that has no word of its own, and of the escape's patterns.
const RARE: Entry = 1 << 15;

#[inline(always)]
fn length(entry: Entry) -> u16 {
    entry % (1 << LENGTH_BITS)
}

#[derive(Debug)]
pub(crate) struct Book {
    /// By symbol and code. A rare symbol's entry has the escape's word, and the length of both.
    words: Box<[[Entry; CODES]; PATTERNS]>,
    /// By code and the next bits.
    symbols: Box<[[Entry; PATTERNS]; CODES]>,
}

impl Book {
    #[inline(always)]
    pub fn get() -> &'static Self {
        static BOOK: LazyLock<Book> = LazyLock::new(Book::parse);
        &BOOK
    }

    fn parse() -> Self {
        fn zeros<const ROWS: usize, const COLUMNS: usize>() -> Box<[[Entry; COLUMNS]; ROWS]> {
            vec![[0; COLUMNS]; ROWS].try_into().expect("the table has its own length")
        }
        let mut book = Self { words: zeros(), symbols: zeros() };
        for (code, lengths) in (1..).zip(lines("code")) {
            book.add(code, lengths.as_bytes());
        }
        book
    }

    /// Words count up in the order of length, and then of symbol. A length of 0 leaves a symbol to the escape.
    fn add(&mut self, code: usize, digits: &[u8]) {
        let mut next: u16 = 0;
        for length in 1..=MAX_BITS as u16 {
            next <<= 1;
            for symbol in (0..=ESCAPE).filter(|&symbol| u16::from(digits[symbol] - b'0') == length) {
                let word = next.reverse_bits() >> (16 - length);
                next += 1;
                self.words[symbol][code] = word << LENGTH_BITS | length;
                let entry = if symbol == ESCAPE { RARE } else { (symbol as u16) << LENGTH_BITS } | length;
                self.symbols[code][word.into()..].iter_mut().step_by(1 << length).for_each(|to| *to = entry);
            }
        }
        debug_assert_eq!(usize::from(next), PATTERNS, "a code is complete");
        let escaped = RARE | (self.words[ESCAPE][code] + MAX_BITS as u16);
        self.words.iter_mut().filter(|words| words[code] == 0).for_each(|words| words[code] = escaped);
    }

    #[inline(always)]
    pub fn entry(&self, code: u8, symbol: u32) -> u32 {
        // The table has an entry for every index of 16 bits.
        self.words.as_flattened()[usize::from((symbol * CODES as u32 + u32::from(code)) as u16)].into()
    }

    #[inline(always)]
    pub fn word(&self, code: u8, symbol: u32) -> Word {
        Word::of(self.entry(code, symbol), symbol)
    }

    /// Adds the bits that so many of a symbol take in each code.
    #[inline(always)]
    pub fn add_lengths(&self, symbol: u32, count: u16, bits: &mut [u16; CODES]) {
        for (bits, &entry) in bits.iter_mut().zip(&self.words[symbol as usize % PATTERNS]) {
            *bits += count * length(entry);
        }
    }

    /// Reads a symbol from `window`, which holds the reader's next bits and lasts for six symbols.
    #[inline(always)]
    pub fn read(&self, code: u8, window: &mut u64, reader: &mut BitReader) -> u32 {
        let pattern = *window as u16 % PATTERNS as u16;
        let entry = self.symbols.as_flattened()[usize::from(u16::from(code) << MAX_BITS | pattern)];
        reader.skip(length(entry).into());
        if entry & RARE != 0 {
            let symbol = cold(reader.take(MAX_BITS) as u32);
            let exists = symbol < SYMBOLS as u32;
            if !exists {
                reader.note_bad_symbol();
            }
            *window = reader.peek();
            return if exists { symbol } else { 0 };
        }
        *window = window.wrapping_shr(entry.into());
        (entry >> LENGTH_BITS).into()
    }
}

/// Tells the compiler that a branch is rare.
#[cold]
#[inline(always)]
fn cold<T>(value: T) -> T {
    value
}

#[cfg(test)]
mod tests {
    use super::super::family::families;
    use super::*;
    use crate::format::packet_error::PacketError;

    #[test]
    fn every_symbol_of_every_code_comes_back() {
        let (book, mut padded) = (Book::get(), Vec::new());
        assert_eq!(lines("code").count(), CODES - 1);
        for (code, symbol) in (1..CODES as u8).flat_map(|code| (0..SYMBOLS as u32).map(move |it| (code, it)))
        {
            let Word { bits, length } = book.word(code, symbol);
            let mut reader = BitReader::new(&(bits | u64::MAX << length).to_le_bytes(), &mut padded);
            assert_eq!(book.read(code, &mut reader.peek(), &mut reader), symbol);
            assert_eq!(reader.position(), length as usize);
        }
    }

    #[test]
    fn an_escaped_symbol_that_does_not_exist_is_refused() {
        let (book, mut padded) = (Book::get(), Vec::new());
        for symbol in SYMBOLS as u32 + 1..PATTERNS as u32 {
            let mut reader = BitReader::new(&book.word(1, symbol).bits.to_le_bytes(), &mut padded);
            book.read(1, &mut reader.peek(), &mut reader);
            assert_eq!(reader.check(), Err(PacketError::Malformed("it has a symbol that does not exist")));
        }
    }

    #[test]
    fn the_tables_take_less_than_300_kilobytes() {
        let book = Book::get();
        assert!(size_of_val(&*book.words) + size_of_val(&*book.symbols) + size_of_val(families()) < 300_000);
    }
}
