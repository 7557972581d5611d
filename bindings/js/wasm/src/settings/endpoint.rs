use snapwire::bind::PredictionSettings;
use snapwire::endpoint::EndpointConfig;
use snapwire::fields::Schema;

use super::stream;
use crate::convert::argument::Argument;
use crate::convert::error::Result;
use crate::convert::fields::schema;
use crate::convert::options::{Options, apply};

/// What a server and its clients agree on.
#[derive(Clone)]
pub struct Protocol {
    pub config: EndpointConfig,
    pub fields: Option<Schema>,
    pub commands: Schema,
}

pub fn protocol(options: &mut Options) -> Result<Protocol> {
    let stream = stream::config(options)?;
    let fields = stream.fields().cloned();
    let commands = options.optional("commands", schema)?.unwrap_or_default();
    let mut config = EndpointConfig::new(stream).with_commands(commands.clone());
    apply!(options, config {
        "tickRate" => with_tick_rate(Argument::number),
        "earlyTicks" => with_early_ticks(Argument::flag),
        "forwardCommands" => with_forwarded_commands(Argument::flag),
        "timeout" => with_timeout(Argument::duration),
        "maxRewind" => with_max_rewind(Argument::duration),
    });
    Ok(Protocol { config, fields, commands })
}

pub fn prediction(options: &mut Options) -> Result<PredictionSettings> {
    let mut settings = PredictionSettings::default();
    apply!(options, settings {
        "maxReplay" => with_max_replay(Argument::count),
        "tolerance" => with_tolerance(Argument::float),
        "smoothing" => with_smoothing(Argument::duration),
    });
    Ok(settings)
}
