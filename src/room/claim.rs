//! The one order that settles who owns an entity.

use std::cmp::Ordering;
use std::fmt;

use crate::state::Attributes;

/// The epoch of a claim by timer, to a body that is still as the scene placed it.
pub(super) const UNTOUCHED: i64 = 0;
/// The epoch once such a body has moved at a peer that claimed it without hearing from everyone.
pub(super) const TENTATIVE: i64 = 1;
/// The lowest epoch of every other claim.
pub(super) const SETTLED: i64 = 2;
/// The highest epoch of a claim. One that would be higher starts again from `SETTLED`, in a new lap.
pub(super) const LAST: i64 = 1 << 52;

/// A peer's bid to become the owner of an entity, as [`Room::set_veto`](super::Room::set_veto) sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Claim<'a> {
    /// The entity's name.
    pub entity: &'a str,
    /// The peer that wants it.
    pub claimant: &'a str,
    /// The peer that has it, unless it is new or its owner has gone.
    pub owner: Option<&'a str>,
    /// Whether the claimant holds it, which makes the claim a grab.
    pub held: bool,
}

/// The application's veto, if it has one.
#[derive(Default)]
pub(super) struct VetoRule(Option<Box<Refuses>>);

type Refuses = dyn Fn(&Claim<'_>) -> bool + Send + Sync;

impl VetoRule {
    pub fn new(refuses: Box<Refuses>) -> Self {
        Self(Some(refuses))
    }

    pub fn refuses(&self, claim: &Claim<'_>) -> bool {
        claim.owner != Some(claim.claimant) && self.0.as_ref().is_some_and(|refuses| refuses(claim))
    }
}

impl fmt::Debug for VetoRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.0.is_some() { "Some(..)" } else { "None" })
    }
}

/// `Greater` if the first claim wins.
pub(super) fn compare(first: &Attributes, second: &Attributes) -> Ordering {
    (first.epoch, first.holder.is_some())
        .cmp(&(second.epoch, second.holder.is_some()))
        .then_with(|| second.owner.encode_utf16().cmp(first.owner.encode_utf16()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn epoch_then_holding_then_the_smaller_name_in_utf16() {
        // In UTF-8 the emoji would come after U+FF5E.
        let rising = [(2, false, "～"), (2, false, "😀"), (2, false, "a"), (2, true, "z"), (3, false, "～")]
            .map(|(epoch, held, owner)| Attributes {
                epoch,
                holder: held.then(|| owner.into()),
                ..Attributes::new(owner)
            });
        for (i, first) in rising.iter().enumerate() {
            for (j, second) in rising.iter().enumerate() {
                assert_eq!(compare(first, second), i.cmp(&j));
            }
        }
    }
}
