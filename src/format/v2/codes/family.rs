//! Which code each context uses.

use std::sync::LazyLock;

use super::symbol::{LEVELS, SYMBOLS, level};
use super::text::lines;

/// The classes of a baseline's speed.
const HINTS: u32 = 32;
const LINEAR_MODES: u32 = 4;
const PARTS: u32 = 8;
/// The contexts that are not chosen by an earlier symbol, and the tables of those that are.
const DIRECT: u32 = HINTS + LINEAR_MODES * HINTS + PARTS;
const TABLES: u32 = 4;
/// How many codes a family names. Contexts that follow symbols of one level share a place.
pub(crate) const PLACES: usize = DIRECT as usize + TABLES as usize * LEVELS * LEVELS;
const CONTEXTS: usize = DIRECT as usize + TABLES as usize * SYMBOLS;

/// All that is known when a symbol is read.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Context(u32);

impl Context {
    /// Of an update's first symbol. `hint` is the class of its baseline's speed.
    #[inline(always)]
    pub fn head(hint: u32) -> Self {
        Self(hint)
    }

    /// Of the linear velocity, or of the position if that is not sent.
    #[inline(always)]
    pub fn linear(mode: u32, hint: u32) -> Self {
        Self((1 + mode) * HINTS + hint)
    }

    /// Of one of the symbols that only a mover has.
    #[inline(always)]
    pub fn parts(which: u32) -> Self {
        Self(DIRECT - PARTS + which)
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
        Self(DIRECT + table * SYMBOLS as u32 + symbol)
    }

    /// Its place in a family.
    #[inline]
    pub fn place(self) -> usize {
        static ALL: [u16; CONTEXTS] = {
            let (mut places, mut context) = ([0; CONTEXTS], 0);
            while context < CONTEXTS {
                places[context] = match context.checked_sub(DIRECT as usize) {
                    None => context,
                    Some(at) => {
                        DIRECT as usize + at / SYMBOLS * LEVELS * LEVELS + level((at % SYMBOLS) as u32)
                    }
                } as u16;
                context += 1;
            }
            places
        };
        ALL[self.0 as usize].into()
    }

    /// Numbers each symbol at each place, for each kind of state, so that `tools/fit` can count them.
    pub fn tally_place(self, kind: usize, symbol: u32) -> usize {
        (kind * PLACES + self.place()) * SYMBOLS + symbol as usize
    }
}

pub(crate) const FAMILIES: usize = 16;

/// The code of each place, for one sort of motion.
pub(crate) type Family = [u8; PLACES];

/// A line of the text has a family's name, and then two hexadecimal digits for each place.
pub(crate) fn families() -> &'static [Family; FAMILIES] {
    static ALL: LazyLock<Box<[Family; FAMILIES]>> = LazyLock::new(|| {
        let parse = |line: &str| {
            let digits: String = line.split(' ').skip(1).collect();
            std::array::from_fn(|place| {
                u8::from_str_radix(&digits[2 * place..][..2], 16).expect("a place has a code")
            })
        };
        lines("family").map(parse).collect::<Vec<_>>().try_into().expect("the text has every family")
    });
    &ALL
}

pub(crate) fn family_named(name: &str) -> u8 {
    // Every new sender asks, so the text is searched only once.
    static NAMES: LazyLock<Vec<&str>> =
        LazyLock::new(|| lines("family").filter_map(|line| line.split(' ').next()).collect());
    NAMES.iter().position(|&known| known == name).expect("the text has the family") as u8
}

/// The code of each context, so that a look-up need not find its place first.
#[derive(Debug)]
pub(crate) struct CodeMap([u8; CONTEXTS.next_power_of_two()]);

impl Default for CodeMap {
    fn default() -> Self {
        Self([0; _])
    }
}

impl CodeMap {
    pub fn fill(&mut self, family: &Family) {
        (0..CONTEXTS).for_each(|context| self.0[context] = family[Context(context as u32).place()]);
    }

    #[inline(always)]
    pub fn code(&self, context: Context) -> u8 {
        self.0[context.0 as usize % self.0.len()]
    }
}
