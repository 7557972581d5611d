//! Sets the game's fields, with the checks that keep their entity sendable.

use super::shared::{Shared, check_size};
use crate::state::fields::{
    Declaration, FieldFault, FieldSet, Fields, Lookup, Row, Schema, Stored, Value, check_data, json_bound,
    split_data,
};
use crate::state::{Attributes, EntityId, InputTrail, Payload};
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
        let field = Schema::resolve(self.config.fields.as_ref(), key).map(|field| field.index);
        field.and_then(|field| self.put(index, field, value)).map_err(|fault| self.error(index, fault))
    }

    fn put(&mut self, index: u32, field: usize, value: Option<Value>) -> Result<(), FieldFault> {
        let schema = self.config.fields.as_ref().expect("the field is declared");
        let field = &schema.fields()[field];
        let value = value.map(|value| field.store(value)).transpose()?;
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
                let outcome = self.replace_fields(index, draft.row());
                self.field_draft = draft;
                outcome
            }
        }
    }

    /// Replaces all of an entity's fields, or none.
    fn replace_fields(&mut self, index: u32, row: Row) -> Result<(), FieldFault> {
        let Some(schema) = &self.config.fields else { return Ok(()) };
        let changed = self.row(index).differences(row, schema);
        if changed.is_empty() {
            return Ok(());
        }
        let details = &self.world.details[index as usize];
        let field_bytes =
            self.check_fields(&self.world.name, &details.name, &details.attributes, row, changed)?;
        for field in schema.select(changed) {
            self.world.put_field(index, schema, field, row.stored(field));
        }
        let (store, limit) = (&self.store, self.entity_limit);
        self.world.set_field_bytes(index, field_bytes, |entity| check_size(store, entity, limit).is_ok());
        Ok(())
    }

    /// Refuses fields that this entity could not be sent with, and blames the last of the `changed` ones.
    /// Returns the most that they add to a packet.
    pub fn check_fields(
        &self,
        sender: &str,
        name: &str,
        attributes: &Attributes,
        row: Row,
        changed: FieldSet,
    ) -> Result<usize, FieldFault> {
        let Some(schema) = &self.config.fields else { return Ok(0) };
        let field_bytes = json_bound(schema, row);
        let blamed = schema.select(changed).last().map(Declaration::name).unwrap_or_default();
        let suspects = FieldSet(changed.0 & row.set.0);
        let suspects = if suspects.is_empty() { row.set } else { suspects };
        check_data(schema, suspects, field_bytes, attributes.data.as_ref())?;
        let entity = Description { sender, name, attributes, inputs: &InputTrail::default(), field_bytes };
        check_size(&self.store, entity, self.entity_limit)
            .map_err(|(_, problem)| FieldFault::new(blamed, problem))?;
        Ok(field_bytes)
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

    pub fn set_fields_and_data(&mut self, id: EntityId, object: Option<&Payload>) -> Result<(), SendError> {
        let index = self.index(id)?;
        let Some(schema) = &self.config.fields else {
            return self.edit_attributes(id, |attributes| attributes.data = object.cloned());
        };
        let (mut draft, mut refused) = (std::mem::take(&mut self.field_draft), None);
        draft.reset(schema, self.row(index));
        let data = split_data(schema, object, &mut draft, |fault| _ = refused.get_or_insert(fault));
        let outcome = self.replace_fields_and_data(id, draft.row(), data);
        self.field_draft = draft;
        outcome.and(refused.map_or(Ok(()), |fault| Err(self.error(index, fault))))
    }

    /// Replaces both, or neither.
    pub fn replace_fields_and_data(
        &mut self,
        id: EntityId,
        row: Row,
        data: Option<Payload>,
    ) -> Result<(), SendError> {
        let index = self.index(id)?;
        let details = &self.world.details[index as usize];
        if data == details.attributes.data {
            return self.replace_fields(index, row).map_err(|fault| self.error(index, fault));
        }
        let attributes = Attributes { data, ..details.attributes.clone() };
        if !row.set.is_empty() {
            self.check_fields(&self.world.name, &details.name, &attributes, row, row.set)
                .map_err(|fault| self.error(index, fault))?;
        } else {
            self.check_entity(&self.world.name, &details.name, &attributes, &Default::default())?;
        }
        // The old data may not suit the new fields, nor the old fields the new data.
        self.edit_attributes(id, |attributes| attributes.data = None)?;
        self.replace_fields(index, row).map_err(|fault| self.error(index, fault))?;
        self.set_attributes(id, &attributes)
    }

    #[cold]
    fn error(&self, index: u32, fault: FieldFault) -> SendError {
        fault.of(&self.world.details[index as usize].name).into()
    }
}
