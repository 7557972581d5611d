//! Static prefix codes, and the coding of residual vectors with them.

mod codes;
mod residual;
mod shape;

pub(crate) use codes::{Codes, Context, Lookahead, MAX_CODE_BITS, SymbolLog};
pub(crate) use residual::{Layout, NO_MARK, Overflow, Split, WIDE, bit_length, read_lone, write_lone};
