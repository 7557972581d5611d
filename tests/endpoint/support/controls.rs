use snapwire::Config;
use snapwire::endpoint::{Client, Command, EndpointConfig};
use snapwire::fields::{Key, Kind, Schema};

/// A car's commands. Their values follow from the tick, so that either end knows what they should be.
#[derive(Clone)]
pub struct Controls {
    schema: Schema,
    pub steer: Key<f32>,
    throttle: Key<f32>,
    boost: Key<bool>,
    jump: Key<bool>,
}

/// The values of one command, with the numbers in hundredths.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Input {
    steer: i32,
    throttle: i32,
    boost: bool,
    jump: bool,
}

impl Controls {
    pub fn new() -> Self {
        let mut schema = Schema::new();
        let [steer, throttle] =
            ["steer", "throttle"].map(|name| schema.add(name, Kind::Float { step: 0.01 }).unwrap());
        let [boost, jump] = ["boost", "jump"].map(|name| schema.add(name, Kind::Bool).unwrap());
        Self { schema, steer, throttle, boost, jump }
    }

    pub fn config(&self, stream: Config) -> EndpointConfig {
        EndpointConfig::new(stream).with_commands(self.schema.clone())
    }

    /// What the player in a seat does on a tick. The steering changes on each, and the throttle is never neutral.
    pub fn input(seat: usize, tick: u64) -> Input {
        let time = (tick + 17 * seat as u64) as i32;
        let steer = (time * 7 % 394 - 197).abs() - 100;
        let throttle = if time / 90 % 3 == 0 { -50 } else { 100 };
        Input { steer, throttle, boost: time / 40 % 2 == 0, jump: time % 53 == 0 }
    }

    pub fn drive(&self, seat: usize, client: &mut Client) {
        let input = Self::input(seat, client.tick_number());
        client.set_command(self.steer, input.steer as f32 / 100.0).unwrap();
        client.set_command(self.throttle, input.throttle as f32 / 100.0).unwrap();
        client.set_command(self.boost, input.boost).unwrap();
        client.set_command(self.jump, input.jump).unwrap();
    }

    pub fn read(&self, command: Command) -> Input {
        let hundredths = |key| (command.get::<Key<f32>>(key).unwrap() * 100.0).round() as i32;
        Input {
            steer: hundredths(self.steer),
            throttle: hundredths(self.throttle),
            boost: command.get(self.boost).unwrap(),
            jump: command.get(self.jump).unwrap(),
        }
    }
}
