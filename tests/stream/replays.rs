//! Old packets of every kind that come again, however late.

use fastrand::Rng;
use snapwire::{Bytes, Config, Receiver, Sender, Timestamp};

use crate::support::*;

/// One tick over a link without delay, which keeps a copy of all that crosses it.
fn tick(pair: &mut Pair, down: &mut Vec<Bytes>, up: &mut Vec<Bytes>) {
    for packet in pair.transmit() {
        pair.deliver(&packet);
        down.push(packet);
    }
    let replies = pair.replies();
    pair.deliver_replies(&replies);
    up.extend(replies);
}

fn restart_sender(pair: &mut Pair, config: &Config, nonce: u32) {
    pair.sender = Sender::new("host", &config.clone().with_nonce(nonce)).unwrap();
    pair.peer = pair.sender.add_peer().unwrap();
}

/// The new run's clock starts from zero, while the receiver's goes on.
fn restart_clock(pair: &mut Pair) {
    pair.skew += pair.now.since(Timestamp::ZERO);
    pair.now = Timestamp::ZERO;
}

#[test]
fn no_replay_from_an_earlier_stream_or_this_one_disturbs_it() {
    in_every_format(|config| {
        for seed in 0..amount("SNAPWIRE_SEEDS", 12) {
            let rng = &mut Rng::with_seed(seed);
            let (mut pair, mut down, mut up) = (Pair::new(&config), Vec::new(), Vec::new());
            for run in 0..rng.u32(1..12) {
                let ghost = pair.spawn(&format!("ghost {run}"), moving(0.0));
                for _ in 0..rng.u32(1..40) {
                    pair.set(ghost, moving(pair.seconds()));
                    tick(&mut pair, &mut down, &mut up);
                }
                pair.sender.despawn(ghost).unwrap();
                match rng.u8(..4) {
                    0 => pair.receiver = Receiver::new(&config.clone().with_nonce(100 + run)).unwrap(),
                    1 => {
                        pair.sender.remove_peer(pair.peer).unwrap();
                        pair.peer = pair.sender.add_peer().unwrap();
                    }
                    2 => restart_sender(&mut pair, &config, 100 + run),
                    _ => {
                        restart_sender(&mut pair, &config, 100 + run);
                        restart_clock(&mut pair);
                    }
                }
            }
            let (entity, is_idle) = (pair.spawn("a", standing(1.0)), rng.bool());
            (0..600).for_each(|_| tick(&mut pair, &mut down, &mut up));
            pair.seen.clear();
            let offset = pair.receiver.to_local(Timestamp::ZERO);

            for count in 0..300 {
                let x = if is_idle { 1.0 } else { count as f32 };
                pair.set(entity, standing(x));
                // Every early packet comes again, and then some of any age.
                for place in [2 * count, 2 * count + 1, rng.usize(..)] {
                    pair.receiver
                        .receive(pair.now + pair.skew, &down[place % down.len()])
                        .map(|received| {
                            assert!(
                                received.events().is_empty() && received.updated().count() == 0,
                                "seed {seed}"
                            );
                        })
                        .ok();
                    pair.sender.receive(pair.peer, pair.now, &up[place % up.len()]).ok();
                }
                tick(&mut pair, &mut down, &mut up);
                assert_eq!((&pair.seen[..], pair.x("a")), (&[][..], x), "seed {seed}");
                let now = pair.receiver.to_local(Timestamp::ZERO);
                assert!(now.since(offset).max(offset.since(now)) < ms(20), "seed {seed}");
            }
        }
    });
}

#[test]
fn an_old_opening_in_an_outage_does_not_take_the_stream_over() {
    in_every_format(|config| {
        let mut pair = Pair::new(&config);
        pair.spawn("ghost", standing(1.0));
        let opening = pair.transmit().remove(0);
        restart_sender(&mut pair, &config, 2);
        pair.spawn("a", standing(2.0));
        pair.wait(5.0);
        pair.seen.clear();
        for loss in [1.0, 0.0] {
            pair.set_network(&network(20, 0, loss));
            pair.run(5.0, |pair| _ = pair.deliver(&opening));
        }
        assert_eq!(pair.seen, []);
    });
}

#[test]
fn a_sender_that_restarts_with_another_clock_is_followed_even_if_no_ping_gets_through() {
    in_every_format(|config| {
        for (loss_back, seconds) in [(0.0, 0.7), (1.0, 3.0)] {
            let (mut pair, _) = Pair::with_entity(&config, standing(1.0));
            pair.wait(5.0);
            restart_sender(&mut pair, &config, 2);
            restart_clock(&mut pair);
            pair.up = snapwire::link::Link::new(&network(0, 0, loss_back), 0).unwrap();
            pair.spawn("b", standing(2.0));
            pair.wait(seconds);
            assert_eq!(pair.seen, [Seen::Restarted, Seen::Removed("a".into()), Seen::Spawned("b".into())]);
        }
    });
}

#[test]
fn a_late_packet_with_an_older_entity_of_a_reused_name_does_not_bring_it_back() {
    in_every_format(|config| {
        for lateness in [0.0, 5.0] {
            let (mut pair, other) = Pair::with_entity(&config, standing(0.0));
            let older = pair.spawn("shot", moving(1.0));
            let late = pair.transmit();
            // The successor takes another number, and the removal of the older one is lost.
            pair.sender.despawn(older).unwrap();
            pair.sender.despawn(other).unwrap();
            pair.transmit();
            let successor = pair.sender.spawn("shot").unwrap();
            let packet = pair.packet_of(successor, moving(2.0));
            pair.deliver(&packet);
            pair.sender.despawn(successor).unwrap();
            pair.transmit().iter().for_each(|packet| _ = pair.deliver(packet));
            pair.wait(lateness);
            pair.seen.clear();
            late.iter().for_each(|packet| _ = pair.deliver(packet));
            assert!(pair.seen.is_empty() && pair.receiver.find("shot").is_none(), "{:?}", pair.seen);
        }
    });
}

#[test]
fn old_pongs_do_not_move_the_clock_when_their_ids_come_round_again() {
    in_both_versions(|config| {
        let (mut pair, mut pongs) = (Pair::new(&config), Vec::new());
        while pair.seconds() < 600.0 {
            pongs.iter().for_each(|pong: &Bytes| _ = pair.deliver(pong));
            for packet in pair.transmit() {
                if pair.deliver(&packet) == snapwire::PacketKind::Pong && pongs.len() < 5 {
                    pongs.push(packet);
                }
            }
            pair.now += ms(84);
            pair.acknowledge();
            assert!(
                pair.receiver.to_local(Timestamp::ZERO).as_micros().abs() < 200_000,
                "at {} s",
                pair.seconds()
            );
        }
    });
}
