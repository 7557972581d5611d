//! The prefix codes of motion, and which of them a symbol is written in.
//!
//! All contexts share one book of codes. A *family* says which code suits each context for one sort of motion,
//! such as debris or cars. A sender picks the families that suit its game, and makes a few exceptions.

mod book;
mod choice;
mod chooser;
mod family;
mod symbol;
mod text;

pub(super) use book::{Book, Word};
pub(super) use choice::{Choice, KINDS, MAX_EXCEPTIONS};
pub(super) use chooser::Chooser;
pub(super) use family::{CodeMap, Context, family_named};
pub(super) use symbol::{Split, join, raw_bits, split};
