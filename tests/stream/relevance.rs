//! Who sees what: interest by distance, visibility, and the application's own choices.

use std::collections::BTreeSet;

use fastrand::Rng;
use snapwire::{
    Attributes, Config, D2, EntityId, Event, Interest, NetState, Receiver, RemovalReason, RigidBodyNetState,
    Visibility,
};

use crate::support::*;

fn names(pair: &Pair) -> BTreeSet<String> {
    pair.receiver.entities().map(|entity| entity.name().to_owned()).collect()
}

#[track_caller]
fn assert_sees(pair: &mut Pair, expected: &[&str]) {
    pair.settle();
    assert_eq!(names(pair), expected.iter().map(|&name| name.to_owned()).collect());
}

fn look_from(pair: &mut Pair, x: f32, radius: f32) {
    pair.sender.set_interest(pair.peer, Some(Interest::new([x, 0.0, 0.0], radius))).unwrap();
}

#[test]
fn an_entity_enters_at_the_radius_and_leaves_beyond_the_margin() {
    in_every_format(|config| {
        let (mut pair, entity) = Pair::with_entity(&config, standing(20.0));
        look_from(&mut pair, 0.0, 10.0);
        for (x, is_seen) in [(10.5, false), (9.9, true), (10.9, true), (11.1, false), (10.5, false)] {
            pair.set(entity, standing(x));
            assert_sees(&mut pair, if is_seen { &["a"] } else { &[] });
        }
        look_from(&mut pair, 5.0, 10.0);
        assert_sees(&mut pair, &["a"]);
        look_from(&mut pair, 500.0, 10.0);
        assert_sees(&mut pair, &[]);
        pair.sender.set_interest(pair.peer, None).unwrap();
        assert_sees(&mut pair, &["a"]);
    });
}

#[test]
fn interest_picks_what_a_search_of_every_entity_picks() {
    in_both_versions(|config| {
        for seed in 0..amount("SNAPWIRE_SEEDS", 8) {
            let (rng, mut pair) =
                (&mut Rng::with_seed(seed), Pair::over(&config, &network(20, 10, 0.2), seed));
            let scale = [1.0, 1000.0][seed as usize % 2];
            let point = |rng: &mut Rng| [(); 2].map(|()| rng.i32(-100..100) as f32 * scale);
            let mut bodies: Vec<Option<(EntityId, [f32; 2])>> = vec![None; 150];
            for _ in 0..20 {
                let (centre, radius) =
                    (point(rng), ([0.0, 5.0, 30.0, 60.0, 1e6][rng.usize(..5)] + 0.25) * scale);
                for (number, body) in bodies.iter_mut().enumerate() {
                    match (*body, rng.u8(..6)) {
                        (Some((id, _)), 0) => *body = pair.sender.despawn(id).map(|()| None).unwrap(),
                        (_, 1..3) => {
                            let id = body.map_or_else(
                                || pair.sender.spawn(&number.to_string()).unwrap(),
                                |(id, _)| id,
                            );
                            let position = body.insert((id, point(rng))).1;
                            pair.set(id, RigidBodyNetState::<D2>::new(position, 0.0));
                        }
                        _ => {}
                    }
                }
                pair.sender
                    .set_interest(pair.peer, Some(Interest::new(centre, radius).with_margin(0.0)))
                    .unwrap();
                if rng.bool() {
                    pair.step();
                    continue;
                }
                pair.settle();
                let is_near = |[x, y]: [f32; 2]| {
                    f64::from(x - centre[0]).hypot((y - centre[1]).into()) <= radius.into()
                };
                let near =
                    bodies.iter().enumerate().filter(|(_, body)| body.is_some_and(|(_, at)| is_near(at)));
                assert_eq!(names(&pair), near.map(|(number, _)| number.to_string()).collect(), "seed {seed}");
            }
        }
    });
}

#[test]
fn a_rider_is_seen_with_its_carrier() {
    in_every_format(|config| {
        let (mut pair, carrier) = Pair::with_entity(&config, standing(100.0));
        let (rider, mut attributes) = (pair.spawn("rider", standing(0.0)), Attributes::new("host"));
        attributes.parent = Some("a".into());
        pair.sender.set_attributes(rider, &attributes).unwrap();
        look_from(&mut pair, 0.0, 10.0);
        assert_sees(&mut pair, &[]);
        pair.set(carrier, standing(5.0));
        assert_sees(&mut pair, &["a", "rider"]);
        pair.sender.despawn(carrier).unwrap();
        assert_sees(&mut pair, &[]);

        // The carrier returns on a ship that is far away, and then gets off.
        pair.spawn("ship", standing(100.0));
        let carrier = pair.spawn("a", standing(5.0));
        for (parent, seen) in [(Some("ship"), &[][..]), (None, &["a", "rider"])] {
            attributes.parent = parent.map(Into::into);
            pair.sender.set_attributes(carrier, &attributes).unwrap();
            assert_sees(&mut pair, seen);
        }
    });
}

#[test]
fn a_choice_overrides_visibility_and_visibility_overrides_interest() {
    in_every_format(|config| {
        for is_hidden in [false, true] {
            let mut pair = Pair::new(&config.clone().with_hidden_by_default(is_hidden));
            let [near, far] = [("near", 1.0), ("far", 100.0)].map(|(name, x)| pair.spawn(name, standing(x)));
            let score = pair.spawn("score", NetState::Empty);
            assert_sees(&mut pair, if is_hidden { &[] } else { &["near", "far", "score"] });
            look_from(&mut pair, 0.0, 10.0);
            assert_sees(&mut pair, if is_hidden { &["near"] } else { &["near", "score"] });
            pair.sender.set_visibility(score, Visibility::Everyone).unwrap();
            pair.sender.set_visibility(far, Visibility::Everyone).unwrap();
            pair.sender.set_visibility(near, Visibility::Hidden).unwrap();
            assert_sees(&mut pair, &["far", "score"]);
            pair.sender.set_relevant(pair.peer, near, true).unwrap();
            pair.sender.set_relevant(pair.peer, far, false).unwrap();
            assert_sees(&mut pair, &["near", "score"]);
            [near, far].into_iter().for_each(|entity| pair.sender.reset_relevant(pair.peer, entity).unwrap());
            assert_sees(&mut pair, &["far", "score"]);
        }
    });
}

#[test]
fn a_change_that_is_undone_within_a_tick_is_free() {
    in_every_format(|config| {
        let (mut pair, entity) = Pair::with_entity(&config, standing(1.0));
        pair.updates.clear();
        pair.run(1.0, |pair| {
            [false, true].into_iter().for_each(|is| pair.sender.set_relevant(pair.peer, entity, is).unwrap());
            assert!(pair.sender.is_acknowledged(pair.peer));
        });
        assert!(pair.seen.is_empty() && pair.updates.is_empty());
    });
}

#[test]
fn a_replica_tells_a_despawn_from_leaving_its_range_over_a_bad_link() {
    in_every_format(|config| {
        let (rng, mut pair) = (&mut Rng::with_seed(1), Pair::over(&config, &network(40, 20, 0.3), 1));
        let wanderers = pair.spawn_many(20);
        let (mut shots, mut events) = (Vec::new(), Vec::new());
        look_from(&mut pair, 0.0, 10.0);
        for tick in 0..400 {
            pair.set(wanderers[rng.usize(..20)], standing(if rng.bool() { 1.0 } else { 50.0 }));
            shots.push(pair.spawn(&format!("shot {tick}"), standing(1.0)));
            if shots.len() > 8 {
                pair.sender.despawn(shots.remove(0)).unwrap();
            }
            while let Some((_, reply)) = pair.up.poll(pair.now) {
                pair.deliver_replies(&[reply]);
            }
            pair.transmit().into_iter().for_each(|packet| pair.down.send(pair.now, packet));
            while let Some((_, packet)) = pair.down.poll(pair.now) {
                pair.receiver.receive_into(pair.now, &packet, &mut events).unwrap();
            }
            pair.replies().into_iter().for_each(|reply| pair.up.send(pair.now, reply));
        }
        let mut counts = [0; 2];
        for event in events {
            if let Event::Removed { name, reason, .. } = event {
                let is_shot = name.starts_with("shot");
                assert_eq!(
                    reason,
                    if is_shot { RemovalReason::Despawned } else { RemovalReason::OutOfRange }
                );
                counts[usize::from(is_shot)] += 1;
            }
        }
        assert!(counts[0] > 40 && counts[1] > 200, "{counts:?}");
    });
}

#[test]
fn the_removals_of_a_restart_say_so() {
    in_both_versions(|config| {
        let mut events = Vec::new();
        let (mut pair, _) = Pair::with_entity(&config, standing(1.0));
        pair.sender.remove_peer(pair.peer).unwrap();
        pair.peer = pair.sender.add_peer().unwrap();
        let opening = pair.transmit().remove(0);
        pair.receiver.receive_into(pair.now, &opening, &mut events).unwrap();
        assert!(matches!(
            events[..],
            [Event::Restarted, Event::Removed { reason: RemovalReason::Restarted, .. }, Event::Spawned(_)]
        ));
    });
}

#[test]
fn a_bad_interest_is_refused_by_name() {
    let mut pair = Pair::new(&Config::default());
    for (name, interest) in [
        ("interest point", Interest::new([f32::NAN, 0.0], 1.0)),
        ("interest radius", Interest::new([0.0, 0.0], -1.0)),
        ("interest margin", Interest::new([0.0, 0.0], 1.0).with_margin(f32::INFINITY)),
    ] {
        assert!(
            pair.sender.set_interest(pair.peer, Some(interest)).unwrap_err().to_string().starts_with(name)
        );
    }
    pair.spawn("a", standing(1.0));
    for radius in [0.0, f32::MAX] {
        pair.sender.set_interest(pair.peer, Some(Interest::new([f32::MAX, 0.0], radius))).unwrap();
        pair.settle();
    }
}

#[test]
fn only_what_needs_correcting_is_visited() {
    in_both_versions(|config| {
        let mut pair = Pair::new(&config);
        let sleepers = pair.spawn_many(50);
        sleepers.iter().for_each(|&sleeper| pair.set(sleeper, standing(1.0).with_asleep(true)));
        pair.spawn("mover", moving(1.0));
        pair.settle();
        let visit = |receiver: &mut Receiver, now| -> Vec<_> {
            receiver
                .tick_active(now, TICK)
                .map(|(entity, context)| (entity.name().to_owned(), context.snap))
                .collect()
        };
        let first = visit(&mut pair.receiver, pair.now);
        assert!(first.len() == 51 && first.iter().all(|&(_, snap)| snap));
        pair.run(2.1, |pair| _ = visit(&mut pair.receiver, pair.now));
        assert_eq!(visit(&mut pair.receiver, pair.now), [("mover".into(), false)]);

        pair.set(sleepers[3], standing(2.0).with_asleep(true));
        pair.sender.despawn(sleepers[4]).unwrap();
        pair.settle();
        assert!(pair.receiver.wake(pair.receiver.find("7").unwrap().id()));
        assert_eq!(visit(&mut pair.receiver, pair.now), ["3", "7", "mover"].map(|name| (name.into(), false)));
    });
}
