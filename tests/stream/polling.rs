//! Loops that sleep, loops that poll after every packet, and clocks that stand still.

use snapwire::{Config, Receiver, SendError, Sender, Timestamp};

use crate::support::*;

/// Runs both ends only when a packet arrives or they ask to be, until `end`. Returns how often that was.
fn run_on_deadlines(pair: &mut Pair, end: Timestamp) -> u32 {
    for wakes in 0.. {
        let deadlines = [
            pair.sender.poll_timeout(),
            pair.receiver.poll_timeout(),
            pair.down.next_arrival(),
            pair.up.next_arrival(),
        ];
        pair.now = deadlines.into_iter().flatten().fold(end, Timestamp::min).max(pair.now);
        if pair.now == end {
            return wakes;
        }
        while let Some((_, reply)) = pair.up.poll(pair.now) {
            pair.deliver_replies(&[reply]);
        }
        while let Some((_, packet)) = pair.sender.poll_transmit(pair.now) {
            pair.down.send(pair.now, packet);
        }
        while let Some((_, packet)) = pair.down.poll(pair.now) {
            pair.deliver(&packet);
        }
        pair.replies().into_iter().for_each(|reply| pair.up.send(pair.now, reply));
    }
    unreachable!()
}

#[test]
fn a_loop_that_sleeps_until_the_deadlines_delivers_everything_and_then_rests() {
    in_every_format(|config| {
        let configs = [config.clone(), config.clone().with_send_rate(10.0), config.with_budget(20_000)];
        for (seed, config) in (0..).zip(configs) {
            let mut pair = Pair::over(&config, &network(30, 10, 0.2), seed);
            pair.down.set_conditions(&network(30, 10, 0.2).with_rate_limit(40_000, 8000)).unwrap();
            for entity in pair.spawn_many(200) {
                pair.sender.set_data(entity, filler(200)).unwrap();
            }
            run_on_deadlines(&mut pair, Timestamp::from_millis(15_000));
            assert!(pair.sender.is_acknowledged(pair.peer) && pair.receiver.entities().count() == 200);
            let wakes = run_on_deadlines(&mut pair, Timestamp::from_millis(20_000));
            assert!((25..200).contains(&wakes), "{wakes}");
            assert!(pair.now.since(pair.receiver.last_heard().unwrap()) < ms(1000));
        }
    });
}

#[test]
fn there_is_no_deadline_without_a_peer_or_a_packet() {
    assert_eq!(Sender::new("host", &Config::default()).unwrap().poll_timeout(), None);
    assert_eq!(Receiver::new(&Config::default()).unwrap().poll_timeout(), None);
}

#[test]
fn a_poll_after_an_ack_leaves_the_other_peers_alone() {
    in_both_versions(|config| {
        let (mut pair, entity) = Pair::with_entity(&config.with_budget(800), standing(0.0));
        let other = pair.sender.add_peer().unwrap();
        let packet = pair.packet_of(entity, standing(1.0));
        pair.deliver(&packet);
        pair.now = pair.now - TICK;
        let deadline = pair.sender.poll_timeout();
        let before = pair.sender.stats(other);
        for _ in 0..100 {
            pair.acknowledge();
            pair.now += std::time::Duration::from_micros(10);
            while let Some((to, _)) = pair.sender.poll_transmit(pair.now) {
                assert_eq!(to, pair.peer);
            }
        }
        assert!(deadline > Some(pair.now) && before == pair.sender.stats(other));
    });
}

#[test]
fn data_arrives_while_both_clocks_stand_still() {
    in_every_format(|config| {
        let configs = [config.clone().with_send_rate(20.0), config.clone().with_budget(20_000), config];
        for (config, lost) in configs.iter().flat_map(|config| [(config, 0), (config, 2)]) {
            let (mut pair, entity) = Pair::with_entity(config, standing(0.0));
            pair.wait(1.0);
            for order in 0..8 {
                pair.sender.set_data(entity, filler(300 + order)).unwrap();
                let (paused_at, mut lost) = (pair.now, lost);
                let has_arrived = (0..60).any(|_| {
                    for packet in pair.transmit() {
                        pair.now = paused_at;
                        match lost {
                            0 => _ = pair.deliver(&packet),
                            _ => lost -= 1,
                        }
                    }
                    pair.now = paused_at;
                    pair.acknowledge();
                    pair.receiver.find("a").unwrap().attributes().data == filler(300 + order)
                });
                assert!(has_arrived, "order {order} with {config:?}");
            }
        }
    });
}

#[test]
fn a_loop_that_always_spins_on_one_time_is_not_taken_for_paused() {
    in_both_versions(|config| {
        let (mut pair, entity) = Pair::with_entity(&config.with_send_rate(10.0), standing(0.0));
        for seconds in [1.0, 3.0] {
            pair.updates.clear();
            pair.run(seconds, |pair| {
                pair.set(entity, standing(pair.seconds()));
                for _ in 0..200 {
                    if let Some((_, packet)) = pair.sender.poll_transmit(pair.now) {
                        pair.deliver(&packet);
                    }
                }
            });
        }
        assert!((29..=31).contains(&pair.updates.len()), "{}", pair.updates.len());
    });
}

#[test]
fn each_peer_can_have_its_own_send_rate() {
    in_every_format(|config| {
        let (mut pair, entity) = Pair::with_entity(&config.with_send_rate(20.0), standing(0.0));
        pair.sender.add_peer().unwrap();
        for (hertz, expected) in [(Some(5.0), 20), (Some(50.0), 200), (None, 80)] {
            pair.updates.clear();
            for _ in 0..250 {
                pair.sender.set_send_rate(pair.peer, hertz).unwrap();
                pair.set(entity, standing(pair.seconds()));
                while let Some((to, packet)) = pair.sender.poll_transmit(pair.now) {
                    (to == pair.peer).then(|| pair.deliver(&packet));
                }
                pair.now += TICK;
                pair.acknowledge();
            }
            assert!(pair.updates.len().abs_diff(expected) <= 2, "{} at {hertz:?}", pair.updates.len());
        }
        assert!(
            pair.sender.set_send_rate(pair.peer, Some(0.0)).unwrap_err().to_string().starts_with("send_rate")
        );
    });
}

#[test]
fn the_mtu_of_a_peer_can_change_while_every_entity_fits_it() {
    in_every_format(|config| {
        let mut pair = Pair::new(&config);
        let entities = pair.spawn_many(1500);
        for (x, mtu) in [(1.0, 1162), (2.0, 1452), (3.0, 800)] {
            pair.sender.set_mtu(pair.peer, mtu).unwrap();
            pair.sent.clear();
            entities.iter().for_each(|&entity| pair.set(entity, moving(x * entity.index() as f32)));
            pair.settle();
            assert!((mtu - 300..=mtu).contains(&pair.sent.iter().map(|&(_, length)| length).max().unwrap()));
        }
        assert!(
            pair.set_whole_payload(entities[7], filler(600))
                .unwrap_err()
                .to_string()
                .contains("limit of 800")
        );
        pair.sender.set_mtu(pair.peer, 1200).unwrap();
        pair.set_whole_payload(entities[7], filler(400)).unwrap();
        let refusal = pair.sender.set_mtu(pair.peer, 700).unwrap_err();
        assert!(matches!(&refusal, SendError::State(error) if error.entity == "7"), "{refusal}");
        assert!(matches!(pair.sender.set_mtu(pair.peer, 399), Err(SendError::Setting(_))));
    });
}

#[test]
fn a_last_small_move_before_a_pause_is_sent_despite_a_tolerance() {
    in_both_versions(|config| {
        let (mut pair, entity) = Pair::with_entity(&config.with_tolerance(1.0, 1.0), standing(0.0));
        pair.set(entity, standing(0.4));
        let packet = (0..30).find_map(|_| pair.sender.poll_transmit(pair.now));
        pair.deliver(&packet.unwrap().1);
        assert_eq!(pair.x("a"), 0.4);
    });
}
