//! Traces: one JSON state message per tick.

mod reader;
mod split;
mod writer;

pub use reader::read_trace;
pub use writer::TraceWriter;
