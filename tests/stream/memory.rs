//! What a peer can make the other end hold. The benchmarks have the figures; these are the bounds.

use snapwire::{ReceiveError, Receiver, Sender, Timestamp};

use crate::support::*;

fn heap<T>(value: T) -> usize {
    -allocation_counter::measure(|| drop(value)).bytes_current as usize
}

/// Feeds a receiver all that a sender has, and returns the first refusal.
fn flood(pair: &mut Pair, ticks: u32) -> Option<ReceiveError> {
    let mut refusal = None;
    for _ in 0..ticks {
        for packet in pair.transmit() {
            refusal = refusal.or(pair.receiver.receive(pair.now, &packet).err());
        }
        pair.acknowledge();
    }
    refusal
}

#[test]
fn a_receiver_refuses_what_is_over_its_limit_in_bytes_and_takes_it_once_there_is_space() {
    in_every_format(|config| {
        let (mut pair, limit) = (Pair::new(&config), 200_000);
        pair.receiver = Receiver::new(&config.with_max_bytes_per_peer(limit)).unwrap();
        let entities = pair.spawn_many(400);
        entities.iter().for_each(|&entity| pair.sender.set_data(entity, filler(300)).unwrap());
        let refusal = flood(&mut pair, 30).unwrap();
        assert_eq!(refusal, ReceiveError::TooManyBytes(limit));
        assert!(refusal.to_string().contains("limit of 200000 bytes"));
        assert!((100..250).contains(&pair.receiver.entities().count()));

        entities[..300].iter().for_each(|&entity| pair.sender.despawn(entity).unwrap());
        flood(&mut pair, 300);
        assert!(pair.sender.is_acknowledged(pair.peer) && pair.receiver.entities().count() == 100);
    });
}

#[test]
fn a_few_packets_cannot_make_a_default_receiver_hold_a_huge_world() {
    in_both_versions(|config| {
        let (mut pair, prefix) = (Pair::new(&config), "x".repeat(240));
        (0..120_000).for_each(|number| _ = pair.sender.spawn(&format!("{prefix}{number}")).unwrap());
        assert!(matches!(flood(&mut pair, 3), Some(ReceiveError::TooManyBytes(_))));
        let received = pair.receiver.stats().bytes_received as usize;
        assert!(heap(pair.receiver) < (72 << 20) + 64 * received);
    });
}

#[test]
fn neither_end_grows_as_a_peer_crosses_a_world() {
    in_both_versions(|config| {
        let [still, roaming] = [0, 4].map(|speed| {
            let mut pair = Pair::over(&config.clone().with_hidden_by_default(true), &network(25, 0, 0.0), 1);
            let entities = pair.spawn_many(3000);
            for first in (0..700).map(|tick| tick * speed) {
                for (place, &entity) in
                    entities.iter().enumerate().take(first + 100).skip(first.saturating_sub(4))
                {
                    pair.sender.set_relevant(pair.peer, entity, place >= first).unwrap();
                    pair.set(entity, traffic::orbit(place, pair.now));
                }
                pair.step();
            }
            [heap(pair.sender), heap(pair.receiver)]
        });
        // What left in the last second or two is still remembered.
        assert!(
            roaming[0] < still[0] + 1_000_000 && roaming[1] < still[1] + 700_000,
            "{still:?} {roaming:?}"
        );
    });
}

#[test]
fn hidden_pairs_take_a_few_bits() {
    in_both_versions(|config| {
        let [alone, crowded] = [1, 101].map(|peers| {
            let mut sender = Sender::new("host", &config).unwrap();
            let entities: Vec<_> =
                (0..10_000).map(|number| sender.spawn(&number.to_string()).unwrap()).collect();
            for _ in 0..peers {
                let peer = sender.add_peer().unwrap();
                entities
                    .iter()
                    .for_each(|&id| sender.set_relevant(peer, id, id.index() % 1000 == 0).unwrap());
            }
            while sender.poll_transmit(Timestamp::ZERO).is_some() {}
            heap(sender)
        });
        assert!((crowded - alone) / 100 < 30_000, "{alone} and {crowded}");
    });
}

#[test]
fn an_outage_with_churn_at_the_limit_of_entities_restarts_nothing() {
    in_every_format(|config| {
        let (mut pair, _) = Pair::with_entity(&config.with_max_entities(20), standing(1.0));
        let (mut shots, mut count) = (Vec::new(), 0);
        for (loss, seconds) in [(0.0, 0.5), (1.0, 2.0), (0.0, 1.0)] {
            pair.set_network(&network(0, 0, loss));
            for _ in 0..(seconds * 60.0) as u32 {
                shots
                    .drain(..shots.len().saturating_sub(14))
                    .for_each(|shot| pair.sender.despawn(shot).unwrap());
                for _ in 0..4 {
                    count += 1;
                    shots.push(pair.spawn(&format!("shot {count}"), moving(1.0)));
                }
                pair.step();
            }
        }
        pair.settle();
        assert!(!pair.seen.contains(&Seen::Restarted) && pair.receiver.entities().count() == 19);
    });
}
