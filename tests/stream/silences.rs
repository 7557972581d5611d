//! An entity may be unchanged, skipped or stalled, and only the last should coast.

use snapwire::{CorrectionTuning, NetworkApplyContext};

use crate::support::*;

fn coasts(context: NetworkApplyContext) -> bool {
    let since = context.since_received.unwrap();
    context.tuning.extrapolate_max() < since && since <= context.tuning.coast_max()
}

#[test]
fn an_unchanged_entity_never_looks_stalled_at_any_send_rate() {
    in_every_format(|config| {
        for hertz in [60.0, 6.0, 1.0] {
            let (mut pair, entity) = Pair::with_entity(&config.clone().with_send_rate(hertz), standing(1.0));
            pair.sender.set_input(entity, number(1)).unwrap();
            pair.settle();
            pair.run(5.0, |pair| {
                assert!(pair.context("a").since_received.unwrap() <= ms(250), "at {hertz} Hz");
                assert_eq!(pair.receiver.find("a").unwrap().input(), number(1).as_ref());
            });
        }
    });
}

#[test]
fn a_skipped_entity_is_resent_before_extrapolation_runs_out() {
    in_every_format(|config| {
        let config = config.with_tolerance(0.05, 0.05).with_send_rate(30.0);
        let mut pair = Pair::over(&config, &network(50, 0, 0.0), 1);
        let entity = pair.spawn("a", moving(0.0));
        pair.run(6.0, |pair| {
            pair.set(entity, moving(pair.seconds()));
            if pair.seconds() > 1.0 {
                let context = pair.context("a");
                // The sender cannot know on which of two ticks its next send will fall.
                assert!(!coasts(context) && context.age <= ms(250) + TICK, "{context:?}");
            }
        });
        assert!(pair.updates.len() < 45, "{}", pair.updates.len());
    });
}

#[test]
fn an_outage_of_700_ms_coasts_and_then_ends() {
    in_every_format(|config| {
        let (mut pair, entity) = Pair::with_entity(&config, moving(0.0));
        let fly = |pair: &mut Pair| pair.set(entity, moving(pair.seconds()));
        pair.run(1.0, fly);
        pair.set_network(&network(0, 0, 1.0));
        let began = pair.now;
        pair.run(0.7, |pair| {
            fly(pair);
            assert_eq!(coasts(pair.context("a")), pair.now.since(began) > ms(250) - TICK);
        });
        pair.set_network(&network(0, 0, 0.0));
        pair.run(0.03, fly);
        assert!(!coasts(pair.context("a")));
    });
}

#[test]
fn a_starved_entity_coasts_rather_than_be_pulled_back() {
    in_every_format(|config| {
        let (mut pair, _) = Pair::with_entity(&config, moving(0.0));
        // To the receiver, a moving entity that is not set is one that the budget has no room for.
        pair.wait(0.3);
        pair.run(4.0, |pair| assert!(coasts(pair.context("a"))));
        pair.set_network(&network(0, 0, 1.0));
        pair.wait(1.1);
        assert!(!coasts(pair.context("a")));
    });
}

#[test]
fn an_entity_has_its_own_tuning_or_the_default() {
    in_every_format(|config| {
        let [default, own] = [10.0, 100.0].map(|scale| CorrectionTuning::default().scaled(scale).unwrap());
        let (mut pair, _) = Pair::with_entity(&config.with_tuning(default), standing(0.0));
        pair.spawn("b", standing(0.0));
        pair.settle();
        assert!(pair.receiver.set_tuning(pair.receiver.find("b").unwrap().id(), own));
        assert_eq!((pair.context("a").tuning, pair.context("b").tuning), (default, own));
        assert_eq!(pair.context("a").dt, TICK);
    });
}
