//! The settings that the script of an exchange begins with.

use arbitrary::Arbitrary;
use snapwire::VelocityPrecision::{Half, Omitted, Step};
use snapwire::{Config, Format, Profile, Timestamp};

use crate::fields;
use crate::script::pick;
use crate::watch::MAX_ENTITIES;

#[derive(Arbitrary, Clone, Copy, Debug)]
pub struct Setup {
    format: u8,
    profile: u8,
    fields: u8,
    mtu: u8,
    rate: u8,
    budget: u8,
    tolerance: u8,
    origin: u8,
    /// Whether a receiver of damaged packets takes whatever schema they have.
    pub adopts_schema: bool,
}

impl Setup {
    pub fn format(&self) -> Format {
        match self.format % 8 {
            0..4 => Format::BinaryV2,
            4 | 5 => Format::Binary,
            _ => Format::Json,
        }
    }

    pub fn without_json(self) -> Self {
        Self { format: self.format % 8 % 6, ..self }
    }

    pub fn without_fields(self) -> Self {
        Self { fields: 0, ..self }
    }

    /// The same in the other version of the binary format.
    pub fn in_other_version(self) -> Self {
        match self.format() {
            Format::BinaryV2 => Self { format: 4, ..self },
            Format::Binary => Self { format: 0, ..self },
            _ => self,
        }
    }

    pub fn mtu(&self) -> usize {
        pick(&[1200, 400, 800], self.mtu).max(if self.format() == Format::Json { 800 } else { 0 })
    }

    pub fn origin(&self) -> Timestamp {
        Timestamp::from_millis(pick(&[0, -3000, 1_800_000_000_000, 536_000], self.origin))
    }

    pub fn config(&self, nonce: u32) -> Config {
        let (profile, mtu) = (self.profile(), self.mtu());
        let config = match self.format() {
            Format::BinaryV2 => Config::binary_v2(profile),
            Format::Binary => Config::binary(profile),
            _ if self.format % 2 == 1 => Config::json().with_rounding(profile),
            _ => Config::json(),
        };
        let mut config = config.with_mtu(mtu).with_max_entities(MAX_ENTITIES).with_nonce(nonce);
        if let count @ 1.. = fields::count(self.fields, mtu) {
            config = config.with_fields(fields::schema(count));
        }
        if let Some(rate) = pick(&[None, None, Some(20.0)], self.rate) {
            config = config.with_send_rate(rate);
        }
        if let Some(budget) = pick(&[None, None, Some(2 * mtu as u32), Some(8000)], self.budget) {
            config = config.with_budget(budget);
        }
        if let Some(distance) = pick(&[None, None, Some(0.02), Some(0.0)], self.tolerance) {
            config = config.with_tolerance(distance, 0.05);
        }
        config
    }

    fn profile(&self) -> Profile {
        let profiles = [
            Profile::new(0.001, 0.001, Step(0.01), Step(0.01)),
            Profile::new(0.002, 0.005, Half, Half),
            Profile::new(0.002, 0.004, Omitted, Omitted),
            Profile::new(1e-5, 1e-6, Step(1e-4), Half),
            Profile::new(3.0, 0.5, Step(1e4), Step(1e-6)),
            Profile::new(1e-9, 1e-4, Step(1e9), Omitted),
            Profile::new(0.01, 0.01, Step(0.1), Omitted),
            Profile::new(0.01, 0.01, Omitted, Step(0.1)),
        ];
        pick(&profiles, self.profile).unwrap()
    }
}
