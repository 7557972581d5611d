//! Stands in for a person, a gamepad and a screen.

use std::error::Error;

use rapier3d::prelude::RigidBodyHandle;
use snapwire::D3;
use snapwire::bind::ClientBinding;
use snapwire::endpoint::{Client, DisconnectReason};

use crate::net::PROTOCOL;

pub struct Player {
    pub greeting: String,
    ticks: u32,
    drawn_at: u32,
}

impl Player {
    pub fn new(greeting: String) -> Self {
        Self { greeting, ticks: 0, drawn_at: 0 }
    }

    /// The stick for the next tick.
    pub fn steer(&mut self) -> [f32; 2] {
        self.ticks += 1;
        [if (60..150).contains(&self.ticks) { 1.0 } else { 0.0 }, 0.0]
    }

    pub fn is_done(&self) -> bool {
        self.ticks >= 360
    }

    pub fn hear(&self, line: &[u8]) {
        println!("chat: {:?}", String::from_utf8_lossy(line));
    }

    /// Prints every entity, a few times a second. A predicted one also has the place that the server last gave.
    pub fn draw(&mut self, client: &Client, prediction: &ClientBinding<D3, RigidBodyHandle>) {
        if self.ticks < self.drawn_at + 15 {
            return;
        }
        self.drawn_at = self.ticks;
        for (entity, pose) in prediction.poses(1.0).filter_map(|(id, pose)| Some((client.entity(id)?, pose)))
        {
            let (name, id) = (entity.name(), entity.id());
            println!("{name} is drawn at {:.3?}", pose.position);
            if let Some(confirmed) = entity.mover::<D3>().filter(|_| prediction.is_predicted(id)) {
                println!("the server had it at {:.3?}", confirmed.position);
            }
            if let Some(health) = prediction.fields(client, id).and_then(|fields| fields.get(PROTOCOL.2)) {
                println!("its health is {health}");
            }
        }
    }

    pub fn go_home(&self, reason: DisconnectReason) -> Result<(), Box<dyn Error>> {
        if reason == DisconnectReason::ClosedLocally { Ok(()) } else { Err(reason.to_string().into()) }
    }
}
