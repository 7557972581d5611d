//! A long run over a very bad network. Every state follows from its capture time, so nothing has to be
//! remembered in order to check it.
//!
//! The default crosses the wraps of the input and send counters, the incarnation, the teleport counter and
//! baseline times. From 1,100,000 packets on it also crosses that of a short header's sequence number:
//!
//! ```text
//! SNAPWIRE_SOAK_PACKETS=10000000 cargo test --release --test stream soak -- --nocapture
//! ```

use snapwire::fields::{Key, Kind, Schema};
use snapwire::link::Link;
use snapwire::{Config, Entity, EntityId, Event, NetState, PeerId, Receiver, Sender, Timestamp};

use crate::support::*;

/// A minute before 32 bits of quarter milliseconds wrap.
const START: Timestamp = Timestamp::from_micros((250 << 32) - 60_000_000);
/// Each entity's name, and how many ticks it holds a state for.
const ENTITIES: [(&str, u64); 4] = [("driven", 1), ("reborn", 5), ("hidden", 7), ("sleeper", 40_000)];

fn state_at(index: usize, tick: u64) -> NetState {
    random::flight((index as u64 + tick / 5000) as u8 % 4, index as f32, (tick % 3000) as f32 * 0.016)
}

fn teleports_at(tick: u64) -> u32 {
    (u32::MAX - 10).wrapping_add((tick / 1000) as u32)
}

fn health_at(tick: u64) -> u16 {
    (tick / 3 * 7 % 1000) as u16
}

struct Soak {
    config: Config,
    health: Key<u16>,
    sender: Sender,
    peer: PeerId,
    entities: [EntityId; 4],
    receiver: Receiver,
    down: Link,
    up: Link,
    tick: u64,
    last_input: Option<u64>,
    checked: u64,
}

impl Soak {
    fn new(config: Config) -> Self {
        let conditions = network(60, 40, 0.3)
            .with_burst_loss(0.002, 40.0)
            .with_duplication(0.05)
            .with_reordering(0.05, ms(700));
        let mut schema = Schema::new();
        let health = schema.add("health", Kind::Integer { min: 0, max: 999 }).unwrap();
        let config = config.with_fields(schema);
        let mut sender = Sender::new("host", &config).unwrap();
        Self {
            health,
            peer: sender.add_peer().unwrap(),
            entities: ENTITIES.map(|(name, _)| sender.spawn(name).unwrap()),
            sender,
            receiver: Receiver::new(&config).unwrap(),
            config,
            down: Link::new(&conditions, 1).unwrap(),
            up: Link::new(&conditions, 2).unwrap(),
            tick: 0,
            last_input: None,
            checked: 0,
        }
    }

    fn change(&mut self, now: Timestamp) {
        let (sender, tick, [driven, reborn, hidden, _]) = (&mut self.sender, self.tick, &mut self.entities);
        let mut attributes = sender.attributes(*driven).unwrap().clone();
        (attributes.input, attributes.teleports) = (number(tick), teleports_at(tick));
        sender.set_attributes(*driven, &attributes).unwrap();
        sender.set_field(*driven, self.health, health_at(tick)).unwrap();
        if tick % 100 == 0 {
            sender.despawn(*reborn).unwrap();
            *reborn = sender.spawn("reborn").unwrap();
            sender.set_data(*reborn, number(tick / 100)).unwrap();
        }
        sender.set_relevant(self.peer, *hidden, tick % 130 < 90).unwrap();
        for index in (0..4).filter(|&index| tick % ENTITIES[index].1 == 0) {
            sender.set_state(self.entities[index], now, state_at(index, tick)).unwrap();
        }
    }

    fn check(replica: Entity, config: &Config, health: Key<u16>) {
        let tick = (replica.captured_at().since(START).as_micros() / TICK.as_micros()) as u64;
        let index = ENTITIES.iter().position(|(name, _)| *name == replica.name()).unwrap();
        assert_alike(&state_at(index, tick), replica.state(), config.profile());
        let attributes = replica.attributes();
        match index {
            0 => {
                assert_eq!((&attributes.input, attributes.teleports), (&number(tick), teleports_at(tick)));
                assert_eq!(replica.fields().get(health), Some(health_at(tick)));
            }
            1 => assert_eq!(attributes.data, number(tick / 100)),
            _ => {}
        }
    }

    fn step(&mut self) {
        let now = START + ms(16 * self.tick);
        self.change(now);
        while let Some((_, packet)) = self.sender.poll_transmit(now) {
            self.down.send(now, packet);
        }
        while let Some((_, packet)) = self.down.poll(now) {
            let received = self.receiver.receive(now, &packet).unwrap();
            self.checked +=
                received.updated().map(|replica| Self::check(replica, &self.config, self.health)).count()
                    as u64;
            for event in received.events() {
                assert_ne!(*event, Event::Restarted);
                if let Event::Input { input, .. } = event {
                    let tick = input.as_ref().map(|input| input.to_json().unwrap());
                    assert!(std::mem::replace(&mut self.last_input, tick) < tick);
                }
            }
        }
        while let Some(reply) = self.receiver.poll_transmit(now) {
            self.up.send(now, reply);
        }
        while let Some((_, reply)) = self.up.poll(now) {
            self.sender.receive(self.peer, now, &reply).unwrap();
        }
        self.tick += 1;
    }

    fn run_to(&mut self, packets: u64) {
        while self.sender.stats(self.peer).unwrap().packets_sent < packets {
            (0..100).for_each(|_| self.step());
        }
    }
}

fn soak(config: Config) {
    // The first binary packet of a process builds the code tables, which are no stream's own.
    Pair::with_entity(&config, standing(0.0));
    let (packets, mut soak) = (amount("SNAPWIRE_SOAK_PACKETS", 70_000), Soak::new(config.with_nonce(1)));
    let [early, late] =
        [packets / 2, packets].map(|until| allocation_counter::measure(|| soak.run_to(until)).bytes_current);
    println!(
        "{:?}: {packets} packets, {} updates checked; the heap grew by {early} bytes, then by {late}",
        soak.config.format(),
        soak.checked,
    );
    assert!(soak.checked > soak.tick / 4 && soak.last_input > Some(soak.tick.saturating_sub(500)));
    assert!(soak.tick > 1 << 16, "the run is too short to wrap the counters");
    // Buffers keep the size that the longest outage so far needed. The bounds hold for a run of any length.
    assert!(early < 1_000_000 && late < 64_000);
}

#[test]
fn binary_states_stay_right_and_memory_flat() {
    soak(Config::default());
}

#[test]
fn version_2_states_stay_right_and_memory_flat() {
    soak(version_2());
}

#[test]
fn json_states_stay_right_and_memory_flat() {
    soak(Config::json());
}
