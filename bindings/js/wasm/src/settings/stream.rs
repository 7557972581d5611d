use snapwire::{Config, CorrectionTuning, Profile, VelocityPrecision};
use wasm_bindgen::prelude::wasm_bindgen;

use crate::convert::argument::Argument;
use crate::convert::error::{Result, Thrown};
use crate::convert::fields::schema;
use crate::convert::options::{Options, apply};

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(catch, js_namespace = crypto, js_name = getRandomValues)]
    fn fill_randomly(numbers: &mut [u32]) -> std::result::Result<(), wasm_bindgen::JsValue>;
}

type NewConfig = fn(Profile) -> Config;

const FORMATS: [(&str, NewConfig); 3] =
    [("binary-v2", Config::binary_v2), ("binary-v1", Config::binary), ("json", |_| Config::json())];

pub fn config(options: &mut Options) -> Result<Config> {
    let new = options.get("format")?.map_or(Ok(FORMATS[0].1), |format| format.choice(&FORMATS))?;
    // The TypeScript checks states against this.
    options.get("dimensions")?;
    let scale = units_per_metre(options)?;
    let mut config = new(Profile::default()).scaled(scale)?;
    if let Some(given) = options.get("profile")? {
        let defaults = Profile::default().scaled(scale)?;
        config = config.with_rounding(Options::read(given, |options| profile(options, defaults))?);
    }
    if let Some(given) = options.get("tuning")? {
        let defaults = CorrectionTuning::default().scaled(scale)?;
        config = config.with_tuning(Options::read(given, |options| tuning(options, defaults))?);
    }
    if let Some(given) = options.get("tolerance")? {
        config = Options::read(given, |options| {
            Ok(config
                .with_tolerance(options.require("distance")?.float()?, options.require("angle")?.float()?))
        })?;
    }
    apply!(options, config {
        "fields" => with_fields(schema),
        "mtu" => with_mtu(Argument::size),
        "sendRate" => with_send_rate(Argument::float),
        "budget" => with_budget(Argument::count),
        "maxEntities" => with_max_entities(Argument::size),
        "maxPeers" => with_max_peers(Argument::size),
        "maxBytesPerPeer" => with_max_bytes_per_peer(Argument::size),
        "congestionControl" => with_congestion_control(Argument::flag),
        "hiddenByDefault" => with_hidden_by_default(Argument::flag),
    });
    Ok(config.with_nonce(options.get("nonce")?.map_or_else(random_nonce, |nonce| nonce.count())?))
}

pub fn units_per_metre(options: &mut Options) -> Result<f32> {
    Ok(options.optional("unitsPerMetre", Argument::float)?.unwrap_or(1.0))
}

fn random_nonce() -> Result<u32> {
    let mut nonce = [0];
    fill_randomly(&mut nonce).map_err(Thrown::again)?;
    Ok(nonce[0])
}

fn profile(options: &mut Options, defaults: Profile) -> Result<Profile> {
    Ok(Profile::new(
        options.optional("position", Argument::number)?.unwrap_or(defaults.position()),
        options.optional("rotation", Argument::number)?.unwrap_or(defaults.rotation()),
        options.optional("linearVelocity", precision)?.unwrap_or(defaults.linear_velocity()),
        options.optional("angularVelocity", precision)?.unwrap_or(defaults.angular_velocity()),
    )?)
}

fn precision(given: &Argument) -> Result<VelocityPrecision> {
    if given.value.is_string() {
        given.choice(&[("f16", VelocityPrecision::Half), ("omitted", VelocityPrecision::Omitted)])
    } else {
        given.number().map(VelocityPrecision::Step)
    }
}

fn tuning(options: &mut Options, mut tuning: CorrectionTuning) -> Result<CorrectionTuning> {
    apply!(options, tuning {
        "deadzone" => with_deadzone(Argument::float),
        "rotationDeadzone" => with_rotation_deadzone(Argument::float),
        "snapDistance" => with_snap_distance(Argument::float),
        "positionGain" => with_position_gain(Argument::float),
        "velocityGain" => with_velocity_gain(Argument::float),
        "rotationGain" => with_rotation_gain(Argument::float),
        "extrapolateMax" => with_extrapolate_max(Argument::duration),
        "coastMax" => with_coast_max(Argument::duration),
    });
    Ok(tuning)
}
