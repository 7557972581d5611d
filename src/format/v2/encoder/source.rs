use super::versions::Versions;
use crate::format::quantise::Quantiser;
use crate::format::v2::motion::Model;
use crate::format::v2::parameters::Parameters;
use crate::state::fields::Schema;

/// What all of a round's packets are made from.
#[derive(Debug)]
pub(super) struct Source {
    pub quantiser: Quantiser,
    pub parameters: Parameters,
    pub model: Model,
    /// The game's fields, which opening packets declare.
    pub schema: Option<Schema>,
    /// By entity index.
    pub entities: Vec<Versions>,
    /// Counts the ends of rounds. What was coded before the last one is out of date.
    pub epoch: u64,
    /// How many entities were written in the last round.
    pub written: u32,
}
