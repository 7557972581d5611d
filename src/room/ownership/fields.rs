//! What the application does to the game's own fields of an entity.

use super::claims::Ownership;
use crate::room::error::RoomError;
use crate::room::session::Session;
use crate::state::fields::{FieldFault, Lookup, Schema, Stored, Value, Values, split_data};
use crate::state::{EntityId, Payload};
use crate::stream::SendError;

/// Sets a field of an entity of this peer's, or unsets it. On an error nothing changes.
pub fn set(
    ownership: &mut Ownership,
    session: &mut Session,
    id: EntityId,
    key: impl Lookup,
    value: Option<Value>,
) -> Result<(), RoomError> {
    let entry = ownership.own_entry(session, id)?;
    let refuse = |fault: FieldFault| SendError::from(fault.of(&entry.name));
    let Session { config, clock, publisher, field_draft, .. } = session;
    let (schema, field) = Schema::resolve(config.stream.fields(), key).map_err(refuse)?;
    let value = value.map(|value| field.store(value)).transpose().map_err(refuse)?;
    let before = entry.fields.row().stored(field);
    if before == value {
        return Ok(());
    }
    field_draft.reset(schema, entry.fields.row());
    field_draft.put(field, value);
    // One number in place of another changes nothing that has to be checked.
    if !matches!((before, value), (Some(Stored::Steps(_)), Some(_))) {
        publisher.check_fields(entry, field_draft.row())?;
    }
    if let Some(published) = entry.published {
        publisher.set_fields(published, &entry.attributes, field_draft.row())?;
    }
    ownership.table[id].fields.set(schema, clock.now(), field_draft.row());
    ownership.confirm(session, id)
}

/// Takes the declared fields out of the data of an entity that is spawned or restored.
pub fn split(session: &Session, entity: &str, data: &mut Option<Payload>) -> Result<Values, RoomError> {
    let Some(schema) = session.config.stream.fields() else { return Ok(Values::default()) };
    let (mut values, mut refused) = (Values::new(schema), None);
    *data = split_data(schema, data.as_ref(), &mut values, |fault| _ = refused.get_or_insert(fault));
    refused.map_or(Ok(values), |fault| Err(SendError::from(fault.of(entity)).into()))
}
