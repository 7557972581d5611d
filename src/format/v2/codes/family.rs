//! Which code each context uses, for one sort of motion.

use std::sync::LazyLock;

use super::symbol::{LEVELS, SYMBOLS, level};
use super::text::lines;

pub(crate) const FAMILIES: usize = 16;
/// The classes of a baseline's speed.
const HINTS: usize = 32;
const LINEAR_MODES: usize = 4;
const PARTS: usize = 8;
/// The contexts that are chosen by the level of an earlier symbol have a table each.
const TABLES: usize = 4;
const DIRECT: usize = HINTS + LINEAR_MODES * HINTS + PARTS;

/// All that is known when a symbol is read.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Context(u32);

impl Context {
    /// Of an update's first symbol. `hint` is the class of its baseline's speed.
    #[inline(always)]
    pub fn head(hint: u32) -> Self {
        Self(hint % HINTS as u32)
    }

    /// Of the linear velocity, or of the position if that is not sent.
    #[inline(always)]
    pub fn linear(mode: u32, hint: u32) -> Self {
        Self((1 + mode % LINEAR_MODES as u32) * HINTS as u32 + hint % HINTS as u32)
    }

    /// Of one of the symbols that only a mover has.
    #[inline(always)]
    pub fn parts(which: u32) -> Self {
        Self((DIRECT - PARTS) as u32 + which % PARTS as u32)
    }

    /// Of the spin, or of the rotation if there is none.
    #[inline(always)]
    pub fn angular(is_still: bool, linear: u32) -> Self {
        Self::after(is_still.into(), linear)
    }

    #[inline(always)]
    pub fn position(linear: u32) -> Self {
        Self::after(2, linear)
    }

    #[inline(always)]
    pub fn rotation(angular: u32) -> Self {
        Self::after(3, angular)
    }

    #[inline(always)]
    fn after(table: u32, symbol: u32) -> Self {
        Self(DIRECT as u32 + table * SYMBOLS as u32 + symbol)
    }

    /// Its place among a family's contexts in the text, where symbols of one level share a context.
    fn place(self) -> usize {
        match (self.0 as usize).checked_sub(DIRECT) {
            None => self.0 as usize,
            Some(at) => DIRECT + at / SYMBOLS % TABLES * LEVELS * LEVELS + level((at % SYMBOLS) as u32),
        }
    }

    /// Numbers each symbol of each context, for each kind of state, so that `tools/fit` can count them.
    pub fn tally_place(self, kind: usize, symbol: u32) -> usize {
        (kind * (DIRECT + TABLES * LEVELS * LEVELS) + self.place()) * SYMBOLS + symbol as usize
    }
}

/// The code of each context.
#[derive(Debug)]
pub(crate) struct Family([u8; (DIRECT + TABLES * SYMBOLS).next_power_of_two()]);

impl Family {
    #[inline(always)]
    pub fn all() -> &'static [Self; FAMILIES] {
        static ALL: LazyLock<Box<[Family; FAMILIES]>> = LazyLock::new(|| {
            let families: Vec<_> = lines("family").map(Family::parse).collect();
            families.try_into().expect("the text has every family")
        });
        &ALL
    }

    /// A line has the family's name, and then two hexadecimal digits for each context.
    fn parse(line: &str) -> Self {
        let digits: String = line.split(' ').skip(1).collect();
        Self(std::array::from_fn(|context| {
            let place = Context(context as u32).place();
            u8::from_str_radix(&digits[2 * place..][..2], 16).expect("the text has every context")
        }))
    }

    #[inline(always)]
    pub fn code(&self, context: Context) -> u8 {
        self.0[context.0 as usize % self.0.len()]
    }
}

pub(crate) fn family_named(name: &str) -> u8 {
    lines("family").position(|line| line.split(' ').next() == Some(name)).expect("the text has the family")
        as u8
}
