//! Keeps a replica's registered components the same as its fields.

use std::sync::Arc;

use bevy::prelude::*;
use snapwire::SendError;
use snapwire::fields::Value;

use crate::error::NetError;
use crate::markers::put;
use crate::protocol::{Declared, FieldKey, Mapping, Source};

/// Sets or unsets a predicted field.
pub(super) type Sink<'a> = &'a mut dyn FnMut(FieldKey, Option<Value>) -> Result<(), SendError>;

#[derive(Resource, Clone, Default)]
pub(super) struct FieldTypes(pub Vec<Arc<dyn AnyField>>);

pub(crate) fn add_field<C: Component + Clone + PartialEq>(app: &mut App, declared: Arc<Declared<C>>) {
    app.world_mut().get_resource_or_init::<FieldTypes>().0.push(declared);
}

/// What the fields of a predicted component were when last looked at. The component itself is not rounded, just as
/// the server's is not, so changes of less than a step add up.
#[derive(Component)]
struct Rounded<C: Component>(Option<C>);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Load {
    /// The component takes the fields' value.
    Overwrite,
    /// It does so only if a replay or the server has changed them.
    Changes,
    /// The fields have just been set from the component.
    Note,
}

pub(super) trait AnyField: Send + Sync {
    fn load(&self, world: &mut World, replica: Entity, source: Source, to_local: Mapping, how: Load);

    /// Gives the prediction what the rules have made of the component. Returns whether they changed it.
    fn store(&self, world: &mut World, replica: Entity, sink: Sink, to_server: Mapping) -> bool;
}

impl<C: Component + Clone + PartialEq> AnyField for Declared<C> {
    fn load(&self, world: &mut World, replica: Entity, source: Source, to_local: Mapping, how: Load) {
        let value = match self.decode(source, to_local) {
            Ok(value) => value,
            Err(reason) => return NetError::unreadable::<C>(None, reason).report(world),
        };
        let rounded = world.get::<Rounded<C>>(replica);
        if how == Load::Overwrite {
            if rounded.is_some() {
                put::<Rounded<C>>(world, replica, None);
            }
        } else if rounded.is_some_and(|rounded| rounded.0 == value) {
            return;
        } else {
            put(world, replica, Some(Rounded(value.clone())));
        }
        if how != Load::Note && world.get::<C>(replica) != value.as_ref() {
            put(world, replica, value);
        }
    }

    fn store(&self, world: &mut World, replica: Entity, sink: Sink, to_server: Mapping) -> bool {
        let component = world.get::<C>(replica);
        if world.get::<Rounded<C>>(replica).is_none_or(|rounded| rounded.0.as_ref() == component) {
            return false;
        }
        let outcome = match component {
            Some(component) => self.encode(component, to_server, |key, value| sink(key, Some(value))),
            None => self.keys().try_for_each(|key| sink(key, None)).map_err(|error| error.to_string()),
        };
        if let Err(reason) = outcome {
            NetError::unsent::<C>(reason).report(world);
        }
        true
    }
}
