//! A server and its four clients, joined by nothing but datagrams.

use anyhow::{Context, Result};
use snapwire::link::Link;

use super::mail::Tally;
use super::player::Player;
use super::protocol::Protocol;
use super::server::MatchServer;
use super::timeline::Timeline;
use crate::sim::layout::Layout;
use crate::sim::queue::QueueMeter;
use crate::sim::scene::cars::Driver;
use crate::sim::setup::Setup;
use crate::sim::time::{Clock, TICK_RATE, time_of};

/// How long messages have to arrive after the match.
const OVERTIME_FRAMES: u32 = 60 * TICK_RATE;
/// How long to go on after they all have, in case one comes again.
const QUIET_FRAMES: u32 = TICK_RATE;

pub struct Session {
    /// By seat.
    pub guests: Vec<Guest>,
    pub timeline: Timeline,
    /// Of the links to the clients.
    pub queue: QueueMeter,
    host: MatchServer,
    frame: u32,
}

/// A player, and the links from and to the server.
pub struct Guest {
    pub player: Player,
    pub down: Link,
    pub up: Link,
}

impl Session {
    pub fn new(
        setup: &Setup,
        layout: &Layout,
        drivers: Vec<Driver>,
        forwards_commands: bool,
    ) -> Result<Self> {
        let (protocol, config) = Protocol::declare(setup, forwards_commands)?;
        let guest = |(seat, driver)| {
            let player = Player::new(seat, driver, protocol, &config, layout)?;
            Ok(Guest { player, down: setup.link(2 * seat as u64)?, up: setup.link(2 * seat as u64 + 1)? })
        };
        Ok(Self {
            guests: drivers.into_iter().enumerate().map(guest).collect::<Result<_>>()?,
            timeline: Timeline::default(),
            queue: QueueMeter::default(),
            host: MatchServer::new(protocol, &config, layout)?,
            frame: 0,
        })
    }

    /// Each end reads, runs the ticks that are due, and writes, as its game loop would.
    pub fn run_frame(&mut self) -> Result<()> {
        self.run_server()?;
        (0..self.guests.len()).try_for_each(|seat| self.run_client(seat))?;
        self.frame += 1;
        Ok(())
    }

    fn run_server(&mut self) -> Result<()> {
        let (time, clock) = (time_of(self.frame), Clock::of_peer(0));
        for (seat, guest) in self.guests.iter_mut().enumerate() {
            while let Some((arrival, datagram)) = guest.up.poll(time) {
                let received = self.host.server.receive(seat, clock.read(arrival), &datagram);
                received.context("the server refused a datagram")?;
            }
        }
        while self.host.server.tick(clock.read(time)) {
            let bytes = self.guests.iter().map(|guest| guest.down.stats().bytes_sent).sum();
            self.timeline.add_outcome(self.host.play_tick()?, bytes);
        }
        while let Some((seat, datagram)) = self.host.server.poll_transmit(clock.read(time)) {
            self.queue.send(&mut self.guests[seat].down, time, datagram);
        }
        Ok(())
    }

    fn run_client(&mut self, seat: usize) -> Result<()> {
        let (time, clock) = (time_of(self.frame), Clock::of_peer(seat + 1));
        let Guest { player, down, up } = &mut self.guests[seat];
        while let Some((arrival, datagram)) = down.poll(time) {
            player.client.receive(clock.read(arrival), &datagram).context("a client refused a datagram")?;
        }
        while player.client.tick(clock.read(time)) {
            self.timeline.add_picture(seat, player.play_tick(self.frame)?);
        }
        while let Some(datagram) = player.client.poll_transmit(clock.read(time)) {
            up.send(time, datagram);
        }
        Ok(())
    }

    /// Plays on without new messages until those that were sent have arrived, or have had their time.
    pub fn deliver_messages(&mut self) -> Result<Tally> {
        self.host.is_writing = false;
        self.guests.iter_mut().for_each(|guest| guest.player.is_writing = false);
        let mut quiet_frames = 0;
        for _ in 0..OVERTIME_FRAMES {
            self.run_frame()?;
            quiet_frames = if self.tally().missing == 0 { quiet_frames + 1 } else { 0 };
            if quiet_frames == QUIET_FRAMES {
                break;
            }
        }
        Ok(self.tally())
    }

    fn tally(&self) -> Tally {
        let mut tally = Tally::default();
        for (seat, Guest { player, .. }) in self.host.seats.iter().zip(&self.guests) {
            tally.add(&seat.outbox, &player.inbox);
            tally.add(&player.outbox, &seat.inbox);
        }
        tally
    }
}
