//! What the tests share.

mod likeness;
mod pair;
mod portrait;
pub mod random;
pub mod traffic;

use std::time::Duration;

use snapwire::link::Conditions;
use snapwire::{Config, D3, Payload, Profile, RigidBodyNetState};

pub use likeness::assert_alike;
pub use pair::{Pair, Seen, TICK};
pub use portrait::portrait;

/// Runs a test in each format.
pub fn in_every_format(test: impl Fn(Config)) {
    in_both_versions(&test);
    println!("in Json");
    test(Config::json().with_nonce(1));
}

/// Runs a test in each version of the binary format.
pub fn in_both_versions(test: impl Fn(Config)) {
    for config in versions(Profile::default()) {
        println!("in {:?}", config.format());
        test(config);
    }
}

/// The settings for versions 1 and 2.
pub fn versions(profile: Profile) -> [Config; 2] {
    [Config::binary(profile), Config::binary_v2(profile)].map(|config| config.with_nonce(1))
}

pub fn version_2() -> Config {
    Config::binary_v2(Profile::default()).with_nonce(1)
}

/// A body that stands at `x`.
pub fn standing(x: f32) -> RigidBodyNetState<D3> {
    RigidBodyNetState::new([x, 0.0, 0.0], [0.0, 0.0, 0.0, 1.0])
}

/// A body that passes `x` at 1 m/s.
pub fn moving(x: f32) -> RigidBodyNetState<D3> {
    standing(x).with_velocities([1.0, 0.0, 0.0], [0.0; 3])
}

pub fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub fn network(delay_ms: u64, jitter_ms: u64, loss: f32) -> Conditions {
    Conditions::default().with_delay(ms(delay_ms)).with_jitter(ms(jitter_ms)).with_loss(loss)
}

pub fn number(value: u64) -> Option<Payload> {
    Some(Payload::from_json(&value).unwrap())
}

pub fn filler(bytes: usize) -> Option<Payload> {
    Some(Payload::from_bytes(vec![7; bytes]).unwrap())
}

/// How much of a long test to run.
pub fn amount(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |text| text.parse().expect("the amount must be a whole number"))
}
