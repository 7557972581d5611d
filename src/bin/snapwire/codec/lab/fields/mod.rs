//! A trace's further keys of `s`, in the forms that each codec is given them.
//!
//! All parsing happens while the trace is read, so that no codec is timed on it.

mod columns;
mod declared;
mod differences;
mod history;
mod record;
mod typing;
mod whole;

pub use columns::{HAS_FIELDS, PARTS, Packet};
pub use declared::{Declared, Splitter};
pub use differences::{DifferenceReader, DifferenceWriter};
pub use record::{Record, Shapes};
pub use typing::Typist;
pub use whole::{WholeWriter, read_whole};
