//! What the tests of a server and its clients share.

mod controls;
mod forgery;
mod rig;

use std::ops::Range;
use std::time::Duration;

pub use controls::Controls;
pub use forgery::Bits;
pub use rig::{Rig, Seat, Sent, Turn};
use snapwire::endpoint::EndpointConfig;
use snapwire::link::Conditions;
use snapwire::{Config, D3, Dim, Message, Profile, RigidBodyNetState, Timestamp};

pub fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub fn stream() -> Config {
    Config::binary_v2(Profile::default())
}

pub fn delayed(millis: u64) -> Conditions {
    Conditions::default().with_delay(ms(millis))
}

/// The link that the figures are given for.
pub fn usual_link() -> Conditions {
    delayed(60).with_jitter(ms(10)).with_loss(0.05)
}

pub fn awful_link() -> Conditions {
    delayed(50).with_jitter(ms(30)).with_loss(0.3).with_duplication(0.1).with_reordering(0.1, ms(250))
}

pub fn dead_link() -> Conditions {
    Conditions::default().with_loss(1.0)
}

/// A game without commands.
pub fn plain(stream: Config) -> EndpointConfig {
    EndpointConfig::new(stream)
}

/// Runs a property on this many seeds, or on the range that `SNAPWIRE_ENDPOINT_SEEDS` gives, such as `0..500`.
pub fn for_seeds(count: u64, property: impl Fn(u64) + std::panic::RefUnwindSafe) {
    let parse = |text: String| -> Range<u64> {
        let (start, end) = text.split_once("..").expect("SEEDS is a range");
        start.parse().unwrap()..end.parse().unwrap()
    };
    let seeds = std::env::var("SNAPWIRE_ENDPOINT_SEEDS").map_or(0..count, parse);
    let failed: Vec<_> = seeds.filter(|&seed| std::panic::catch_unwind(|| property(seed)).is_err()).collect();
    assert!(failed.is_empty(), "the seeds {failed:?} failed");
}

/// A message of at least four bytes, of which no two stretches are alike.
pub fn numbered(number: u32, length: usize) -> Message {
    let mut bytes = vec![0; length.max(4)];
    fastrand::Rng::with_seed(number.into()).fill(&mut bytes);
    bytes[..4].copy_from_slice(&number.to_le_bytes());
    Message::from_bytes(bytes).unwrap()
}

/// The number of such a message, which has to be intact.
pub fn number_of(message: &Message) -> u32 {
    let bytes = message.as_bytes();
    let number = u32::from_le_bytes(*bytes.first_chunk().unwrap());
    assert!(numbered(number, bytes.len()).as_bytes() == bytes, "message {number} is damaged");
    number
}

pub fn at(position: [f32; 3]) -> RigidBodyNetState<D3> {
    RigidBodyNetState::new(position, D3::IDENTITY).with_velocities([1.0, 0.0, 0.0], [0.0; 3])
}

/// A state that no codec predicts.
pub fn restless(random: &mut fastrand::Rng) -> RigidBodyNetState<D3> {
    at([(); 3].map(|()| random.f32() * 10.0))
}

pub fn seconds(time: Timestamp) -> f64 {
    time.as_micros() as f64 / 1e6
}

/// The most bytes that were sent in any one second.
pub fn busiest_second(sent: &[Sent]) -> usize {
    let second_from = |first: usize| {
        let within = sent[first..].iter().take_while(|it| it.at.since(sent[first].at) < ms(1000));
        within.map(|it| it.datagram.len()).sum()
    };
    (0..sent.len()).map(second_from).max().unwrap()
}
