//! What the server and its clients agree on: a command's fields, and a car's.

use std::time::Duration;

use anyhow::Result;
use snapwire::endpoint::{Client, Command, EndpointConfig};
use snapwire::fields::{Key, Kind, Schema};

use crate::sim::scene::cars::Controls;
use crate::sim::setup::Setup;
use crate::sim::time::TICK_RATE;

/// A stick's axis has 127 steps each way, as on a gamepad.
const AXIS_STEP: f64 = 1.0 / 127.0;
/// What a tick burns and what it refills are both multiples of this, in seconds of boost.
const BOOST_STEP: f64 = 0.1 / TICK_RATE as f64;
/// Longer than any run, so that the players sit an outage out.
const TIMEOUT: Duration = Duration::from_secs(3600);

#[derive(Clone, Copy)]
pub struct Protocol {
    pub commands: CommandKeys,
    /// A car's field. It is all that a car carries from one step into the next, so a replay restores it.
    pub boost_spent: Key<f32>,
}

impl Protocol {
    /// The keys, and the settings of both ends.
    pub fn declare(setup: &Setup, forwards_commands: bool) -> Result<(Self, EndpointConfig)> {
        let (mut commands, mut fields) = (Schema::new(), Schema::new());
        let protocol = Self {
            commands: CommandKeys::add_to(&mut commands)?,
            boost_spent: fields.add("boost_spent", Kind::Float { step: BOOST_STEP })?,
        };
        let config = EndpointConfig::new(setup.players_config()?.with_fields(fields))
            .with_tick_rate(TICK_RATE.into())
            .with_commands(commands)
            .with_forwarded_commands(forwards_commands)
            .with_timeout(TIMEOUT);
        Ok((protocol, config))
    }
}

/// [`Controls`] as a command. The drivers of a match neither drift nor flip, so those are left out.
#[derive(Clone, Copy)]
pub struct CommandKeys {
    throttle: Key<i8>,
    steer: Key<f32>,
    tumble: Key<[f32; 3]>,
    boost: Key<bool>,
    jump: Key<bool>,
}

impl CommandKeys {
    fn add_to(schema: &mut Schema) -> Result<Self> {
        Ok(Self {
            throttle: schema.add("throttle", Kind::Integer { min: -1, max: 1 })?,
            steer: schema.add("steer", Kind::Float { step: AXIS_STEP })?,
            tumble: schema.add("tumble", Kind::Vector3 { step: AXIS_STEP })?,
            boost: schema.add("boost", Kind::Bool)?,
            jump: schema.add("jump", Kind::Bool)?,
        })
    }

    pub fn write(self, client: &mut Client, controls: Controls) -> Result<()> {
        client.set_command(self.throttle, controls.throttle.round() as i8)?;
        client.set_command(self.steer, controls.steer)?;
        client.set_command(self.tumble, controls.tumble.into())?;
        client.set_command(self.boost, controls.boost)?;
        client.set_command(self.jump, controls.jump)?;
        Ok(())
    }

    /// A car without a command has nobody's hands on its controls.
    pub fn read(self, command: Option<Command>) -> Controls {
        let controls = |command: Command| {
            Some(Controls {
                throttle: command.get(self.throttle)?.into(),
                steer: command.get(self.steer)?,
                tumble: command.get(self.tumble)?.into(),
                boost: command.get(self.boost)?,
                jump: command.get(self.jump)?,
                ..Controls::default()
            })
        };
        command.and_then(controls).unwrap_or_default()
    }
}
