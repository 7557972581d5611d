//! The plugin on real Avian, over a simulated network and on simulated time. One binary, as each takes long to link.

#[path = "../../examples/coop/bot.rs"]
mod bot;
#[path = "../../examples/coop/game.rs"]
mod game;
#[path = "../../examples/coop/net.rs"]
mod net;

mod accuracy;
mod network;
mod sandbox;

mod bodies;
mod coop;
mod drawing;
mod entities;
mod errors;
mod flat;
mod line_count;
mod messages;
mod prediction;
mod sessions;
mod sleep;
mod udp;
