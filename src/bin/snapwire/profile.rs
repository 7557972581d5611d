//! The profile file: the precision of motion, and the game's own fields.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use snapwire::fields::Schema;
use snapwire::{Profile, VelocityPrecision};

use crate::input;

const MAX_BYTES: u64 = 65_536;

#[derive(Default)]
pub struct ProfileFile {
    pub motion: Profile,
    pub fields: Schema,
    /// What messages call the file.
    name: String,
}

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    position: f64,
    rotation: f64,
    linear_velocity: VelocityPrecision,
    angular_velocity: VelocityPrecision,
    #[serde(default)]
    fields: Schema,
}

impl ProfileFile {
    /// Without a path it is the default profile.
    pub fn read(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path else { return Ok(Self::default()) };
        let name = input::name(path);
        let mut text = Vec::new();
        let mut source = input::open_text(path, false)?.take(MAX_BYTES + 1);
        let length = source.read_to_end(&mut text).with_context(|| format!("cannot read {name}"))?;
        ensure!(length as u64 <= MAX_BYTES, "{name} is over the limit of {MAX_BYTES} bytes for a profile");
        ensure!(
            text.trim_ascii().starts_with(b"{"),
            "{name} is not a profile: expected an object like {}",
            Profile::default()
        );
        let invalid = || format!("{name} is not a valid profile");
        let keys: Keys = serde_json::from_slice(&text).with_context(invalid)?;
        let motion = Profile::new(keys.position, keys.rotation, keys.linear_velocity, keys.angular_velocity);
        Ok(Self { motion: motion.with_context(invalid)?, fields: keys.fields, name })
    }

    pub fn has_fields(&self) -> bool {
        !self.fields.fields().is_empty()
    }

    /// Refuses a profile that version 1 of the binary format cannot do justice to.
    pub fn check_for_version_1(&self) -> Result<()> {
        ensure!(
            !self.has_fields(),
            "{} declares fields, which need version 2 of the binary format; use --format v2, or leave --format out",
            self.name
        );
        Ok(())
    }
}
