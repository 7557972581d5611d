//! Reads the notation of `schema/`, and keeps a table of what it has read for the worked examples.

use std::fmt::Display;

pub struct Walk<'a> {
    bytes: &'a [u8],
    /// The next bit.
    pub at: usize,
    rows: String,
}

pub fn unfold(folded: u64) -> i64 {
    if folded.is_multiple_of(2) { (folded / 2) as i64 } else { -(folded.div_ceil(2) as i64) }
}

pub fn bits_of(bytes: &[u8]) -> Vec<bool> {
    (0..8 * bytes.len()).map(|at| bytes[at / 8] >> (at % 8) & 1 == 1).collect()
}

/// Pads with zeros.
pub fn pack(bits: &[bool]) -> Vec<u8> {
    bits.chunks(8).map(|bits| bits.iter().rev().fold(0, |byte, &bit| byte << 1 | u8::from(bit))).collect()
}

/// The digits of the code that a family has at a place.
pub fn lengths_at(family: u64, place: u64) -> &'static [u8] {
    let text = include_str!("../../../../schema/codes-v2.txt");
    let line = |kind, index| text.lines().filter_map(|line| line.strip_prefix(kind)).nth(index).unwrap();
    let codes: String = line("family ", family as usize).split(' ').skip(1).collect();
    let code = usize::from_str_radix(&codes[2 * place as usize..][..2], 16).unwrap();
    line("code ", code - 1).as_bytes()
}

impl<'a> Walk<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0, rows: String::new() }
    }

    /// The bytes and the table, as a page shows them. Every bit must have been read.
    pub fn example(&self) -> String {
        assert_eq!(self.at, 8 * self.bytes.len(), "so far:\n{}", self.rows);
        let line =
            |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(" ");
        let hex = self.bytes.chunks(32).map(line).collect::<Vec<_>>().join("\n");
        format!("```text\n{hex}\n```\n\n| Part | Coding | Bits | Value |\n|---|---|---|---|\n{}", self.rows)
    }

    pub fn bytes_left(&self) -> usize {
        self.bytes.len() - self.at.div_ceil(8)
    }

    fn take(&mut self, width: u32) -> u64 {
        (0..width).fold(0, |value, place| {
            let bit = self.bytes[self.at / 8] >> (self.at % 8) & 1;
            self.at += 1;
            value | u64::from(bit) << place
        })
    }

    fn take_number(&mut self, order: u32) -> u64 {
        let zeros = (0..).take_while(|_| self.take(1) == 0).count() as u32;
        (1 << (order + zeros)) + self.take(order + zeros) - (1 << order)
    }

    /// Adds a row for the bits from `start` on, unless there are none.
    fn note(&mut self, label: &str, coding: impl Display, start: usize, value: impl Display) {
        let digit = |at: usize| char::from(b'0' + (self.bytes[at / 8] >> (at % 8) & 1));
        let groups = (start..self.at).step_by(8).map(|at| (at..self.at.min(at + 8)).map(digit).collect());
        let bits = match self.at - start {
            0 => return,
            1..=64 => format!("`{}`", groups.collect::<Vec<String>>().join(" ")),
            count => format!("{count} bits"),
        };
        self.rows += &format!("| {label} | `{coding}` | {bits} | {value} |\n");
    }

    fn field<T: Display>(
        &mut self,
        label: &str,
        coding: impl Display,
        read: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let (start, value) = (self.at, read(self));
        self.note(label, coding, start, &value);
        value
    }

    pub fn flag(&mut self, label: &str) -> bool {
        self.field(label, "flag", |walk| walk.take(1)) == 1
    }

    pub fn u(&mut self, label: &str, width: u32) -> u64 {
        self.field(label, format!("u({width})"), |walk| walk.take(width))
    }

    /// The same as [`Self::u`], for a value that is shown in hexadecimal.
    pub fn word(&mut self, label: &str, width: u32) -> u32 {
        let (start, value) = (self.at, self.take(width));
        self.note(label, format!("u({width})"), start, format!("{value:#x}"));
        value as u32
    }

    pub fn number(&mut self, label: &str, order: u32) -> u64 {
        self.field(label, format!("number({order})"), |walk| walk.take_number(order))
    }

    pub fn count(&mut self, label: &str, order: u32) -> u64 {
        self.field(label, format!("count({order})"), |walk| walk.take_number(order))
    }

    pub fn signed(&mut self, label: &str, order: u32) -> i64 {
        self.field(label, format!("signed({order})"), |walk| unfold(walk.take_number(order)))
    }

    pub fn rice(&mut self, label: &str, order: u32) -> u64 {
        self.field(label, format!("rice({order})"), |walk| {
            match (0..4).take_while(|_| walk.take(1) == 0).count() as u64 {
                4 => (4 << order) + walk.take_number(order + 1),
                zeros => (zeros << order) + walk.take(order),
            }
        })
    }

    pub fn f64(&mut self, label: &str) -> f64 {
        self.field(label, "f64", |walk| f64::from_bits(walk.take(64)))
    }

    /// So many bytes, shown as text if they are.
    pub fn run(&mut self, label: &str, length: usize) -> Vec<u8> {
        let (start, bytes) = (self.at, (0..length).map(|_| self.take(8) as u8).collect::<Vec<_>>());
        let shown = match bytes.iter().all(u8::is_ascii_graphic) {
            true => String::from_utf8(bytes.clone()).unwrap(),
            false => bytes.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(" "),
        };
        self.note(label, format!("{length} × u(8)"), start, format!("`{shown}`"));
        bytes
    }

    pub fn bytes(&mut self, label: &str) -> Vec<u8> {
        let length = self.number(&format!("{label}: length"), 2);
        self.run(label, length as usize)
    }

    pub fn padding(&mut self) {
        assert_eq!(self.u("padding", (self.at.next_multiple_of(8) - self.at) as u32), 0);
    }

    /// A symbol in the code that a family has at a place.
    pub fn symbol(&mut self, label: &str, family: u64, place: u64) -> u64 {
        let lengths = lengths_at(family, place);
        self.field(label, format!("symbol({place})"), |walk| {
            // How far the bits so far are beyond the first word of their length.
            let mut offset = 0;
            for length in b'1'..=b'9' {
                offset = 2 * offset + walk.take(1) as usize;
                let symbols: Vec<u64> =
                    (0..433).filter(|&symbol| lengths[symbol as usize] == length).collect();
                match symbols.get(offset) {
                    Some(432) => return walk.take(9),
                    Some(&symbol) => return symbol,
                    None => offset -= symbols.len(),
                }
            }
            panic!("the code at place {place} is not complete")
        })
    }
}
