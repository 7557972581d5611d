//! A headless co-op game: a server and two clients, which talk over UDP on the loopback address.
//!
//! Run it with `cargo run --example coop`. The three apps take turns in one thread, as fast as they can.

mod bot;
mod game;
mod net;

use std::time::Duration;

use bevy::prelude::*;
use bevy::time::TimeUpdateStrategy;
use bevy_snapwire::prelude::*;

use bot::Bot;
use game::{Health, Thing};

const FRAMES_A_SECOND: u32 = 60;
const SECONDS: u32 = 16;

fn main() -> Result {
    let mut apps = [game::app(), game::app(), game::app()];
    let [server, clients @ ..] = &mut apps;
    let socket = Udp::bind("127.0.0.1:0")?;
    for (client, bot) in clients.iter_mut().zip(Bot::PAIR) {
        client.add_plugins(bot);
        client
            .insert_resource(Udp::bind("127.0.0.1:0")?)
            .insert_resource(Role::Client(socket.address().into()));
    }
    server.insert_resource(socket).insert_resource(Role::Server);
    for app in &mut apps {
        app.insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_secs(1) / FRAMES_A_SECOND));
        app.finish();
    }
    for _ in 0..SECONDS * FRAMES_A_SECOND {
        apps.iter_mut().for_each(App::update);
    }

    let [server, clients @ ..] = apps.each_mut().map(|app| summary(app.world_mut()));
    println!("The server has {server}.");
    for (bot, client) in Bot::PAIR.iter().zip(clients) {
        println!("{} has {client}.", bot.name);
        if client != server {
            return Err("a client differs from the server".into());
        }
    }
    Ok(())
}

fn summary(world: &mut World) -> String {
    let crates = world.query::<&Thing>().iter(world).filter(|&&thing| thing == Thing::Crate).count();
    let mut health: Vec<_> = world.query::<&Health>().iter(world).map(|health| health.0).collect();
    health.sort();
    format!("{crates} crates, and players with {health:?} health")
}
