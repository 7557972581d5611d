use bevy::prelude::*;
use snapwire::SettingError;

use crate::client::ReplicaBodies;

/// What the rest of the plugin needs of one dimension's Avian.
#[derive(Resource, Clone, Copy, Debug)]
pub(crate) struct Physics {
    pub is_planar: bool,
    pub install: fn(&mut App),
    /// Says what is wrong with the app's physics.
    pub check: fn(&World) -> Result<(), String>,
    pub replica_bodies: fn(&mut World) -> Result<Box<dyn ReplicaBodies>, SettingError>,
}
