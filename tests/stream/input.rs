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
    in_both_formats(|config| {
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
    in_both_formats(|config| {
        let (mut pair, entity) = Pair::with_entity(&config.with_send_rate(10.0), standing(0.0));
        pair.sender.set_input(entity, number(1)).unwrap();
        pair.sender.set_input(entity, None).unwrap();
        pair.settle();
        assert_eq!(inputs(&pair), [Some(1), None]);
    });
}

#[test]
fn inputs_come_in_order_and_once_each_over_a_bad_network() {
    in_both_formats(|config| {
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
    in_both_formats(|config| {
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
    in_both_formats(|config| {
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
