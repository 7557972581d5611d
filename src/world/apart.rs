//! The payloads that travel apart from their entity when it would not fit a packet with them.

use super::attribute_set::AttributeSet;
use crate::state::{Attributes, Payload, TransferId};

/// The most that an update takes to refer to such a payload.
const REFERENCE_BYTES: usize = 12;

/// An attribute that can travel apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Separable {
    Data,
    Description,
}

impl Separable {
    pub const ALL: [Self; 2] = [Self::Data, Self::Description];
    pub const SET: AttributeSet = AttributeSet(1 << AttributeSet::DATA | 1 << AttributeSet::DESCRIPTION);

    /// Its place in an [`AttributeSet`].
    pub fn field(self) -> usize {
        match self {
            Self::Data => AttributeSet::DATA,
            Self::Description => AttributeSet::DESCRIPTION,
        }
    }

    pub fn of(self, attributes: &Attributes) -> Option<&Payload> {
        match self {
            Self::Data => attributes.data.as_ref(),
            Self::Description => attributes.description.as_ref(),
        }
    }

    /// How much smaller an update is that only refers to it.
    pub fn saving(self, attributes: &Attributes) -> usize {
        self.of(attributes).map_or(0, |payload| payload.as_bytes().len().saturating_sub(REFERENCE_BYTES))
    }
}

/// Picks as few payloads as have to travel apart for an entity to fit, the larger first.
pub(super) fn choose_apart(attributes: &Attributes, fits: impl Fn(AttributeSet) -> bool) -> AttributeSet {
    let mut order = Separable::ALL;
    order.sort_by_key(|payload| std::cmp::Reverse(payload.saving(attributes)));
    let mut apart = AttributeSet::default();
    for payload in order {
        if payload.saving(attributes) == 0 || fits(apart) {
            break;
        }
        apart = apart.with(payload.field());
    }
    apart
}

/// What an entity's updates do about the payloads that one peer is being sent apart.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Apart {
    /// They leave these out.
    pub withheld: AttributeSet,
    /// They refer to the transfers that have arrived, in the order of [`Separable::ALL`].
    pub references: [Option<TransferId>; 2],
}

impl Apart {
    pub fn has_references(&self) -> bool {
        self.references.iter().any(Option::is_some)
    }
}
