//! Sets the game's fields, with the checks that keep their entity sendable.

use super::shared::{Shared, check_size};
use crate::state::fields::{
    FieldError, FieldFault, Fields, Lookup, Row, Schema, Stored, Value, Values, check_data, json_bound,
    split_data,
};
use crate::state::{Attributes, EntityId, InputTrail, NetState, Payload};
use crate::stream::error::SendError;
use crate::world::Description;

impl Shared {
    pub fn fields(&self, id: EntityId) -> Option<Fields<'_>> {
        let row = self.row(self.index(id).ok()?);
        Some(self.config.fields.as_ref().map_or(Fields::default(), |schema| Fields::current(schema, row)))
    }

    #[inline]
    fn row(&self, index: u32) -> Row<'_> {
        self.world.details[index as usize].fields.as_ref().map_or(Row::default(), |fields| fields.row())
    }

    /// Sets a field, or unsets it.
    #[inline]
    pub fn set_field(
        &mut self,
        id: EntityId,
        key: impl Lookup,
        value: Option<Value>,
    ) -> Result<(), SendError> {
        let index = self.index(id)?;
        let (schema, field) =
            Schema::resolve(self.config.fields.as_ref(), key).map_err(|fault| self.error(index, fault))?;
        let value =
            value.map(|value| field.store(value)).transpose().map_err(|fault| self.error(index, fault))?;
        match (self.row(index).stored(field), value) {
            (before, value) if before == value => Ok(()),
            // One number in place of another changes nothing that has to be checked.
            (Some(Stored::Steps(_)), Some(_)) => {
                self.world.put_field(index, schema, field, value);
                Ok(())
            }
            _ => {
                let mut draft = std::mem::take(&mut self.field_draft);
                draft.reset(schema, self.row(index));
                draft.put(field, value);
                self.adopt_draft(id, draft, |_| {})
            }
        }
    }

    pub fn set_fields_and_data(&mut self, id: EntityId, object: Option<&Payload>) -> Result<(), SendError> {
        let index = self.index(id)?;
        let Some(schema) = &self.config.fields else {
            return self.edit_attributes(id, |attributes| attributes.data = object.cloned());
        };
        let (mut draft, mut refused) = (std::mem::take(&mut self.field_draft), None);
        draft.reset(schema, self.row(index));
        let data = split_data(schema, object, &mut draft, |fault| _ = refused.get_or_insert(fault));
        self.adopt_draft(id, draft, |attributes| attributes.data = data)?;
        refused.map_or(Ok(()), |fault| Err(self.error(index, fault)))
    }

    fn adopt_draft(
        &mut self,
        id: EntityId,
        fields: Values,
        edit: impl FnOnce(&mut Attributes),
    ) -> Result<(), SendError> {
        let mut attributes = std::mem::take(&mut self.draft);
        attributes.copy_from(&self.world.details[id.index()].attributes);
        edit(&mut attributes);
        let outcome = self.set_attributes_and_fields(id, &attributes, fields.row());
        (self.draft, self.field_draft) = (attributes, fields);
        outcome
    }

    /// Replaces both or neither, since the old of one may not suit the new of the other.
    pub fn set_attributes_and_fields(
        &mut self,
        id: EntityId,
        attributes: &Attributes,
        row: Row,
    ) -> Result<(), SendError> {
        let index = self.index(id)?;
        let Some(schema) = &self.config.fields else { return self.set_attributes(id, attributes) };
        let (details, before) = (&self.world.details[index as usize], self.row(index));
        let changed = before.differences(row, schema);
        let keeps_size =
            before.set == row.set && schema.select(changed).all(|field| field.kind().width() > 0);
        if keeps_size && details.attributes == *attributes {
            schema
                .select(changed)
                .for_each(|field| self.world.put_field(index, schema, field, row.stored(field)));
            return Ok(());
        }
        self.check_entity(&self.world.name, &details.name, attributes, &NetState::Empty)?;
        let field_bytes = self.check_fields(&self.world.name, &details.name, attributes, before, row)?;
        schema
            .select(changed)
            .for_each(|field| self.world.put_field(index, schema, field, row.stored(field)));
        let (store, limit) = (&self.store, self.entity_limit);
        self.world.set_field_bytes(index, field_bytes, |entity| check_size(store, entity, limit).is_ok());
        self.set_attributes(id, attributes)
    }

    /// Refuses fields that an entity could not be sent with, and blames one that differs from `before` if it
    /// can. Returns the most that they add to a packet.
    pub fn check_fields(
        &self,
        sender: &str,
        name: &str,
        attributes: &Attributes,
        before: Row,
        row: Row,
    ) -> Result<usize, FieldError> {
        let Some(schema) = &self.config.fields else { return Ok(0) };
        let changed = before.differences(row, schema).within(row.set);
        let suspects = if changed.is_empty() { row.set } else { changed };
        let field_bytes = json_bound(schema, row);
        check_data(schema, suspects, field_bytes, attributes.data.as_ref())
            .map_err(|fault| fault.of(name))?;
        let entity = Description {
            sender,
            name,
            attributes,
            inputs: &InputTrail::default(),
            field_bytes,
            apart: self.world.separable,
        };
        match (schema.select(suspects).last(), check_size(&self.store, entity, self.entity_limit)) {
            (Some(field), Err((_, problem))) => Err(FieldFault::new(field.name(), problem).of(name)),
            _ => Ok(field_bytes),
        }
    }

    /// Refuses data that cannot go beside an entity's fields.
    pub fn check_data(&self, index: u32, data: Option<&Payload>) -> Result<(), SendError> {
        let details = &self.world.details[index as usize];
        match &self.config.fields {
            Some(schema) if data != details.attributes.data.as_ref() => {
                check_data(schema, self.row(index).set, details.field_bytes(), data)
                    .map_err(|fault| self.error(index, fault))
            }
            _ => Ok(()),
        }
    }

    #[cold]
    fn error(&self, index: u32, fault: FieldFault) -> SendError {
        fault.of(&self.world.details[index as usize].name).into()
    }
}
