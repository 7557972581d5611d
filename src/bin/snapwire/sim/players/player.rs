//! A client, and the made-up driver who plays by what it draws.

use anyhow::{Result, bail};
use rapier3d::prelude::RigidBodyHandle;
use snapwire::D3;
use snapwire::bind::ClientBinding;
use snapwire::correct::Follower;
use snapwire::endpoint::{Client, ClientEvent, EndpointConfig};

use super::input_lag::LagProbe;
use super::mail::{CHAT_TICKS, Inbox, News, Outbox};
use super::protocol::Protocol;
use super::soccer::Soccer;
use super::timeline::{Drawn, Picture};
use crate::sim::layout::Layout;
use crate::sim::motion::{Motion, Pose};
use crate::sim::scene::cars::{BALL, Controls, Driver, PLAYERS, Role, body_of};
use crate::sim::time::TICK_RATE;
use crate::sim::world::World;

/// The drivers wait for this frame, so that their first command finds the car at rest.
const KICK_OFF: u32 = 3 * TICK_RATE;

pub struct Player {
    pub client: Client,
    pub outbox: Outbox,
    pub inbox: Inbox,
    /// Once it is false, no more messages are written.
    pub is_writing: bool,
    pub goals_heard: u32,
    pub lag: LagProbe,
    seat: usize,
    driver: Driver,
    protocol: Protocol,
    game: Soccer,
    prediction: ClientBinding<D3, RigidBodyHandle>,
}

impl Player {
    pub fn new(
        seat: usize,
        driver: Driver,
        protocol: Protocol,
        config: &EndpointConfig,
        layout: &Layout,
    ) -> Result<Self> {
        Ok(Self {
            client: Client::new(config)?,
            outbox: Outbox::default(),
            inbox: Inbox::default(),
            is_writing: true,
            goals_heard: 0,
            lag: LagProbe::default(),
            seat,
            driver,
            protocol,
            game: Soccer::new(protocol, layout),
            prediction: ClientBinding::new(Follower::blend()),
        })
    }

    /// Runs the tick that the client has just begun, in this frame of the run.
    pub fn play_tick(&mut self, frame: u32) -> Result<Picture> {
        self.exchange_messages()?;
        if let Some(controls) = self.drive(frame) {
            self.protocol.commands.write(&mut self.client, controls)?;
        }
        self.prediction.step(&mut self.client, &mut self.game);
        self.game.check()?;

        if let Some(own) = self.drawn(body_of(self.seat)) {
            self.lag.observe(self.protocol.commands.read(self.client.command()), own.motion.pose.position);
        }
        Ok(Picture {
            tick: self.client.tick_number(),
            bodies: (0..self.game.entities.len()).map(|body| self.drawn(body)).collect(),
            has_hit_ball: self.game.has_hit_ball(self.seat),
            replayed_ticks: self.prediction.replayed_ticks(),
        })
    }

    fn exchange_messages(&mut self) -> Result<()> {
        while let Some(event) = self.client.poll_event() {
            match event {
                ClientEvent::Message(message) => {
                    self.goals_heard += u32::from(matches!(self.inbox.read(&message)?, News::Goal { .. }));
                }
                ClientEvent::Left { reason, .. } => bail!("a player lost the server: {reason}"),
                _ => {}
            }
        }
        if self.is_writing && self.client.tick_number().is_multiple_of(CHAT_TICKS) {
            self.outbox.push(News::Chat);
        }
        self.outbox.flush(|message| self.client.send(message))
    }

    /// What the driver makes of the last picture; `None` until the match is on and everything is drawn.
    fn drive(&mut self, frame: u32) -> Option<Controls> {
        let time = frame.checked_sub(KICK_OFF)?;
        let ball = self.drawn(BALL)?.motion;
        let cars = (0..PLAYERS).map(|seat| Some(self.drawn(body_of(seat))?.motion));
        let cars: Vec<Motion> = cars.collect::<Option<_>>()?;
        let places: Vec<_> = cars.iter().map(|car| car.pose.position).collect();
        let role = Role::in_match(self.seat, &places, ball.pose.position);
        Some(self.driver.controls(time, role, &self.game.cars[self.seat], &cars[self.seat], &ball))
    }

    fn drawn(&self, body: usize) -> Option<Drawn> {
        let entity = self.game.entities[body]?;
        let pose = self.prediction.pose(entity)?;
        Some(Drawn {
            motion: Motion {
                pose: Pose::lift::<D3>(pose.position, pose.rotation),
                ..self.game.world.motion(body)
            },
            confirmed: Motion::of(self.client.entity(entity)?.state()).pose,
        })
    }
}
