//! Runs a case whole, over simulated links, and then each end again alone on the packets that it got, so that
//! the other end does not share its caches.

use std::hint::black_box;
use std::time::{Duration, Instant};

use rayon::prelude::*;
use snapwire::link::{Conditions, Link};
use snapwire::{Bytes, Config, Format, PeerId, Profile, Receiver, Timestamp};

use crate::owner::{Owner, Scene};

/// Long enough for every name to be acknowledged and every history of baselines to fill.
pub const WARM_UP: u32 = 90;
const REPLAYS: usize = 5;

#[derive(Clone, Copy)]
pub struct Case {
    pub format: Format,
    pub scene: Scene,
    pub peers: usize,
    /// How many ticks are timed.
    pub ticks: u32,
    /// In bytes a second for each peer.
    pub budget: Option<u32>,
}

/// What arrived in each tick of a case.
pub struct Run {
    pub case: Case,
    at_sender: Vec<Vec<(PeerId, Bytes)>>,
    at_first_receiver: Vec<Vec<Bytes>>,
    bytes_sent: usize,
    /// The replicas of all peers at the end.
    pub seen: usize,
}

/// One end's time for a tick, and the heap that it holds at the end. The time is the median after the warm-up, in
/// the quickest of a few replays.
#[derive(Clone, Copy)]
pub struct Cost {
    pub nanos: f64,
    pub bytes: f64,
}

#[derive(Clone, Copy)]
pub enum Threads {
    One,
    Rayon,
}

impl Case {
    pub fn times(self) -> impl Iterator<Item = Timestamp> {
        (0..WARM_UP + self.ticks)
            .map(move |tick| (Duration::from_secs(tick.into()) / self.scene.rate()).into())
    }

    fn config(self) -> Config {
        let binary = if self.format == Format::BinaryV2 { Config::binary_v2 } else { Config::binary };
        let config = binary(Profile::default()).with_nonce(1);
        match self.budget {
            Some(budget) => config.with_budget(budget),
            None => config,
        }
    }

    pub fn owner(self) -> Owner {
        Owner::new(&self.config(), self.scene, self.peers)
    }

    pub fn receiver(self) -> Receiver {
        Receiver::new(&self.config()).unwrap()
    }

    pub fn replica_tick(
        self,
        receiver: &mut Receiver,
        now: Timestamp,
        packets: &[Bytes],
        mut send: impl FnMut(Bytes),
    ) {
        for packet in packets {
            receiver.receive(now, packet).unwrap();
        }
        for (entity, context) in receiver.tick_active(now, Duration::from_secs(1) / self.scene.rate()) {
            black_box((entity.state(), context));
        }
        while let Some(packet) = receiver.poll_transmit(now) {
            send(packet);
        }
    }

    fn conditions(self, peer: usize) -> Conditions {
        // Losses go through the peers in another order than delays do.
        let share = |rank: usize| if self.peers == 1 { 0.5 } else { rank as f32 / (self.peers - 1) as f32 };
        Conditions::default()
            .with_delay(Duration::from_secs_f32(0.01 + 0.09 * share(peer)))
            .with_loss(0.1 * share(peer * 27 % self.peers))
    }

    pub fn run(self) -> Run {
        let mut owner = self.owner();
        let link = |peer, way| Link::new(&self.conditions(peer), 2 * peer as u64 + way).unwrap();
        let mut ends: Vec<_> =
            (0..self.peers).map(|peer| (link(peer, 0), self.receiver(), link(peer, 1))).collect();
        let mut run =
            Run { case: self, at_sender: Vec::new(), at_first_receiver: Vec::new(), bytes_sent: 0, seen: 0 };
        for now in self.times() {
            let (mut acks, mut states) = (Vec::new(), Vec::new());
            for ((down, receiver, up), &peer) in ends.iter_mut().zip(&owner.peers) {
                let arrived: Vec<_> = std::iter::from_fn(|| Some(down.poll(now)?.1)).collect();
                self.replica_tick(receiver, now, &arrived, |packet| up.send(now, packet));
                acks.extend(std::iter::from_fn(|| Some((peer, up.poll(now)?.1))));
                if peer.index() == 0 {
                    states = arrived;
                }
            }
            owner.step();
            owner.capture(now, &acks);
            while let Some((peer, packet)) = owner.sender.poll_transmit(now) {
                run.bytes_sent += packet.len();
                ends[peer.index()].0.send(now, packet);
            }
            run.at_sender.push(acks);
            run.at_first_receiver.push(states);
        }
        for ((_, receiver, _), &peer) in ends.iter().zip(&owner.peers) {
            assert!(self.scene.has_interest() || receiver.entities().count() == owner.bodies);
            assert!(!owner.sender.stats(peer).unwrap().is_congested, "every update must have been sent");
            run.seen += receiver.entities().count();
        }
        run
    }
}

impl Run {
    pub fn bytes_per_second(&self) -> u32 {
        (self.bytes_sent * self.case.scene.rate() as usize / self.at_sender.len()) as u32
    }

    pub fn send(&self, threads: Threads) -> Cost {
        Cost::quickest(|| self.replay_sender(threads))
    }

    pub fn receive(&self) -> Cost {
        Cost::quickest(|| self.replay_receiver())
    }

    /// Times the reading of acks, `set_state` of the moving bodies, and the making of packets.
    fn replay_sender(&self, threads: Threads) -> Cost {
        let (mut owner, mut sent) = (self.case.owner(), 0);
        let ticks = self.case.times().zip(&self.at_sender).map(|(now, acks)| {
            owner.step();
            let start = Instant::now();
            owner.capture(now, acks);
            let sender = &mut owner.sender;
            let length = |packet: Bytes| black_box(packet).len();
            sent += match threads {
                Threads::One => std::iter::from_fn(|| Some(sender.poll_transmit(now)?.1)).map(length).sum(),
                Threads::Rayon => {
                    let outboxes: Vec<_> = sender.outboxes(now).collect();
                    outboxes.into_par_iter().flatten_iter().map(length).sum::<usize>()
                }
            };
            start.elapsed()
        });
        let nanos = median_nanos(ticks.collect());
        assert_eq!(sent, self.bytes_sent, "the replay must send what the run did");
        Cost { nanos, bytes: heap_bytes(owner.sender) }
    }

    /// Times the reading of packets, the visit to what needs correcting, and the making of acks.
    fn replay_receiver(&self) -> Cost {
        let mut receiver = self.case.receiver();
        let ticks = self.case.times().zip(&self.at_first_receiver).map(|(now, packets)| {
            let start = Instant::now();
            self.case.replica_tick(&mut receiver, now, packets, drop);
            start.elapsed()
        });
        Cost { nanos: median_nanos(ticks.collect()), bytes: heap_bytes(receiver) }
    }
}

impl Cost {
    fn quickest(replay: impl Fn() -> Self) -> Self {
        (0..REPLAYS).map(|_| replay()).min_by(|a, b| a.nanos.total_cmp(&b.nanos)).unwrap()
    }

    pub fn per(self, entities: usize) -> Self {
        Self { nanos: self.nanos / entities as f64, bytes: self.bytes / entities as f64 }
    }
}

fn median_nanos(mut ticks: Vec<Duration>) -> f64 {
    let timed = &mut ticks[WARM_UP as usize..];
    timed.select_nth_unstable(timed.len() / 2).1.as_nanos() as f64
}

/// What a value holds is what dropping it frees, spare capacity included.
fn heap_bytes<T>(value: T) -> f64 {
    -allocation_counter::measure(|| drop(value)).bytes_current as f64
}
