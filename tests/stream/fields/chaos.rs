//! Random fields over bad links.

use std::collections::BTreeMap;

use fastrand::Rng;
use snapwire::fields::Value;
use snapwire::link::{Conditions, Link};
use snapwire::{EntityId, Format, PeerId, Receiver, Sender, Timestamp};

use super::*;
use crate::support::*;

const PLAYERS: [&str; 2] = ["ann", "bob"];
const ENTITIES: usize = 6;

struct Player {
    name: &'static str,
    peer: PeerId,
    receiver: Receiver,
    down: Link,
    up: Link,
    /// What it may see of each entity, by the time at which that was sent.
    truth: BTreeMap<Timestamp, BTreeMap<String, String>>,
}

/// Few values, so that fields often go back to what they were.
pub fn change_a_field(rng: &mut Rng, sender: &mut Sender, entity: EntityId) {
    let number = |rng: &mut Rng| match rng.u8(..8) {
        0 => (rng.f64() - 0.5) * 1e12,
        1 | 2 => (rng.f64() - 0.5) * 9.0,
        _ => f64::from(rng.i8(-1..=1)) * 3.0,
    };
    let text = ["", "ball", "é\"\\"][rng.usize(..3)];
    let (name, value) = match rng.u8(..16) {
        0 => ("alive", Value::Bool(rng.bool())),
        1 => ("health", Value::Integer(rng.i64(0..=100))),
        2 => ("score", Value::Float(number(rng))),
        3 | 4 => ("aim", Value::Float(number(rng))),
        5 => ("stick", Value::Vector2([number(rng), number(rng)])),
        6 => ("goal", Value::Vector3([number(rng), 0.0, number(rng)])),
        7 => (["title", "target", "orders"][rng.usize(..3)], Value::Text(text)),
        8 => ("key", Value::Bytes(&[0xff, 0, 7][..rng.usize(..4)])),
        9 => ("ammo", Value::Integer(rng.i64(0..3))),
        _ => ("fuel", Value::Float(number(rng))),
    };
    if rng.u8(..20) == 0 { sender.unset_field(entity, name) } else { sender.set_field(entity, name, value) }
        .unwrap();
}

fn describe<'a>(fields: impl Iterator<Item = (&'a str, Value<'a>)>) -> String {
    format!("{:?}", fields.collect::<Vec<_>>())
}

fn play(rng: &mut Rng, sender: &mut Sender, now: Timestamp, pace: u8) {
    for name in (0..ENTITIES).map(|index| index.to_string()) {
        let entity = sender.find(&name).unwrap_or_else(|| sender.spawn(&name).unwrap());
        match rng.u16(..600) {
            0 => sender.despawn(entity).unwrap(),
            1..=6 => sender.set_holder(entity, [None, Some("ann"), Some("bob")][rng.usize(..3)]).unwrap(),
            // One entity has no fields, and one no motion.
            _ if name != "0" => (0..rng.u8(..pace) / 4).for_each(|_| change_a_field(rng, sender, entity)),
            _ => {}
        }
        if name != "1" && sender.find(&name).is_some() && rng.u8(..4) > 0 {
            sender.set_state(entity, now, moving(now.since(Timestamp::ZERO).as_secs_f32())).unwrap();
        }
    }
}

impl Player {
    fn note_truth(&mut self, sender: &Sender, now: Timestamp) {
        let visible = |name: String| {
            let entity = sender.find(&name)?;
            let is_holder = sender.attributes(entity)?.holder.as_deref() == Some(self.name);
            let fields = sender.fields(entity)?.iter();
            Some((
                name,
                describe(fields.filter(|(field, _)| is_holder || !["ammo", "orders"].contains(field))),
            ))
        };
        self.truth.insert(now, (0..ENTITIES).filter_map(|index| visible(index.to_string())).collect());
    }

    /// Every update has to leave exactly the fields that there were when its packet was sent.
    fn exchange(&mut self, sender: &mut Sender, now: Timestamp) -> usize {
        let mut updates = 0;
        while let Some((arrival, stamped)) = self.down.poll(now) {
            let (sent, packet) = stamped.split_first_chunk().unwrap();
            let truth = &self.truth[&Timestamp::from_micros(i64::from_le_bytes(*sent))];
            for entity in self.receiver.receive(arrival, packet).unwrap().updated() {
                assert_eq!(
                    describe(entity.fields().iter()),
                    truth[entity.name()],
                    "{} at {now:?}",
                    entity.name()
                );
                updates += 1;
            }
        }
        while let Some(reply) = self.receiver.poll_transmit(now) {
            self.up.send(now, reply);
        }
        while let Some((arrival, reply)) = self.up.poll(now) {
            sender.receive(self.peer, arrival, &reply).unwrap();
        }
        updates
    }
}

fn run(config: &Config, seed: u64) {
    let rng = &mut Rng::with_seed(seed);
    let bad = network(rng.u64(..200), rng.u64(..40), rng.f32() * 0.3)
        .with_duplication(0.05)
        .with_reordering(rng.f32() * 0.3, ms(rng.u64(20..600)));
    // Without acks for a while, baselines grow older than either end keeps.
    let bad_up = bad.clone().with_outage(Timestamp::from_millis(4000), ms(rng.u64(..3000)));
    let config = match seed % 3 {
        0 => config.clone().with_budget(4000),
        _ => config.clone().with_congestion_control(seed % 3 == 1),
    };
    let mut sender = Sender::new("host", &config).unwrap();
    let mut players = PLAYERS.map(|name| Player {
        name,
        peer: sender.add_named_peer(name).unwrap(),
        receiver: Receiver::new(&config).unwrap(),
        down: Link::new(&bad, rng.u64(..)).unwrap(),
        up: Link::new(&bad_up, rng.u64(..)).unwrap(),
        truth: BTreeMap::new(),
    });
    let (pace, mut updates) = (rng.u8(5..16), 0);
    for tick in 0..1100 {
        let now = Timestamp::ZERO + TICK * tick;
        if tick < 700 {
            play(rng, &mut sender, now, pace);
        }
        for player in &mut players {
            player.note_truth(&sender, now);
            if tick == 700 {
                player.down.set_conditions(&Conditions::default()).unwrap();
                player.up.set_conditions(&Conditions::default()).unwrap();
            }
        }
        while let Some((peer, packet)) = sender.poll_transmit(now) {
            players[peer.index()].down.send(now, [&now.as_micros().to_le_bytes()[..], &packet].concat());
        }
        updates += players.iter_mut().map(|player| player.exchange(&mut sender, now)).sum::<usize>();
    }
    assert!(updates > 50);
    for Player { receiver, truth, .. } in players {
        let seen =
            receiver.entities().map(|entity| (entity.name().to_owned(), describe(entity.fields().iter())));
        assert_eq!(Some(seen.collect()), truth.into_values().next_back());
    }
}

#[test]
fn each_peer_always_has_fields_that_it_was_meant_to_and_ends_with_the_last() {
    in_every_format_with_fields(|config| {
        // Only version 2 builds on earlier fields.
        for seed in 0..amount("SNAPWIRE_FIELD_SEEDS", if config.format() == Format::BinaryV2 { 6 } else { 2 })
        {
            println!("seed {seed}");
            run(&config, seed);
        }
    });
}
