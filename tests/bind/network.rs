//! A sender and a receiver with a link each way, on one clock.

use std::time::Duration;

use snapwire::link::{Conditions, Link};
use snapwire::{Config, PeerId, Receiver, Sender, Timestamp};

pub const TICK: Duration = Duration::from_nanos(1_000_000_000 / 60);
pub const DT: f32 = 1.0 / 60.0;

pub struct Network {
    pub sender: Sender,
    pub peer: PeerId,
    pub receiver: Receiver,
    pub down: Link,
    up: Link,
    pub now: Timestamp,
}

pub fn config() -> Config {
    Config::default().with_send_rate(20.0).with_nonce(1)
}

pub fn delayed(milliseconds: u64) -> Conditions {
    Conditions::default().with_delay(Duration::from_millis(milliseconds))
}

impl Network {
    pub fn new(config: &Config, conditions: &Conditions, seed: u64) -> Self {
        let mut sender = Sender::new("owner", config).unwrap();
        Self {
            peer: sender.add_peer().unwrap(),
            sender,
            receiver: Receiver::new(config).unwrap(),
            down: Link::new(conditions, 2 * seed).unwrap(),
            up: Link::new(conditions, 2 * seed + 1).unwrap(),
            now: Timestamp::ZERO,
        }
    }

    pub fn restart_sender(&mut self) {
        self.sender = Sender::new("owner", &config().with_nonce(2)).unwrap();
        self.peer = self.sender.add_peer().unwrap();
    }

    pub fn exchange(&mut self) {
        while let Some((arrival, packet)) = self.up.poll(self.now) {
            self.sender.receive(self.peer, arrival, &packet).unwrap();
        }
        while let Some((_, packet)) = self.sender.poll_transmit(self.now) {
            self.down.send(self.now, packet);
        }
        while let Some((arrival, packet)) = self.down.poll(self.now) {
            self.receiver.receive(arrival, &packet).unwrap();
        }
        while let Some(packet) = self.receiver.poll_transmit(self.now) {
            self.up.send(self.now, packet);
        }
    }

    pub fn advance(&mut self) {
        self.now += TICK;
    }
}
