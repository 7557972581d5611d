use std::collections::HashMap;
use std::sync::Arc;

use bevy::prelude::*;
use snapwire::endpoint::EndpointConfig;
use snapwire::fields::Schema;

use super::codec::{Codec, Declared};
use super::messages::{Tag, tag_of};

/// All that the game has registered. A fault waits here until a session is to begin, as registering returns nothing.
#[derive(Resource, Debug, Default)]
pub(crate) struct Schemas {
    fields: Schema,
    commands: Schema,
    message_names: HashMap<Tag, String>,
    faults: Vec<String>,
}

impl Schemas {
    pub fn add_field<T: Clone + 'static>(&mut self, codec: Codec<T>) -> Option<Arc<Declared<T>>> {
        let declared = codec.declare(&mut self.fields);
        self.keep(declared.map_err(|error| error.to_string())).map(Arc::new)
    }

    pub fn add_command<T: Clone + 'static>(&mut self, codec: Codec<T>) -> Option<Arc<Declared<T>>> {
        let declared = match codec.is_controller_only() {
            true => Err(format!("the command {} cannot be for the controller only", ShortName::of::<T>())),
            false => codec.declare(&mut self.commands).map_err(|error| format!("the command's {error}")),
        };
        self.keep(declared).map(Arc::new)
    }

    pub fn add_message<M>(&mut self) -> Option<Tag> {
        let name = ShortName::of::<M>().to_string();
        let tag = tag_of(&name);
        let outcome = match self.message_names.insert(tag, name.clone()) {
            Some(other) if other == name => Err(format!("two messages are registered as {name}")),
            Some(other) => Err(format!("the names of the messages {other} and {name} have the same hash")),
            None => Ok(tag),
        };
        self.keep(outcome)
    }

    fn keep<T>(&mut self, outcome: Result<T, String>) -> Option<T> {
        outcome.map_err(|fault| self.faults.push(fault)).ok()
    }

    /// The game's settings, with its fields and commands.
    pub fn complete(&self, config: &EndpointConfig) -> Result<EndpointConfig, String> {
        if !self.faults.is_empty() {
            return Err(self.faults.join("; "));
        }
        Ok(config.clone().with_fields(self.fields.clone()).with_commands(self.commands.clone()))
    }
}
