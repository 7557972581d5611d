//! Plain copies of the crate's data types, since each release has types of its own.

use std::time::Duration;

/// About 60 Hz, and a whole number of the wire's quarter milliseconds.
pub const TICK: Duration = Duration::from_millis(16);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Kind {
    #[default]
    Empty,
    Body2,
    Body3,
    Mover2,
    Mover3,
}

/// A state of any kind. What the kind lacks is zero, and a 2D angle is the first part of its array.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct State {
    pub kind: Kind,
    pub position: [f32; 3],
    pub rotation: [f32; 4],
    /// A body's linear velocity, or a mover's fall velocity.
    pub velocity: [f32; 3],
    pub spin: [f32; 3],
    pub air_velocity: [f32; 3],
    pub measured_velocity: Option<[f32; 3]>,
    pub asleep: bool,
    pub kinematic: bool,
    pub crouching: bool,
    pub locked_translation: [bool; 3],
    pub locked_rotation: [bool; 3],
}

#[derive(Clone, Debug, PartialEq)]
pub enum Payload {
    Json(String),
    Bytes(Vec<u8>),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attributes {
    pub owner: String,
    pub epoch: i64,
    pub holder: Option<String>,
    pub parent: Option<String>,
    pub teleports: u32,
    pub data: Option<Payload>,
    pub input: Option<Payload>,
    pub description: Option<Payload>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Precision {
    Step(f64),
    Half,
    Omitted,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Profile {
    pub position: f64,
    pub rotation: f64,
    pub velocity: Precision,
    pub spin: Precision,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Binary(Profile),
    Json,
    RoundedJson(Profile),
}

impl Format {
    pub fn profile(self) -> Option<Profile> {
        match self {
            Self::Binary(profile) | Self::RoundedJson(profile) => Some(profile),
            Self::Json => None,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub format: Format,
    pub send_rate: Option<f32>,
    pub budget: Option<u32>,
    /// In metres, and in radians too.
    pub tolerance: Option<f32>,
    pub nonce: u32,
    /// What this end's clock shows at tick 0.
    pub clock_start: Duration,
}

impl Settings {
    pub fn new(format: Format) -> Self {
        Self { format, send_rate: None, budget: None, tolerance: None, nonce: 0, clock_start: Duration::ZERO }
    }
}
