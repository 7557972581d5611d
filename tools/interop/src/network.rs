//! Seeded links, which run on ticks.

use std::iter::from_fn;
use std::time::Duration;

use fastrand::Rng;
use snapwire::Timestamp;
use snapwire::link::{Conditions, Link};

use crate::values::TICK;

#[derive(Clone, Copy, PartialEq)]
pub enum Network {
    /// A fixed delay and nothing else.
    Clean,
    /// Jitter, loss, duplication and reordering.
    Lossy,
    /// The same, and two outages.
    Outages,
    /// The same, and a queue that overflows.
    Bottleneck,
}

/// One direction between two peers.
pub struct Path(Link);

impl Path {
    pub fn new(network: Network, random: &mut Rng) -> Self {
        let ms = Duration::from_millis;
        let lossy = clean()
            .with_delay(ms(random.u64(20..120)))
            .with_jitter(ms(random.u64(5..30)))
            .with_loss(0.05 + 0.25 * random.f32())
            .with_duplication(0.1)
            .with_reordering(0.1, ms(random.u64(30..300)));
        let conditions = match network {
            Network::Clean => clean(),
            Network::Lossy => lossy,
            Network::Outages => lossy
                .with_outage(time(random.u32(..100)), ms(200))
                .with_outage(time(random.u32(150..300)), ms(1200)),
            Network::Bottleneck => lossy.with_rate_limit(random.u32(4000..12_000), random.usize(1500..6000)),
        };
        Self(Link::new(&conditions, random.u64(..)).expect("valid conditions"))
    }

    pub fn heal(&mut self) {
        self.0.set_conditions(&clean()).expect("valid conditions");
    }

    pub fn send(&mut self, tick: u32, packet: Vec<u8>) {
        self.0.send(time(tick), packet);
    }

    pub fn arrivals(&mut self, tick: u32) -> Vec<snapwire::Bytes> {
        from_fn(|| Some(self.0.poll(time(tick))?.1)).collect()
    }
}

fn clean() -> Conditions {
    Conditions::default().with_delay(Duration::from_millis(30))
}

fn time(tick: u32) -> Timestamp {
    (TICK * tick).into()
}
