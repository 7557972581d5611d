//! How often packets go.

use std::time::Duration;

use fastrand::Rng;
use snapwire::Timestamp;

use crate::support::*;

#[test]
fn jittery_polling_at_60_hz_sends_1800_times_a_minute_at_30_hz() {
    in_every_format(|config| {
        for accumulates in [false, true] {
            let mut pair = Pair::new(&config.clone().with_send_rate(30.0));
            let (entity, rng) = (pair.sender.spawn("a").unwrap(), &mut Rng::with_seed(1));
            let (mut micros, mut tick) = (0, 0);
            while micros < 60_000_000 {
                pair.now = Timestamp::from_micros(micros);
                pair.set(entity, standing(tick as f32));
                pair.transmit();
                tick += 1;
                micros = if accumulates { micros + 16_667 } else { tick * 16_667 } + rng.i64(-1000..=1000);
            }
            assert!(pair.sent.len().abs_diff(1800) <= 1, "{}", pair.sent.len());
        }
    });
}

#[test]
fn a_second_poll_at_the_same_time_sends_what_was_set_in_between() {
    in_every_format(|config| {
        let (mut pair, entity) = Pair::with_entity(&config, standing(0.0));
        let now = pair.now;
        for x in [1.0, 2.0] {
            pair.now = now;
            let packet = pair.packet_of(entity, standing(x));
            pair.deliver(&packet);
            assert_eq!(pair.x("a"), x);
        }
    });
}

#[test]
fn entities_at_rest_cost_no_bytes() {
    in_every_format(|config| {
        let [few, many] = [1, 500].map(|count| {
            let mut pair = Pair::new(&config);
            let entities = pair.spawn_many(count);
            let set_all =
                |pair: &mut Pair| entities.iter().for_each(|&entity| pair.set(entity, standing(1.0)));
            set_all(&mut pair);
            pair.wait(8.0);
            (pair.sent, pair.updates) = Default::default();
            pair.run(2.0, set_all);
            assert!(pair.updates.is_empty() && (8..=12).contains(&pair.sent.len()));
            pair.bytes_sent()
        });
        // Only the packets' numbers are longer.
        assert!(many <= few + 12, "{many} bytes against {few}");
    });
}

#[test]
fn a_body_that_is_held_in_place_with_a_velocity_is_captured_anew() {
    in_every_format(|config| {
        let (mut pair, entity) = Pair::with_entity(&config, moving(1.0));
        pair.run(2.0, |pair| {
            pair.set(entity, moving(1.0));
            assert!(pair.context("a").age < Duration::from_millis(140));
        });
    });
}

#[test]
fn the_same_state_and_capture_time_set_again_send_nothing() {
    in_every_format(|config| {
        let (mut pair, entity) = Pair::with_entity(&config, moving(0.0));
        for step in 1..=12 {
            let captured_at = Timestamp::from_micros(1_000_000 + step * 16_667);
            pair.updates.clear();
            for _frame in 0..3 {
                pair.sender.set_state(entity, captured_at, moving(step as f32)).unwrap();
                pair.step();
            }
            assert_eq!(pair.updates.len(), 1, "step {step}");
        }
    });
}
