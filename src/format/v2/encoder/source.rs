use super::versions::Versions;
use crate::format::quantise::Quantiser;
use crate::format::v2::motion::Model;

/// All that the motion in a round's packets is a function of.
#[derive(Debug)]
pub(super) struct Source {
    pub quantiser: Quantiser,
    pub model: Model,
    /// By entity index.
    pub entities: Vec<Versions>,
    /// Counts the ends of rounds. What was coded before the last one is out of date.
    pub epoch: u64,
    /// How many entities were written in the last round.
    pub written: u32,
}
