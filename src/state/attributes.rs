use super::error::{Field, Problem};
use super::limits::{MAX_EPOCH, MAX_NAME_BYTES};
use super::payload::Payload;

/// What an entity carries besides its state and fields. The binary formats send only the attributes that change.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Attributes {
    /// The name of the peer that simulates the entity.
    pub owner: String,
    /// A number that rises whenever the entity changes owner, or −1 while it is unknown.
    pub epoch: i64,
    /// The name of the peer that holds or controls the entity.
    pub holder: Option<String>,
    /// The name of the entity that the state is relative to.
    pub parent: Option<String>,
    /// How often the entity has teleported. Replicas snap when this changes.
    pub teleports: u32,
    /// The application's own data, besides its declared [fields](crate::fields).
    pub data: Option<Payload>,
    /// The holder's latest input.
    pub input: Option<Payload>,
    /// What a replica needs in order to create the entity, such as its shape.
    pub description: Option<Payload>,
    /// A room's own record of the entity, as JSON.
    pub(crate) room: Option<Payload>,
}

impl Attributes {
    /// The attributes of a plain entity of this owner, at epoch 0.
    pub fn new(owner: impl Into<String>) -> Self {
        Self { owner: owner.into(), ..Self::default() }
    }

    /// Copies `other` into the strings that are already here, which a derived `clone_from` would not do.
    pub(crate) fn copy_from(&mut self, other: &Self) {
        let Self { owner, epoch, holder, parent, teleports, data, input, description, room } = other;
        self.owner.clone_from(owner);
        self.holder.clone_from(holder);
        self.parent.clone_from(parent);
        self.epoch = *epoch;
        self.teleports = *teleports;
        self.data.clone_from(data);
        self.input.clone_from(input);
        self.description.clone_from(description);
        self.room.clone_from(room);
    }

    /// Finds the first field that no format can carry.
    pub(crate) fn check(&self) -> Result<(), (Field, Problem)> {
        Self::check_name(Field::Owner, &self.owner)?;
        Self::check_name(Field::Holder, self.holder.as_deref().unwrap_or_default())?;
        Self::check_name(Field::Parent, self.parent.as_deref().unwrap_or_default())?;
        if !(-1..=MAX_EPOCH).contains(&self.epoch) {
            let limit = self.epoch.clamp(-1, MAX_EPOCH) as f64;
            return Err((Field::Epoch, Problem::OutOfRange { limit }));
        }
        Ok(())
    }

    pub(crate) fn check_name(field: Field, name: &str) -> Result<(), (Field, Problem)> {
        if name.len() > MAX_NAME_BYTES {
            return Err((field, Problem::TooLong { bytes: name.len(), limit: MAX_NAME_BYTES }));
        }
        Ok(())
    }
}

/// The inputs just before an entity's latest, so that a brief one survives a few lost packets.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct InputTrail {
    /// How often the input has changed, wrapping. The latest input has this number.
    pub count: u16,
    /// The inputs numbered just below `count`, oldest first; at most [`Self::MAX_EARLIER`].
    pub earlier: Vec<Option<Payload>>,
}

impl InputTrail {
    pub const MAX_EARLIER: usize = 3;
}
