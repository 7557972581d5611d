//! Streams of moving bodies that share one link, and what becomes of them.

use std::time::Duration;

use snapwire::link::{Conditions, Link};
use snapwire::{Config, D3, EntityId, PeerId, Receiver, RigidBodyNetState, Sender, Timestamp};

/// Body `index` on an orbit of its own.
pub fn orbit(index: usize, now: Timestamp) -> RigidBodyNetState<D3> {
    let rate = 0.6 + (index % 11) as f32 * 0.25;
    let angle = rate * now.since(Timestamp::ZERO).as_secs_f32() + index as f32;
    let ((sin, cos), (half_sin, half_cos)) = (angle.sin_cos(), (angle / 2.0).sin_cos());
    RigidBodyNetState::new([index as f32 + 3.0 * cos, 3.0 * sin, half_sin], [0.0, 0.0, half_sin, half_cos])
        .with_velocities([-3.0 * rate * sin, 3.0 * rate * cos, 0.5 * rate * half_cos], [0.0, 0.0, rate])
}

pub struct Flow {
    pub sender: Sender,
    pub peer: PeerId,
    pub receiver: Receiver,
    pub bodies: Vec<EntityId>,
    /// The way back has no bottleneck.
    pub up: Link,
}

pub struct Traffic {
    pub flows: Vec<Flow>,
    pub down: Link,
    pub now: Timestamp,
    /// The time between polls, and how many of those there are to a physics step.
    pub frame: Duration,
    pub frames_per_step: u64,
    frames: u64,
    seed: u64,
}

/// What was seen over some time. Times are in seconds, and rates in bytes a second.
#[derive(Debug, Default)]
pub struct Report {
    pub offered: f32,
    /// What each stream got through.
    pub delivered: Vec<f32>,
    /// The wait in the queue just before each poll.
    pub mean_queue: f32,
    pub longest_queue: f32,
    /// The age of the oldest replica at any time; infinite if one was missing.
    pub oldest: f32,
    /// The share of the time that some sender took its link for congested.
    pub congested: f32,
}

impl Traffic {
    pub fn new(seed: u64) -> Self {
        let down = Link::new(&Conditions::default(), seed).unwrap();
        let frame = Duration::from_millis(16);
        Self { flows: Vec::new(), down, now: Timestamp::ZERO, frame, frames_per_step: 1, frames: 0, seed }
    }

    /// One stream, with these conditions both ways.
    pub fn single(config: &Config, bodies: usize, conditions: &Conditions, seed: u64) -> Self {
        let mut traffic = Self::new(seed);
        traffic.down.set_conditions(conditions).unwrap();
        traffic.add_flow(config, bodies, conditions);
        traffic
    }

    pub fn add_flow(&mut self, config: &Config, bodies: usize, way_back: &Conditions) {
        let mut sender = Sender::new("host", config).unwrap();
        let bodies = (0..bodies).map(|index| sender.spawn(&format!("b{index}")).unwrap()).collect();
        let up = Link::new(way_back, 1000 * self.seed + self.flows.len() as u64 + 1).unwrap();
        let (peer, receiver) = (sender.add_peer().unwrap(), Receiver::new(config).unwrap());
        self.flows.push(Flow { sender, peer, receiver, bodies, up });
    }

    pub fn step(&mut self) {
        let (now, moves) = (self.now, self.frames.is_multiple_of(self.frames_per_step));
        // The streams take turns to be first into the queue.
        for number in (0..self.flows.len()).cycle().skip(self.frames as usize / 7).take(self.flows.len()) {
            let Flow { sender, peer, receiver, bodies, up } = &mut self.flows[number];
            while let Some((_, packet)) = up.poll(now) {
                sender.receive(*peer, now, &packet).unwrap();
            }
            for (index, &body) in bodies.iter().enumerate().filter(|_| moves) {
                sender.set_state(body, now, orbit(index, now)).unwrap();
            }
            while let Some((_, packet)) = sender.poll_transmit(now) {
                self.down.send_on(number, now, packet);
            }
            while let Some((_, packet)) = self.down.poll_on(number, now) {
                receiver.receive(now, &packet).unwrap();
            }
            while let Some(packet) = receiver.poll_transmit(now) {
                up.send(now, packet);
            }
        }
        self.now += self.frame;
        self.frames += 1;
    }

    pub fn run(&mut self, seconds: f32) -> Report {
        let received = |flow: &Flow| flow.receiver.stats().bytes_received;
        let (offered, delivered): (_, Vec<_>) =
            (self.down.stats().bytes_sent, self.flows.iter().map(received).collect());
        let (mut report, frames) = (Report::default(), (seconds / self.frame.as_secs_f32()) as u32);
        for frame in 0..frames {
            let queue = self.down.queue_delay(self.now).as_secs_f32();
            report.mean_queue += queue / frames as f32;
            report.longest_queue = report.longest_queue.max(queue);
            self.step();
            let is_congested =
                self.flows.iter().any(|flow| flow.sender.stats(flow.peer).unwrap().is_congested);
            report.congested += f32::from(is_congested) / frames as f32;
            if frame % 8 == 0 {
                report.oldest =
                    self.flows.iter().map(|flow| flow.oldest(self.now)).fold(report.oldest, f32::max);
            }
        }
        report.offered = (self.down.stats().bytes_sent - offered) as f32 / seconds;
        report.delivered = self
            .flows
            .iter()
            .zip(delivered)
            .map(|(flow, before)| (received(flow) - before) as f32 / seconds)
            .collect();
        report
    }
}

impl Flow {
    fn oldest(&self, now: Timestamp) -> f32 {
        let ages = self.receiver.entities().map(|entity| now.since(entity.captured_at()).as_secs_f32());
        if self.receiver.entities().count() < self.bodies.len() {
            f32::INFINITY
        } else {
            ages.fold(0.0, f32::max)
        }
    }
}
