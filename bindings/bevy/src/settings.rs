//! What the plugin was set up with.

use bevy::prelude::*;
use snapwire::bind::PredictionSettings;
use snapwire::endpoint::EndpointConfig;

use crate::markers::Follow;

#[derive(Resource, Clone, Debug)]
pub(crate) struct Settings {
    pub config: EndpointConfig,
    pub follow: Follow,
    pub prediction: PredictionSettings,
    /// In 2D, `z` orders what is drawn, and is no distance.
    pub is_planar: bool,
}
