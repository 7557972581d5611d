use snapwire::Dim;
use snapwire::correct::{
    CorrectionType, DeadzoneMode, Follower, Forecast, ForecastSettings, GravityMode, History,
    HistorySettings, Interpolation, InterpolationSettings, StallHeuristic,
};

use crate::convert::argument::Argument;
use crate::convert::error::Result;
use crate::convert::options::{Options, apply};

#[derive(Clone, Copy)]
enum Kind {
    History,
    Forecast,
    Interpolation,
    Blend,
}

const KINDS: [(&str, Kind); 4] = [
    ("history", Kind::History),
    ("forecast", Kind::Forecast),
    ("interpolation", Kind::Interpolation),
    ("blend", Kind::Blend),
];

/// A corrector is given by its name, or by an object with that as its `type` and with settings. The default is history.
pub fn follower<D: Dim>(corrector: Option<Argument>, gravity: D::Vector, scale: f32) -> Result<Follower<D>> {
    let new = |kind| {
        let follower = match kind {
            Kind::History => History::new(gravity).into(),
            Kind::Forecast => Forecast::new(gravity).into(),
            Kind::Interpolation => Interpolation::new().into(),
            Kind::Blend => Follower::blend(),
        };
        Ok(follower.scaled(scale)?)
    };
    let Some(corrector) = corrector else { return new(Kind::History) };
    if !corrector.value.is_object() {
        return new(corrector.choice(&KINDS)?);
    }
    Options::read(corrector, |options| {
        let mut follower = new(options.require("type")?.choice(&KINDS)?)?;
        if let Some(it) = follower.history_mut() {
            it.set_settings(history(options, *it.settings())?);
        } else if let Some(it) = follower.forecast_mut() {
            it.set_settings(forecast(options, *it.settings())?);
        } else if let Some(it) = follower.interpolation_mut() {
            it.set_settings(interpolation(options, *it.settings())?);
        }
        Ok(follower)
    })
}

fn history(options: &mut Options, mut settings: HistorySettings) -> Result<HistorySettings> {
    apply!(options, settings {
        "window" => with_window(Argument::duration),
        "velocityThreshold" => with_velocity_threshold(Argument::float),
        "smoothing" => with_smoothing(Argument::duration),
        "restGrace" => with_rest_grace(Argument::duration),
        "syncKind" => with_sync_kind(Argument::flag),
    });
    Ok(settings)
}

fn interpolation(
    options: &mut Options,
    mut settings: InterpolationSettings,
) -> Result<InterpolationSettings> {
    apply!(options, settings {
        "minDelay" => with_min_delay(Argument::duration),
        "maxDelay" => with_max_delay(Argument::duration),
        "jitterMargin" => with_jitter_margin(Argument::float),
        "maxExtrapolation" => with_max_extrapolation(Argument::duration),
        "smoothing" => with_smoothing(Argument::duration),
    });
    Ok(settings)
}

fn forecast(options: &mut Options, mut settings: ForecastSettings) -> Result<ForecastSettings> {
    let limit = |given: &Argument| given.float().map(Some);
    // The first two set several others, which a caller's own values then replace.
    apply!(options, settings {
        "stallHeuristic" => for_heuristic(stall_heuristic),
        "diameter" => for_diameter(Argument::float),
        "syncKind" => with_sync_kind(Argument::flag),
        "maxExtrapolation" => with_max_extrapolation(Argument::duration),
        "gravityMode" => with_gravity_mode(gravity_mode),
        "minDistance" => with_min_distance(Argument::float),
        "minAngle" => with_min_angle(Argument::float),
        "maxDistance" => with_max_distance(limit),
        "maxAngle" => with_max_angle(limit),
        "deadzoneMode" => with_deadzone_mode(deadzone_mode),
        "similarityThreshold" => with_similarity_threshold(Argument::float),
        "progressThreshold" => with_progress_threshold(Argument::float),
        "maxErrorTime" => with_max_error_time(Argument::duration),
        "sleepGrace" => with_sleep_grace(Argument::duration),
        "correction" => with_correction(correction),
        "linearMultiplier" => with_linear_multiplier(Argument::float),
        "angularMultiplier" => with_angular_multiplier(Argument::float),
        "maxCorrectionSpeed" => with_max_correction_speed(Argument::float),
        "positionShare" => with_position_share(Argument::float),
        "rotationShare" => with_rotation_share(Argument::float),
        "spring" => with_spring(Argument::float),
        "damper" => with_damper(Argument::float),
        "impactAlignment" => with_impact_alignment(Argument::float),
        "impactSpeed" => with_impact_speed(Argument::float),
        "impactPause" => with_impact_pause(Argument::duration),
        "impactWait" => with_impact_wait(Argument::duration),
        "impactRamp" => with_impact_ramp(Argument::duration),
    });
    Ok(settings)
}

fn stall_heuristic(given: &Argument) -> Result<StallHeuristic> {
    given.choice(&[("normalized", StallHeuristic::Normalized), ("raw", StallHeuristic::Raw)])
}

fn gravity_mode(given: &Argument) -> Result<GravityMode> {
    given.choice(&[
        ("auto", GravityMode::Auto),
        ("always", GravityMode::Always),
        ("never", GravityMode::Never),
    ])
}

fn deadzone_mode(given: &Argument) -> Result<DeadzoneMode> {
    given.choice(&[("matchTarget", DeadzoneMode::MatchTarget), ("localPhysics", DeadzoneMode::LocalPhysics)])
}

fn correction(given: &Argument) -> Result<CorrectionType> {
    given.choice(&[
        ("velocity", CorrectionType::Velocity),
        ("positionAndRotation", CorrectionType::PositionAndRotation),
        ("springAndDamper", CorrectionType::SpringAndDamper),
    ])
}
