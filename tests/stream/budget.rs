//! The byte budget, and who gets it.

use fastrand::Rng;
use snapwire::{Config, EntityId, Format};

use crate::support::*;

fn busiest_second(pair: &Pair) -> usize {
    let window = |start: usize| {
        let within = pair.sent[start..].iter().take_while(|(time, _)| *time <= pair.sent[start].0 + ms(1000));
        within.map(|(_, length)| length).sum()
    };
    (0..pair.sent.len()).map(window).max().unwrap()
}

fn fly_all(pair: &mut Pair, entities: &[EntityId]) {
    for &entity in entities {
        pair.set(entity, random::flight(2, entity.index() as f32 * 0.37, pair.seconds()));
    }
}

/// Too little for 60 entities at 60 Hz.
fn tight(config: Config) -> Config {
    let budget = match config.format() {
        Format::Json => 40_000,
        Format::Binary => 3000,
        _ => 1500,
    };
    config.with_budget(budget)
}

#[test]
fn the_budget_holds_in_every_second_and_is_nearly_all_used() {
    in_every_format(|config| {
        for (budget, hertz) in [(1500, 60.0), (1500, 5.0), (4000, 20.0), (8000, 60.0), (4000, 10.0)] {
            let config = config.clone().with_budget(budget).with_send_rate(hertz);
            let mut pair = Pair::over(&config, &network(40, 10, 0.1), 1);
            let entities = pair.spawn_many(400);
            pair.run(8.0, |pair| fly_all(pair, &entities));
            let used = pair.bytes_sent() as f32 / (8 * budget) as f32;
            println!("{budget} bytes a second at {hertz} Hz: {used:.2} used");
            // A second with both its ends holds one round more than the rate says.
            assert!(busiest_second(&pair) <= budget as usize && used > 0.9 * hertz / (hertz + 1.0));
        }
    });
}

#[test]
fn the_budget_holds_through_bursts_of_spawns_despawns_and_irregular_ticks() {
    in_every_format(|config| {
        for seed in 0..8 {
            let rng = &mut Rng::with_seed(seed);
            let budget = rng.u32(2400..6000);
            let mut pair = Pair::over(&config.clone().with_budget(budget), &network(40, 30, 0.2), seed);
            pair.run(20.0, |pair| {
                pair.now += ms(if rng.u8(..50) == 0 { rng.u64(..1500) } else { rng.u64(..10) });
                for _ in 0..if rng.u8(..40) == 0 { 60 } else { 0 } {
                    let name = format!("entity number {}", rng.u8(..80));
                    if let Some(entity) = pair.sender.find(&name) {
                        pair.sender.despawn(entity).unwrap();
                    } else {
                        let entity = pair.spawn(&name, moving(1.0));
                        pair.sender.set_data(entity, filler(rng.usize(..300))).unwrap();
                    }
                }
            });
            pair.settle();
            assert!(busiest_second(&pair) <= budget as usize);
        }
    });
}

#[test]
fn an_ample_budget_and_the_priorities_hold_when_updates_suddenly_grow() {
    in_every_format(|config| {
        let budget = if config.format() == Format::Json { 1_100_000 } else { 100_000 };
        let mut pair = Pair::over(&config.with_budget(budget), &network(30, 0, 0.0), 1);
        let entities = pair.spawn_many(40);
        pair.sender.set_priority(entities[39], 100.0).unwrap();
        pair.run(2.0, |pair| fly_all(pair, &entities));
        pair.updates.clear();
        let mut ticks = 0;
        pair.run(2.0, |pair| {
            ticks += 1;
            fly_all(pair, &entities);
            for &entity in &entities {
                pair.sender.set_data(entity, filler(300 + ticks % 50)).unwrap();
            }
        });
        let [first, last] = ["0", "39"].map(|name| pair.updates_of(name).len());
        // The first large tick is not ranked, and a second later the budget's window is full for a moment.
        assert!(first < ticks - 10 && last >= ticks - 4, "{first} and {last} of {ticks}");
        assert!(busiest_second(&pair) <= budget as usize);
    });
}

#[test]
fn updates_are_shared_by_priority_and_nothing_starves() {
    in_every_format(|config| {
        let mut pair = Pair::over(&tight(config), &network(30, 0, 0.0), 1);
        let entities = pair.spawn_many(60);
        pair.sender.set_priority(entities[58], 4.0).unwrap();
        pair.sender.set_priority(entities[59], 0.1).unwrap();
        pair.run(3.0, |pair| fly_all(pair, &entities));
        pair.updates.clear();
        pair.run(12.0, |pair| fly_all(pair, &entities));
        let counts: Vec<_> = (0..60).map(|index| pair.updates_of(&index.to_string()).len() as f32).collect();
        let usual = counts[0];
        assert!(counts[..58].iter().all(|count| (count / usual - 1.0).abs() < 0.15), "{counts:?}");
        assert!((3.0..5.0).contains(&(counts[58] / usual)), "{counts:?}");
        assert!((0.05..0.2).contains(&(counts[59] / usual)), "{counts:?}");
    });
}

#[test]
fn a_large_entity_and_a_removal_get_their_turn_among_small_busy_ones() {
    in_every_format(|config| {
        let mut pair = Pair::over(&config.with_budget(2400), &network(30, 0, 0.0), 1);
        let entities = pair.spawn_many(20);
        let doomed = pair.spawn("doomed", standing(1.0));
        pair.run(4.0, |pair| fly_all(pair, &entities));
        assert_eq!(pair.x("doomed"), 1.0);
        let large = pair.spawn("large", standing(1.0));
        pair.sender.set_data(large, filler(400)).unwrap();
        pair.sender.despawn(doomed).unwrap();
        pair.run(4.0, |pair| fly_all(pair, &entities));
        assert!(pair.receiver.find("large").is_some() && pair.receiver.find("doomed").is_none());
    });
}

#[test]
fn removals_go_first_and_scaling_all_priorities_changes_nothing() {
    in_every_format(|config| {
        let runs = [1.0, 1024.0, 2f32.powi(120)].map(|scale| {
            let mut pair = Pair::over(&tight(config.clone()).with_send_rate(20.0), &network(30, 0, 0.0), 1);
            let mut entities = pair.spawn_many(100);
            for &entity in &entities {
                pair.sender.set_priority(entity, scale * (1 + entity.index() % 3) as f32).unwrap();
            }
            pair.run(3.0, |pair| fly_all(pair, &entities));
            pair.sender.despawn(entities.pop().unwrap()).unwrap();
            // An entity that takes its number does not hold the removal up.
            let successor = pair.spawn("successor", standing(0.0));
            pair.sender.set_priority(successor, scale / 1024.0).unwrap();
            pair.run(0.15, |pair| fly_all(pair, &entities));
            assert!(pair.seen.contains(&Seen::Removed("99".into())));
            pair.updates
        });
        assert!(runs[0] == runs[1] && runs[0] == runs[2]);
    });
}

#[test]
fn the_budget_holds_for_a_caller_that_now_and_then_polls_many_times() {
    in_both_versions(|config| {
        let mut pair = Pair::new(&config.with_budget(4000));
        let (entities, mut tick) = (pair.spawn_many(200), 0);
        pair.run(4.0, |pair| {
            fly_all(pair, &entities);
            tick += 1;
            for _ in 0..if tick % 20 == 0 { 100 } else { 0 } {
                pair.sent
                    .extend(pair.sender.poll_transmit(pair.now).map(|(_, packet)| (pair.now, packet.len())));
            }
        });
        assert!(busiest_second(&pair) <= 4000);
    });
}
