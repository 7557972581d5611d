use crate::state::{Attributes, Field, InputTrail, NetState, StateError, Timestamp};

/// One update of one entity: an element of a state message's `items`.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Item {
    /// The entity's name.
    pub name: String,
    /// The sender's counter. An item applies only if it is newer than the last for its entity and owner.
    pub sequence: u64,
    /// When the state was captured, on the owner's clock.
    pub captured_at: Timestamp,
    /// The entity's state.
    pub state: NetState,
    /// All else that the entity carries.
    pub attributes: Attributes,
    /// Tells an entity from an earlier one of the same name.
    pub(crate) incarnation: u8,
    pub(crate) inputs: InputTrail,
}

impl Item {
    /// An update of the entity of this name.
    pub fn new(
        name: impl Into<String>,
        sequence: u64,
        captured_at: Timestamp,
        state: impl Into<NetState>,
        attributes: Attributes,
    ) -> Self {
        Self { name: name.into(), sequence, captured_at, state: state.into(), attributes, ..Self::default() }
    }

    /// Finds the first value that a reader would refuse.
    pub(super) fn check(&self) -> Result<(), StateError> {
        let time = if self.captured_at.fits_wire() {
            Ok(())
        } else {
            Err((Field::CapturedAt, Timestamp::OUT_OF_RANGE))
        };
        Attributes::check_name(Field::Name, &self.name)
            .and(time)
            .and_then(|()| self.state.check())
            .and_then(|()| self.attributes.check())
            .map_err(|fault| StateError::new(&self.name, fault))
    }

    pub(super) fn borrowed(&self) -> ItemRef<'_> {
        ItemRef {
            id: &self.name,
            sequence: self.sequence,
            captured_at: self.captured_at,
            state: &self.state,
            attributes: &self.attributes,
            incarnation: self.incarnation,
            inputs: &self.inputs,
        }
    }
}

/// An [`Item`] whose parts are kept elsewhere.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ItemRef<'a> {
    pub id: &'a str,
    pub sequence: u64,
    pub captured_at: Timestamp,
    pub state: &'a NetState,
    pub attributes: &'a Attributes,
    pub incarnation: u8,
    pub inputs: &'a InputTrail,
}

/// What a snapwire sender adds to each state message.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct StreamHeader {
    pub nonce: u32,
    /// Whether the stream has yet to be acknowledged.
    pub opening: bool,
    /// The entities that the message removes still exist, out of the peer's range.
    pub is_out_of_range: bool,
    /// When the message was sent.
    pub time: Timestamp,
    /// The sender's name, only while opening.
    pub sender: Option<String>,
}
