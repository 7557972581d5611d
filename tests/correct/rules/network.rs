//! A stream over a random link, and the loop over seeds and correctors.

use std::time::Duration;

use fastrand::Rng;
use snapwire::correct::{Follower, Forecast, History, Interpolation};
use snapwire::link::{Conditions, Link};
use snapwire::{Config, Dim, PeerId, Receiver, Sender, Timestamp};

pub const DT: f32 = 1.0 / 60.0;
pub const TICK: Duration = Duration::from_micros(16_667);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Corrector {
    Blend,
    Forecast,
    History,
    Interpolation,
}

impl Corrector {
    pub const ALL: [Self; 4] = [Self::Blend, Self::Forecast, Self::History, Self::Interpolation];

    pub fn follower<D: Dim>(self, gravity: D::Vector) -> Follower<D> {
        match self {
            Self::Blend => Follower::blend(),
            Self::Forecast => Forecast::new(gravity).into(),
            Self::History => History::new(gravity).into(),
            Self::Interpolation => Interpolation::new().into(),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Trial {
    pub seed: u64,
    pub corrector: Corrector,
    pub delay_ms: u64,
    pub rate: u32,
    pub loss: f32,
}

impl Trial {
    pub fn random(&self) -> Rng {
        Rng::with_seed(self.seed ^ 0x5eed)
    }

    pub fn interval(&self) -> f32 {
        (self.rate as f32).recip()
    }
}

/// Runs a property for each seed and corrector, and reports all that fail.
pub fn check(correctors: &[Corrector], property: impl Fn(Trial) -> Result<(), String>) {
    let seeds = std::env::var("SNAPWIRE_SEEDS").map_or(6, |seeds| seeds.parse().unwrap());
    let trials = (0..seeds).flat_map(|seed| {
        let mut random = Rng::with_seed(seed);
        let rate = [20, 60, 2, 10, 30, 5][seed as usize % 6];
        let (delay_ms, loss) = (random.u64(0..=250), [0.0, 0.05, 0.15][random.usize(..3)]);
        correctors.iter().map(move |&corrector| Trial { seed, corrector, delay_ms, rate, loss })
    });
    let failures: Vec<_> =
        trials.filter_map(|trial| property(trial).err().map(|fault| format!("{trial:?}: {fault}"))).collect();
    assert!(failures.is_empty(), "{} failed:\n{}", failures.len(), failures.join("\n"));
}

pub fn at_most(what: &str, value: f32, limit: f32) -> Result<(), String> {
    if value <= limit { Ok(()) } else { Err(format!("{what} is {value:.3}, and may be {limit:.3}")) }
}

pub fn between(random: &mut Rng, low: f32, high: f32) -> f32 {
    low + (high - low) * random.f32()
}

/// Both ends have the same clock, though neither knows it.
pub struct Network {
    pub sender: Sender,
    pub receiver: Receiver,
    pub now: Timestamp,
    peer: PeerId,
    down: Link,
    up: Link,
}

impl Network {
    /// Connected for long enough that the clocks are in sync.
    pub fn new(trial: &Trial) -> Self {
        let config = Config::default().with_send_rate(trial.rate as f32);
        let conditions = Conditions::default()
            .with_delay(Duration::from_millis(trial.delay_ms))
            .with_jitter(Duration::from_millis(trial.delay_ms.min(10)))
            .with_loss(trial.loss);
        let mut sender = Sender::new("owner", &config.clone().with_nonce(1)).unwrap();
        let peer = sender.add_peer().unwrap();
        sender.spawn("score").unwrap();
        let [down, up] = [0, 1].map(|way| Link::new(&conditions, 2 * trial.seed + way).unwrap());
        let receiver = Receiver::new(&config.with_nonce(2)).unwrap();
        let mut network = Self { sender, receiver, now: Timestamp::ZERO, peer, down, up };
        for _ in 0..300 {
            network.exchange();
            network.receiver.tick(network.now, TICK).for_each(drop);
            network.now += TICK;
        }
        network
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
}
