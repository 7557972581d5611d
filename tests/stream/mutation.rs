//! Damaged packets, against live endpoints.

use fastrand::Rng;
use snapwire::EntityId;

use crate::support::*;

fn mutate(rng: &mut Rng, packet: &[u8]) -> Vec<u8> {
    let (mut packet, at) = (packet.to_vec(), rng.usize(..packet.len()));
    match rng.u8(..7) {
        0 => packet.truncate(at),
        1 => packet.insert(at, rng.u8(..)),
        2 => drop(packet.remove(at)),
        3 => packet[at..].fill([0, 0xff][rng.usize(..2)]),
        // In JSON this makes a number as large as it can be, or larger.
        4 => {
            let start = at + packet[at..].iter().position(u8::is_ascii_digit).unwrap_or(0);
            let end = start + packet[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
            let huge = ["18446744073709551615", "4294967295", "1e300", "-1", "0"][rng.usize(..5)];
            packet.splice(start..end, huge.bytes());
        }
        _ => packet[at] ^= 1 << rng.u8(..8),
    }
    packet
}

fn fly(pair: &mut Pair, entities: &[EntityId], rng: &mut Rng) {
    for (kind, &entity) in (0..).zip(entities) {
        pair.set(entity, random::flight(kind, 0.5, pair.seconds()));
    }
    pair.sender.set_input(entities[rng.usize(..entities.len())], number(rng.u64(..4))).unwrap();
}

#[test]
fn a_refused_packet_leaves_the_receiver_as_it_was() {
    in_every_format(|config| {
        let mut refused = 0;
        for seed in 0..amount("SNAPWIRE_MUTATION_SEEDS", 150) {
            let (rng, mut pair) = (&mut Rng::with_seed(seed), Pair::new(&config));
            let entities = pair.spawn_many(5);
            for _ in 0..rng.u8(..10) {
                fly(&mut pair, &entities, rng);
                pair.step();
            }
            fly(&mut pair, &entities, rng);
            let (packets, before) = (pair.transmit(), portrait(&pair.receiver));
            let all_refused = (0..rng.u8(1..6)).all(|_| {
                let original = &packets[rng.usize(..packets.len())];
                let is_refused = pair.receiver.receive(pair.now, &mutate(rng, original)).is_err();
                assert!(!is_refused || portrait(&pair.receiver) == before, "seed {seed}");
                is_refused
            });
            if all_refused {
                refused += 1;
                packets.iter().for_each(|packet| _ = pair.deliver(packet));
                let expected = random::flight(2, 0.5, pair.seconds() - TICK.as_secs_f32());
                let got = pair.receiver.find("2").unwrap().body::<snapwire::D3>().unwrap();
                assert!(
                    (got.position[1] - expected.body::<snapwire::D3>().unwrap().position[1]).abs() < 0.001
                );
            }
        }
        assert!(refused > 20, "{refused}");
    });
}

#[test]
fn a_stream_of_damaged_packets_both_ways_never_panics_or_stops_new_entities() {
    in_every_format(|config| {
        for seed in 0..amount("SNAPWIRE_MUTATION_SEEDS", 150) / 5 {
            let (rng, mut pair) = (&mut Rng::with_seed(seed), Pair::new(&config));
            let entities = pair.spawn_many(5);
            for tick in 0..400 {
                let mut damage = |packet: &[u8]| match tick < 150 && rng.bool() {
                    true => mutate(rng, packet),
                    false => packet.to_vec(),
                };
                for packet in pair.transmit() {
                    pair.receiver.receive(pair.now, &damage(&packet)).ok();
                }
                for reply in pair.replies() {
                    pair.sender.receive(pair.peer, pair.now, &damage(&reply)).ok();
                }
                pair.receiver.tick(pair.now, TICK).for_each(drop);
                if tick < 150 {
                    fly(&mut pair, &entities, rng);
                } else if tick == 300 {
                    pair.spawn("new", standing(3.0));
                }
            }
            assert!(pair.receiver.find("new").is_some(), "seed {seed}");
            assert_eq!(pair.x("new"), 3.0);
        }
    });
}
