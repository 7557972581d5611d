//! Forwarded input.

use crate::support::*;

fn inputs(pair: &Pair) -> Vec<Option<u64>> {
    let values = pair.seen.iter().filter_map(|seen| match seen {
        Seen::Input(input) => Some(input.as_ref().map(|input| input.to_json().unwrap())),
        _ => None,
    });
    values.collect()
}

#[test]
fn brief_inputs_survive_three_lost_packets() {
    in_every_format(|config| {
        for (lost, expected) in [(3, [1, 2, 3, 4]), (5, [3, 4, 5, 6])] {
            let (mut pair, entity) = Pair::with_entity(&config, standing(0.0));
            for value in 1..=lost {
                pair.sender.set_input(entity, number(value)).unwrap();
                pair.transmit();
            }
            pair.sender.set_input(entity, number(lost + 1)).unwrap();
            pair.settle();
            assert_eq!(inputs(&pair), expected.map(Some));
        }
    });
}

#[test]
fn a_press_and_release_between_two_sends_is_not_missed() {
    in_every_format(|config| {
        let (mut pair, entity) = Pair::with_entity(&config.with_send_rate(10.0), standing(0.0));
        pair.sender.set_input(entity, number(1)).unwrap();
        pair.sender.set_input(entity, None).unwrap();
        pair.settle();
        assert_eq!(inputs(&pair), [Some(1), None]);
    });
}

#[test]
fn inputs_come_in_order_and_once_each_over_a_bad_network() {
    in_every_format(|config| {
        let (mut pair, entity) = Pair::with_entity(&config, standing(0.0));
        pair.set_network(&network(60, 20, 0.1).with_duplication(0.2));
        for value in 0..1000 {
            pair.sender.set_input(entity, number(value)).unwrap();
            pair.step();
        }
        pair.settle();
        let inputs = inputs(&pair);
        assert!(inputs.is_sorted_by(|a, b| a < b) && inputs.len() >= 995, "{}", inputs.len());
    });
}

#[test]
fn input_goes_neutral_when_its_holder_goes() {
    in_every_format(|config| {
        for next in [None, Some("bo")] {
            let (mut pair, entity) = Pair::with_entity(&config, standing(0.0));
            pair.sender.set_holder(entity, Some("ann")).unwrap();
            pair.sender.set_input(entity, number(1)).unwrap();
            pair.settle();
            pair.sender.set_holder(entity, next).unwrap();
            pair.settle();
            assert_eq!(inputs(&pair), [Some(1), None]);
            assert_eq!(pair.receiver.find("a").unwrap().input(), None);
        }
    });
}

#[test]
fn input_is_neutral_while_its_stream_is_silent() {
    in_every_format(|config| {
        let (mut pair, entity) = Pair::with_entity(&config, standing(0.0));
        pair.sender.set_input(entity, number(1)).unwrap();
        pair.settle();
        for (loss, seconds, expected) in [(1.0, 0.35, number(1)), (1.0, 0.35, None), (0.0, 0.25, number(1))] {
            pair.set_network(&network(0, 0, loss));
            pair.wait(seconds);
            assert_eq!(pair.receiver.find("a").unwrap().input(), expected.as_ref());
            assert_eq!(pair.receiver.tick(pair.now, TICK).next().unwrap().0.input(), expected.as_ref());
        }
    });
}

#[test]
fn a_press_right_after_a_spawn_is_not_missed() {
    in_every_format(|config| {
        for lost_ticks in [0, 1, 3] {
            let mut pair = Pair::over(&config.clone().with_send_rate(20.0), &network(50, 0, 0.0), 1);
            let entity = pair.spawn("a", standing(0.0));
            (0..lost_ticks).for_each(|_| drop(pair.transmit()));
            pair.sender.set_input(entity, number(1)).unwrap();
            pair.sender.set_input(entity, None).unwrap();
            pair.settle();
            assert_eq!(inputs(&pair), [Some(1), None]);
        }
    });
}

#[test]
fn a_lost_press_is_repeated_at_the_next_tick() {
    in_every_format(|config| {
        let (mut pair, entity) = Pair::with_entity(&config.with_tolerance(0.1, 0.1), standing(0.0));
        pair.set_network(&network(100, 0, 0.0));
        pair.wait(2.0);
        pair.sender.set_input(entity, number(1)).unwrap();
        (0..2).for_each(|_| drop(pair.transmit()));
        pair.transmit().iter().for_each(|packet| _ = pair.deliver(packet));
        assert_eq!(inputs(&pair), [Some(1)]);
        pair.settle();
        pair.updates.clear();
        pair.wait(1.0);
        assert!(pair.updates.len() <= 7 && inputs(&pair) == [Some(1)]);
    });
}

#[test]
fn an_old_input_is_no_event_when_its_entity_comes_into_view_again() {
    in_every_format(|config| {
        let (mut pair, entity) = Pair::with_entity(&config, standing(0.0));
        pair.sender.set_input(entity, number(1)).unwrap();
        for is_relevant in [true, false, true] {
            pair.sender.set_relevant(pair.peer, entity, is_relevant).unwrap();
            pair.settle();
        }
        assert_eq!(pair.receiver.find("a").unwrap().input(), number(1).as_ref());
        pair.sender.set_input(entity, number(2)).unwrap();
        pair.settle();
        assert_eq!(inputs(&pair), [Some(1), Some(2)]);
    });
}

#[test]
fn a_peer_that_joins_or_restarts_gets_the_latest_input_alone() {
    in_every_format(|config| {
        let mut pair = Pair::new(&config);
        let entity = pair.spawn("a", standing(0.0));
        for value in 1..=3 {
            pair.sender.set_input(entity, number(value)).unwrap();
            pair.transmit();
        }
        pair.sender.remove_peer(pair.peer).unwrap();
        pair.peer = pair.sender.add_peer().unwrap();
        pair.settle();
        assert_eq!(inputs(&pair), [Some(3)]);

        (4..=6).for_each(|value| pair.sender.set_input(entity, number(value)).unwrap());
        pair.settle();
        pair.seen.clear();
        pair.receiver = snapwire::Receiver::new(&config.with_nonce(2)).unwrap();
        pair.wait(1.0);
        assert_eq!(inputs(&pair), [Some(6)]);
    });
}

#[test]
fn a_packet_carries_the_latest_four_changes() {
    in_every_format(|config| {
        let (mut pair, entity) = Pair::with_entity(&config, standing(0.0));
        (1..=6).for_each(|value| pair.sender.set_input(entity, number(value)).unwrap());
        pair.settle();
        assert_eq!(inputs(&pair), [3, 4, 5, 6].map(Some));
    });
}
