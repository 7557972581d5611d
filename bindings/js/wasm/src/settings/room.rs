use snapwire::Config;
use snapwire::room::{Following, RoomConfig};

use crate::convert::argument::Argument;
use crate::convert::error::Result;
use crate::convert::options::{Options, apply};

pub fn config(options: &mut Options, stream: Config) -> Result<RoomConfig> {
    let mut config = match options.optional("relay", Argument::text)? {
        Some(relay) => RoomConfig::star(stream, relay),
        None => RoomConfig::mesh(stream),
    };
    apply!(options, config {
        "authority" => with_authority(Argument::text),
        "following" => with_following(following),
        "ownershipTimer" => with_ownership_timer(Argument::duration),
        "timeout" => with_timeout(Argument::duration),
        "maxPeers" => with_max_peers(Argument::size),
        "maxEntities" => with_max_entities(Argument::size),
        "maxRemovals" => with_max_removals(Argument::size),
    });
    Ok(config)
}

pub fn following(given: &Argument) -> Result<Following> {
    given.choice(&[("dynamic", Following::Dynamic), ("kinematic", Following::Kinematic)])
}
