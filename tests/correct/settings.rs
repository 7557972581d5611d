use snapwire::SettingError;
use snapwire::correct::{ForecastSettings, HistorySettings, InterpolationSettings, StallHeuristic};

macro_rules! assert_refused {
    ($settings:ty: $($setter:ident => $name:ident),*) => {$(
        for bad in [-1.0, f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
            let error = <$settings>::default().$setter(bad.into()).unwrap_err();
            assert!(error.to_string().starts_with(concat!(stringify!($name), " must be")), "{error}");
        }
        assert!(<$settings>::default().$setter(0.5.into()).is_ok());
    )*};
}

#[test]
#[allow(clippy::useless_conversion, reason = "some settings are optional")]
fn a_negative_or_non_finite_setting_is_refused_by_name() {
    assert_refused!(snapwire::CorrectionTuning:
        with_deadzone => deadzone, with_rotation_deadzone => rotation_deadzone,
        with_snap_distance => snap_distance, with_position_gain => position_gain,
        with_velocity_gain => velocity_gain, with_rotation_gain => rotation_gain, scaled => units_per_metre);
    assert_refused!(ForecastSettings:
        with_min_distance => min_distance, with_min_angle => min_angle, with_max_distance => max_distance,
        with_max_angle => max_angle, with_similarity_threshold => similarity_threshold,
        with_progress_threshold => progress_threshold, with_linear_multiplier => linear_multiplier,
        with_angular_multiplier => angular_multiplier, with_max_correction_speed => max_correction_speed,
        with_position_share => position_share, with_rotation_share => rotation_share, with_spring => spring,
        with_damper => damper, with_impact_alignment => impact_alignment, with_impact_speed => impact_speed,
        for_diameter => diameter, scaled => units_per_metre);
    assert_refused!(HistorySettings: with_velocity_threshold => velocity_threshold, scaled => units_per_metre);
    assert_refused!(InterpolationSettings: with_jitter_margin => jitter_margin);
    assert_eq!(ForecastSettings::default().with_position_share(1.5).unwrap_err().expected, "from 0 to 1");
}

#[test]
fn sizes_follow_the_body_and_the_units() -> Result<(), SettingError> {
    let raw = ForecastSettings::default().for_heuristic(StallHeuristic::Raw);
    for sized in [raw.for_diameter(100.0)?, raw.scaled(100.0)?] {
        assert_eq!(
            (sized.min_distance(), sized.similarity_threshold(), sized.progress_threshold()),
            (2.0, 1e4, 1.5)
        );
    }
    assert_eq!(ForecastSettings::default().for_diameter(100.0)?.similarity_threshold(), 0.9);
    assert_eq!(HistorySettings::default().scaled(100.0)?.velocity_threshold(), 75.0);
    Ok(())
}
