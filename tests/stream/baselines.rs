//! Loss and reordering, arranged by hand.

use snapwire::{D3, Format, PacketKind, RigidBodyNetState};

use crate::support::*;

/// The packet that this one's only update was coded against.
fn baseline_of(pair: &mut Pair, packet: &[u8]) -> Option<u64> {
    let (_, inspection) = pair.receiver.inspect(pair.now, packet).unwrap();
    assert_eq!(inspection.updates.len(), 1);
    inspection.updates[0].baseline
}

#[test]
fn updates_apply_across_sequence_65536() {
    in_every_format(|config| {
        let (mut pair, entity) = Pair::with_entity(&config, standing(-1.0));
        for count in 0..65_600 {
            let x = (count % 1000) as f32;
            let packet = pair.packet_of(entity, standing(x));
            if count % 20 == 0 || count > 65_500 {
                pair.deliver(&packet);
                assert_eq!(pair.x("a"), x);
                pair.acknowledge();
            }
        }
        assert!(pair.receiver.find("a").unwrap().sequence() > 65_536);
        assert_eq!(pair.seen, []);
    });
}

#[test]
fn a_body_that_idled_for_40000_ticks_moves_again() {
    in_every_format(|config| {
        let (mut pair, idle) = Pair::with_entity(&config, standing(1.0));
        let busy = pair.spawn("busy", standing(0.0));
        for count in 0..40_000 {
            let packet = pair.packet_of(busy, standing(count as f32));
            pair.deliver(&packet);
            if count % 4 == 0 {
                pair.acknowledge();
            }
        }
        pair.set(idle, moving(2.0));
        pair.step();
        assert_eq!(pair.x("a"), 2.0);
    });
}

#[test]
fn two_deltas_from_one_baseline_end_at_the_later_in_either_order() {
    in_every_format(|config| {
        for order in [[1, 3], [3, 1]] {
            let (mut pair, entity) = Pair::with_entity(&config, moving(1.0));
            let packets = [2.0, 3.0, 4.0, 5.0].map(|x| pair.packet_of(entity, moving(x)));
            let kinds = order.map(|index| pair.deliver(&packets[index]));
            assert_eq!(pair.x("a"), 5.0);
            assert_eq!(kinds[1] == PacketKind::Stale, order == [3, 1]);
        }
    });
}

#[test]
fn a_baseline_serves_for_about_30_updates_and_then_states_are_full() {
    in_both_versions(|config| {
        let (mut pair, entity) = Pair::with_entity(&config, moving(0.0));
        let acknowledged = pair.receiver.find("a").unwrap().sequence();
        let reach = if config.format() == Format::Binary { 30 } else { 29 };
        for count in 1..=100 {
            let packet = pair.packet_of(entity, moving(count as f32));
            assert_eq!(
                baseline_of(&mut pair, &packet),
                (count <= reach).then_some(acknowledged),
                "update {count}"
            );
            assert_eq!(pair.x("a"), count as f32);
        }
        pair.acknowledge();
        let packet = pair.packet_of(entity, moving(0.5));
        assert!(baseline_of(&mut pair, &packet).is_some());
        assert_eq!(pair.x("a"), 0.5);
    });
}

#[test]
fn a_state_that_arrived_late_serves_as_a_baseline() {
    in_both_versions(|config| {
        let (mut pair, entity) = Pair::with_entity(&config, moving(0.0));
        let other = pair.spawn("b", standing(0.0));
        pair.settle();
        let (seventh, tenth) = (pair.packet_of(entity, moving(7.0)), pair.packet_of(other, standing(10.0)));
        pair.deliver(&tenth);
        pair.deliver(&seventh);
        let late = pair.receiver.find("a").unwrap().sequence();
        pair.acknowledge();
        let twelfth = pair.packet_of(entity, moving(12.0));
        assert_eq!(baseline_of(&mut pair, &twelfth), Some(late));
        assert_eq!(pair.x("a"), 12.0);
    });
}

#[test]
fn every_order_of_packets_and_acks_gives_the_right_next_state() {
    in_every_format(|config| {
        // Each of three packets is lost or arrives in one of three turns, and each turn's ack may be lost.
        for (turns, acks) in (0..64).flat_map(|turns| (0..8).map(move |acks| (turns, acks))) {
            let (mut pair, entity) = Pair::with_entity(&config, moving(0.0));
            let packets = [7.0, 8.5, 10.0].map(|x| pair.packet_of(entity, moving(x)));
            for turn in 0..3 {
                for index in (0..3).filter(|index| turns >> (2 * index) & 3 == turn) {
                    pair.deliver(&packets[index]);
                }
                let replies = pair.replies();
                if acks >> turn & 1 == 1 {
                    pair.deliver_replies(&replies);
                }
            }
            let last = pair.packet_of(entity, moving(12.0));
            pair.deliver(&last);
            assert_eq!(pair.x("a"), 12.0);
        }
    });
}

#[test]
fn a_lost_final_state_is_repaired() {
    in_every_format(|config| {
        let (mut pair, entity) = Pair::with_entity(&config, moving(4.0));
        pair.set(entity, standing(5.0).with_asleep(true));
        let mut dropped = 0;
        while dropped < 3 {
            dropped += pair.transmit().len();
        }
        assert!(!pair.sender.is_delivered(pair.peer, entity) && !pair.sender.is_acknowledged(pair.peer));
        pair.wait(0.6);
        assert_eq!(pair.receiver.find("a").unwrap().body(), Some(standing(5.0).with_asleep(true)));
        assert!(pair.sender.is_delivered(pair.peer, entity) && pair.sender.is_acknowledged(pair.peer));
    });
}

#[test]
fn a_turn_and_then_a_move_before_one_step_both_show() {
    in_every_format(|config| {
        let (mut pair, entity) = Pair::with_entity(&config, standing(0.0));
        let turned = |x| RigidBodyNetState::<D3>::new([x, 0.0, 0.0], [0.0, 0.6, 0.0, 0.8]);
        for packet in [0.0, 3.0].map(|x| pair.packet_of(entity, turned(x))) {
            pair.deliver(&packet);
        }
        let (replica, _) = pair.receiver.tick(pair.now, TICK).next().unwrap();
        assert_alike(&turned(3.0).into(), replica.state(), config.profile());
    });
}

#[test]
fn a_sender_that_is_polled_in_a_busy_loop_still_takes_acks() {
    in_every_format(|config| {
        let mut pair = Pair::new(&config);
        pair.spawn("a", standing(1.0));
        let first = pair.transmit();
        pair.deliver(&first[0]);
        for _ in 0..5000 {
            pair.now += std::time::Duration::from_micros(20);
            assert_eq!(pair.sender.poll_transmit(pair.now), None);
        }
        pair.acknowledge();
        assert!(pair.sender.is_acknowledged(pair.peer));
    });
}

#[test]
fn a_round_trip_of_three_seconds_settles() {
    in_every_format(|config| {
        let mut pair = Pair::over(&config, &network(1500, 20, 0.1), 1);
        let entity = pair.spawn("a", standing(0.0));
        pair.run(8.0, |pair| pair.set(entity, moving(pair.seconds())));
        pair.set(entity, standing(9.0));
        pair.settle();
        assert_eq!(pair.x("a"), 9.0);
    });
}

#[test]
fn an_outage_of_40000_packets_is_recovered_from() {
    in_every_format(|config| {
        let (mut pair, entity) = Pair::with_entity(&config, standing(-1.0));
        for count in 0..40_000 {
            pair.packet_of(entity, standing(count as f32));
        }
        for _ in 0..100 {
            for packet in pair.transmit() {
                // The first to arrive is refused as too far ahead, which starts a new stream.
                pair.receiver.receive(pair.now, &packet).ok();
            }
            pair.acknowledge();
        }
        assert_eq!(pair.x("a"), 39_999.0);
    });
}

#[test]
fn a_late_packet_is_read_only_while_its_baseline_is_kept() {
    in_both_versions(|config| {
        let kept_until = if config.format() == Format::Binary { 15 } else { 16 };
        for (last, updates_read) in [(kept_until, 1), (kept_until + 1, 0)] {
            let (mut pair, entity) = Pair::with_entity(&config, moving(0.0));
            let mut late = None;
            for count in 1..=last {
                let packet = pair.packet_of(entity, moving(count as f32));
                if count == 10 {
                    late = Some(packet);
                } else {
                    pair.deliver(&packet);
                    pair.acknowledge();
                }
            }
            let (received, inspection) = pair.receiver.inspect(pair.now, &late.unwrap()).unwrap();
            assert_eq!((received.kind(), inspection.updates.len()), (PacketKind::Stale, updates_read));
            assert_eq!(pair.x("a"), last as f32);
        }
    });
}
