//! The prefix codes of motion, and which of them a symbol is written in.
//!
//! All contexts share one book of codes. A *family* says which code suits each context for one sort of motion,
//! such as debris or cars, and a sender picks the families that suit its game.

mod book;
mod family;
mod symbol;
mod text;

pub(super) use book::{Book, Word};
pub(super) use family::{Context, FAMILIES, Family, family_named};
pub(super) use symbol::{Split, join, raw_bits, split};

/// The tables that all streams of a process share.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tables {
    pub book: &'static Book,
    pub families: &'static [Family; FAMILIES],
}

impl Tables {
    #[inline(always)]
    pub fn get() -> Self {
        Self { book: Book::get(), families: Family::all() }
    }
}
