//! Turns a [`Follow`] into the core's corrector.

use bevy::prelude::*;
use snapwire::SettingError;
use snapwire::correct::{Follower, Forecast, History, Interpolation};

use super::Space;
use super::avian::prelude::*;
use crate::markers::Follow;
use crate::settings::Settings;

/// A replica whose body the core moves, and the way that its corrector was made for. The core also smooths what is
/// drawn, so Avian must not.
#[derive(Component)]
#[require(NoTranslationEasing, NoRotationEasing)]
pub(super) struct Followed(pub Follow);

/// How a replica follows while it is not predicted.
pub(super) fn choice(own: Option<&Follow>, settings: &Settings) -> Follow {
    [own.copied(), Some(settings.follow)]
        .into_iter()
        .flatten()
        .find(|&it| it != Follow::Predict)
        .unwrap_or_default()
}

pub(super) fn follower(world: &World, follow: Follow) -> Result<Follower<Space>, SettingError> {
    let gravity = world.resource::<Gravity>().0.into();
    let follower: Follower<Space> = match follow {
        Follow::Predict => History::new(gravity).into(),
        Follow::History(settings) => History::new(gravity).with_settings(settings).into(),
        Follow::Forecast(settings) => Forecast::new(gravity).with_settings(settings).into(),
        Follow::Interpolation(settings) => Interpolation::new().with_settings(settings).into(),
        Follow::Blend => Follower::blend(),
    };
    follower.scaled(world.resource::<PhysicsLengthUnit>().0)
}

pub(super) fn set_gravity(follower: &mut Follower<Space>, gravity: &Gravity) {
    if let Some(history) = follower.history_mut() {
        history.set_gravity(gravity.0.into());
    } else if let Some(forecast) = follower.forecast_mut() {
        forecast.set_gravity(gravity.0.into());
    }
}
