//! Either end starts again, with nothing but a new nonce.

use snapwire::{Config, Receiver, Sender, Timestamp};

use crate::support::*;

fn restart_sender(pair: &mut Pair, config: &Config, nonce: u32) {
    pair.sender = Sender::new("host", &config.clone().with_nonce(nonce)).unwrap();
    pair.peer = pair.sender.add_peer().unwrap();
}

#[test]
fn a_restarted_receiver_gets_even_the_entities_at_rest() {
    in_every_format(|config| {
        for nonce in 1..=8 {
            let (mut pair, _) = Pair::with_entity(&config, standing(1.0));
            pair.receiver = Receiver::new(&config.clone().with_nonce(nonce)).unwrap();
            pair.wait(0.5);
            assert_eq!(pair.x("a"), 1.0);
        }
    });
}

#[test]
fn a_restarted_sender_replaces_the_old_entities_and_the_old_clock() {
    in_every_format(|config| {
        let (mut pair, entity) = Pair::with_entity(&config, moving(1.0));
        pair.wait(5.0);
        let delayed = pair.packet_of(entity, moving(2.0));
        restart_sender(&mut pair, &config, 2);
        (pair.skew, pair.now) = (pair.now.since(Timestamp::ZERO), Timestamp::ZERO);
        pair.up = snapwire::link::Link::new(&network(0, 0, 0.0), 0).unwrap();
        pair.spawn("b", moving(7.0));
        pair.settle();
        pair.deliver(&delayed);
        pair.acknowledge();
        pair.wait(0.1);
        assert_eq!(pair.seen, [Seen::Restarted, Seen::Removed("a".into()), Seen::Spawned("b".into())]);
        assert_eq!(pair.x("b"), 7.0);
        assert!(pair.context("b").age.abs_diff(pair.now.since(Timestamp::ZERO)) < TICK);
    });
}

#[test]
fn a_sender_that_restarts_with_no_entities_clears_its_replicas() {
    in_every_format(|config| {
        let (mut pair, _) = Pair::with_entity(&config, standing(1.0));
        restart_sender(&mut pair, &config, 2);
        pair.settle();
        assert_eq!(pair.seen, [Seen::Restarted, Seen::Removed("a".into())]);
    });
}

#[test]
fn counting_nonces_tell_restarts_apart_whatever_order_peers_join_in() {
    in_every_format(|config| {
        let mut pair = Pair::new(&config);
        for (nonce, earlier_peers) in [(1, 3), (2, 2), (3, 1), (4, 0)] {
            restart_sender(&mut pair, &config, nonce);
            for _ in 0..earlier_peers {
                pair.sender.remove_peer(pair.peer).unwrap();
                pair.peer = pair.sender.add_peer().unwrap();
            }
            pair.spawn("a", standing(nonce as f32));
            pair.step();
            assert_eq!(pair.x("a"), nonce as f32);
            pair.wait(1.0);
        }
    });
}

#[test]
fn a_sender_that_reuses_the_nonce_of_a_longer_run_is_followed_all_the_same() {
    in_every_format(|config| {
        let (mut pair, entity) = Pair::with_entity(&config, moving(0.0));
        pair.run(2.0, |pair| pair.set(entity, moving(pair.seconds())));
        restart_sender(&mut pair, &config, 1);
        pair.spawn("b", standing(7.0));
        for _ in 0..125 {
            pair.transmit().iter().for_each(|packet| _ = pair.deliver(packet));
            for reply in pair.replies() {
                pair.sender.receive(pair.peer, pair.now, &reply).ok();
            }
        }
        assert_eq!(pair.seen, [Seen::Restarted, Seen::Removed("a".into()), Seen::Spawned("b".into())]);
    });
}

#[test]
fn the_delayed_opening_of_an_earlier_run_is_recovered_from() {
    in_every_format(|config| {
        let mut pair = Pair::new(&config);
        pair.spawn("ghost", standing(1.0));
        let delayed = pair.transmit();
        restart_sender(&mut pair, &config, 2);
        pair.spawn("a", standing(2.0));
        pair.settle();
        pair.deliver(&delayed[0]);
        pair.wait(1.0);
        assert_eq!((pair.receiver.entities().count(), pair.x("a")), (1, 2.0));
    });
}

#[test]
fn a_restarted_receiver_that_gets_a_delayed_opening_never_decodes_against_it() {
    in_both_versions(|config| {
        // One of these receivers picks the same short tag as the first did.
        for nonce in 2..=17 {
            let mut pair = Pair::new(&config);
            let entity = pair.sender.spawn("a").unwrap();
            let opening = pair.packet_of(entity, moving(1.0));
            let busy = pair.spawn("busy", standing(0.0));
            pair.set(entity, moving(100.0));
            pair.settle();

            pair.receiver = Receiver::new(&config.clone().with_nonce(nonce)).unwrap();
            pair.deliver(&opening);
            for count in 1..80 {
                pair.packet_of(busy, standing(count as f32));
            }
            let packet = pair.packet_of(entity, moving(101.0));
            pair.receiver.receive(pair.now, &packet).ok();
            assert!([1.0, 101.0].contains(&pair.x("a")), "{}", pair.x("a"));
            pair.settle();
            assert_eq!(pair.x("a"), 101.0);
        }
    });
}

#[test]
fn a_replay_follows_a_restart_whatever_its_own_nonce() {
    in_both_versions(|config| {
        // The first run of the sender is never acknowledged, so the replay never sees its tag.
        let mut first = snapwire::Sender::new("host", &config.clone().with_nonce(2)).unwrap();
        first.add_peer().unwrap();
        let mut packets = vec![first.poll_transmit(snapwire::Timestamp::ZERO).unwrap().1.to_vec()];
        let mut pair = Pair::new(&config);
        let entity = pair.spawn("ball", standing(0.0));
        for x in 1..=5 {
            pair.sender.set_state(entity, pair.now, standing(x as f32)).unwrap();
            for packet in pair.transmit() {
                pair.deliver(&packet);
                packets.push(packet.to_vec());
            }
            for reply in pair.replies() {
                pair.sender.receive(pair.peer, pair.now, &reply).unwrap();
            }
        }
        for nonce in 0..8 {
            let mut replay = snapwire::Receiver::replaying(&config.clone().with_nonce(nonce)).unwrap();
            for packet in &packets {
                replay.receive(pair.now, packet).unwrap();
            }
            assert_eq!(replay.find("ball").unwrap().state(), pair.receiver.find("ball").unwrap().state());
            assert_eq!(replay.poll_transmit(pair.now), None);
        }
    });
}
