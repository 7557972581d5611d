//! What this peer tells the others besides its entities. Each kind of notice keeps its own state.

mod greetings;
mod mentions;
mod probes;
mod removals;
mod tombstones;
mod vetoes;

pub use greetings::Greetings;
pub use mentions::{Mention, Mentions, Withheld};
pub use probes::Probes;
pub use removals::Removals;
pub use vetoes::Vetoes;
