//! What a player asks for on each tick.

use std::ops::Deref;

use bevy::prelude::*;
use snapwire::endpoint::Command;
use snapwire::fields::Value;

use super::codec::Declared;
use super::serialized::Mapping;

/// What this app's player asks for. Each tick takes the value that it has then.
///
/// Write it before the frame's ticks, in `PreUpdate` or in `RunFixedMainLoopSystems::BeforeFixedMainLoop`. Written
/// in `Update`, it is a frame late.
#[derive(Resource, Debug, Default, Deref, DerefMut)]
pub struct LocalCommand<T: Send + Sync + 'static>(pub T);

/// The command that drives an entity on this tick, for the rules to read in the fixed schedules.
///
/// The plugin keeps it on a server's [controlled](crate::ControlledBy) entities, and on those that a client predicts
/// and has a command for.
#[derive(Component, Debug)]
pub struct PlayerCommand<T: Send + Sync + 'static> {
    value: T,
    is_repeat: bool,
}

impl<T: Clone + Default + Send + Sync + 'static> PlayerCommand<T> {
    /// Whether this tick's command is missing, so that an earlier one stands in for it. Go on walking, but do not
    /// shoot again. After 600 ms of that, every member is false, empty or zero.
    pub fn is_repeat(&self) -> bool {
        self.is_repeat
    }

    pub(crate) fn local(value: T) -> Self {
        Self { value, is_repeat: false }
    }

    pub(crate) fn decode(declared: &Declared<T>, command: Command, mapping: Mapping) -> Result<Self, String> {
        // The neutral command has no bytes for serde.
        let source = |key| command.get(key).filter(|value| *value != Value::Bytes(&[]));
        Ok(Self {
            value: declared.decode(&source, mapping)?.unwrap_or_default(),
            is_repeat: command.is_repeat(),
        })
    }
}

impl<T: Send + Sync + 'static> Deref for PlayerCommand<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}
