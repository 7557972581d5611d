//! What this peer tells the others besides its entities. Each kind of notice keeps its own state.

mod greetings;
mod probes;
mod removals;
mod tombstones;
mod vetoes;

pub use greetings::Greetings;
pub use probes::Probes;
pub use removals::Removals;
pub use vetoes::Vetoes;
