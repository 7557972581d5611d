//! Runs traces through codecs. It uses nothing else of the command, so that the benchmarks can share it.

mod accuracy;
mod compressed;
mod delivery;
mod delta;
mod ends;
mod fields;
mod journal;
mod loopback;
mod plain;
mod quantise;
mod rows;
mod script;
mod stream;
mod trial;

pub use accuracy::WorstError;
pub use fields::Shapes;
pub use loopback::{Conditions, Loopback};
pub use script::{Change, MAX_OWNERS, Script, Tick};
pub use stream::Stream;
pub use trial::{Batch, Score, Settings, Trial, trials};
