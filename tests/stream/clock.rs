//! The receiver's estimate of the sender's clock, and the ages that follow from it.

use std::time::Duration;

use snapwire::{Config, PacketKind, Timestamp};

use crate::support::*;

/// In microseconds.
fn clock_error(pair: &Pair) -> i64 {
    pair.receiver.to_local(pair.now).as_micros() - (pair.now + pair.skew).as_micros()
}

/// Moves an entity and ticks the receiver, and returns the clock's error on each tick.
fn follow(pair: &mut Pair, seconds: f32) -> Vec<i64> {
    let (entity, mut errors) = (pair.sender.find("a").unwrap(), Vec::new());
    pair.run(seconds, |pair| {
        pair.set(entity, moving(pair.seconds()));
        pair.receiver.tick(pair.now + pair.skew, TICK).for_each(drop);
        errors.push(clock_error(pair));
    });
    errors
}

fn a_minute_apart(config: &Config, conditions: &snapwire::link::Conditions, seed: u64) -> Pair {
    let mut pair = Pair::over(config, conditions, seed);
    pair.skew = Duration::from_secs(60);
    pair.spawn("a", moving(0.0));
    pair
}

fn largest_step(errors: &[i64]) -> u64 {
    errors.windows(2).map(|pair| pair[0].abs_diff(pair[1])).max().unwrap()
}

#[test]
fn clocks_a_minute_apart_agree_within_8_ms_after_five_seconds() {
    in_every_format(|config| {
        let mut worst = 0;
        for seed in 0..amount("SNAPWIRE_CLOCK_SEEDS", 100) {
            let mut pair = a_minute_apart(&config.clone().with_send_rate(10.0), &network(60, 30, 0.15), seed);
            let errors = follow(&mut pair, 5.0);
            worst = worst.max(clock_error(&pair).abs());
            assert!(largest_step(&errors[150..]) <= 400, "seed {seed} stepped");
        }
        println!("the worst error is {worst} µs");
        assert!(worst <= 8000);
    });
}

#[test]
fn ages_are_sensible_before_any_pong() {
    in_every_format(|config| {
        let mut pair = a_minute_apart(&config, &network(60, 30, 0.0), 1);
        pair.up.set_conditions(&network(0, 0, 1.0)).unwrap();
        follow(&mut pair, 0.12);
        for _ in 0..100 {
            follow(&mut pair, 0.01);
            assert!(pair.context("a").age < ms(90));
        }
    });
}

#[test]
fn a_small_change_of_the_clock_is_slewed_and_a_large_one_stepped() {
    in_every_format(|config| {
        let mut pair = a_minute_apart(&config, &network(5, 0, 0.0), 1);
        follow(&mut pair, 5.0);
        pair.skew += ms(60);
        let errors = follow(&mut pair, 8.0);
        assert!(largest_step(&errors) <= 400 && clock_error(&pair).abs() < 1000, "{errors:?}");
        pair.skew += Duration::from_secs(3600);
        follow(&mut pair, 3.0);
        assert!(clock_error(&pair).abs() < 1000);
    });
}

#[test]
fn a_queue_in_one_direction_does_not_move_the_clock() {
    in_every_format(|config| {
        let mut pair = a_minute_apart(&config, &network(30, 5, 0.0), 1);
        follow(&mut pair, 5.0);
        pair.down.set_conditions(&network(400, 100, 0.0)).unwrap();
        assert!(follow(&mut pair, 20.0).iter().all(|error| error.abs() < 3000));
    });
}

fn assert_recovered(pair: &mut Pair) {
    for _ in 0..200 {
        let error = follow(pair, 0.01)[0];
        assert!(error.abs() < 3000, "{error}");
        for stats in [pair.receiver.stats(), pair.sender.stats(pair.peer).unwrap()] {
            assert!(stats.round_trip.unwrap() < ms(100), "{stats:?}");
        }
    }
    assert!(pair.context("a").age < ms(70) && !pair.seen.contains(&Seen::Restarted));
}

#[test]
fn a_receiver_that_was_frozen_for_30_seconds_reads_its_backlog_calmly() {
    in_every_format(|config| {
        let mut pair = a_minute_apart(&config, &network(30, 5, 0.0), 1);
        follow(&mut pair, 2.0);
        // It freezes just after a ping, so that the pong waits in the backlog.
        pair.now += ms(100);
        pair.replies().into_iter().for_each(|ping| pair.up.send(pair.now, ping));
        let entity = pair.sender.find("a").unwrap();
        let mut backlog: Vec<_> =
            std::iter::from_fn(|| Some(pair.down.poll(pair.now + ms(100))?.1)).collect();
        while let Some((arrival, reply)) = pair.up.poll(pair.now + ms(100)) {
            pair.sender.receive(pair.peer, arrival, &reply).unwrap();
        }
        pair.now += ms(100);
        while pair.seconds() < 32.0 {
            pair.set(entity, moving(pair.seconds()));
            backlog.extend(pair.transmit());
        }
        let pongs = backlog.iter().filter(|packet| pair.deliver(packet) == PacketKind::Pong).count();
        assert!(pongs > 0);
        let replies = pair.replies();
        assert!(replies.len() <= 2);
        replies.into_iter().for_each(|reply| pair.up.send(pair.now, reply));
        assert_recovered(&mut pair);
    });
}

#[test]
fn a_sender_that_was_frozen_for_30_seconds_reads_its_backlog_calmly() {
    in_every_format(|config| {
        let mut pair = a_minute_apart(&config.with_send_rate(60.0), &network(30, 5, 0.0), 1);
        follow(&mut pair, 2.0);
        let mut backlog = Vec::new();
        while pair.seconds() < 32.0 {
            pair.now += TICK;
            while let Some((_, packet)) = pair.down.poll(pair.now) {
                pair.deliver(&packet);
            }
            backlog.extend(pair.replies());
        }
        pair.deliver_replies(&backlog);
        pair.sent.clear();
        assert_recovered(&mut pair);
        let first_ticks = pair.sent.iter().filter(|(time, _)| *time < pair.sent[0].0 + 3 * TICK);
        assert!(backlog.len() > 20 && first_ticks.count() <= 8);
    });
}

#[test]
fn an_owner_that_declares_60_hz_but_manages_45_keeps_ages_and_errors_bounded() {
    in_every_format(|config| {
        let mut pair = a_minute_apart(&config.with_send_rate(60.0), &network(40, 0, 0.0), 1);
        for _ in 0..45 * 60 {
            pair.now += Duration::from_micros(22_222) - TICK;
            follow(&mut pair, 0.01);
            if pair.seconds() > 2.0 {
                let age = pair.context("a").age;
                assert!((ms(35)..ms(70)).contains(&age), "{age:?}");
                assert!((pair.x("a") + age.as_secs_f32() - pair.seconds()).abs() < 0.005);
            }
        }
    });
}

#[test]
fn a_month_of_uptime_changes_neither_sends_nor_contexts() {
    in_every_format(|config| {
        let config = config.with_send_rate(30.0).with_tolerance(0.02, 0.05);
        let [early, late] = [0, 2_592_000_000].map(|millis| {
            let mut pair = Pair::over(&config, &network(50, 20, 0.1), 1);
            let start = Timestamp::from_millis(millis);
            pair.now = start;
            let (entity, mut log) = (pair.sender.spawn("a").unwrap(), Vec::new());
            pair.run(10.0, |pair| {
                pair.set(entity, random::flight(2, 0.0, pair.now.since(start).as_secs_f32()));
                let ticked = pair.receiver.tick(pair.now, TICK);
                log.extend(ticked.map(|(entity, at)| (*entity.state(), at.age, at.since_received, at.snap)));
            });
            (pair.sent.iter().map(|(time, _)| time.since(start)).collect::<Vec<_>>(), log)
        });
        assert!(early.1.len() > 500 && early == late);
    });
}
