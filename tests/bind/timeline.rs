//! Under `Interpolation`, all that happens in a stream is played on one timeline.

use std::time::Duration;

use snapwire::Payload;
use snapwire::bind::BindingEvent;

use super::engine::prelude::*;
use super::rig::{Corrector, Rig, flying};
use super::vector;
use crate::network::{DT, Network, config, delayed};

/// Its drawn x is the time that playback has reached.
fn with_clock(mut rig: Rig) -> Rig {
    rig.spawn("clock", flying(vector(0.0, 50.0), vector(1.0, 0.0)), ColliderBuilder::ball(0.1));
    rig.run(240);
    rig
}

fn rig() -> Rig {
    with_clock(Rig::new(Corrector::Interpolation))
}

/// By how many seconds playback is past the moment of a change when it shows. The change leaves at once.
#[track_caller]
fn lateness(rig: &mut Rig, change: impl FnOnce(&mut Rig), shows: impl Fn(&Rig) -> bool) -> f32 {
    let age = |rig: &Rig| rig.network.now.since(rig.network.receiver.find("clock").unwrap().captured_at());
    rig.run_until(|rig| (age(rig).as_secs_f32() / DT).round() % 3.0 == 0.0);
    let moment = rig.truth("clock").translation.x;
    change(rig);
    rig.run_until(shows);
    rig.place("clock").x - moment
}

#[test]
fn entities_of_any_age_are_played_at_the_same_moment() {
    let link = delayed(60).with_jitter(Duration::from_millis(20)).with_loss(0.05);
    for seed in 0..4 {
        let mut rig = with_clock(Rig::over(Network::new(&config(), &link, seed), Corrector::Interpolation));
        let mut widest = 0.0f32;
        for tick in 0..400 {
            if tick % 37 == 0 {
                let body = flying(vector(0.0, 2.0 + tick as f32 / 37.0), vector(10.0, 0.0));
                rig.spawn(&tick.to_string(), body, ColliderBuilder::ball(0.1));
            }
            rig.tick();
            for name in rig.owned.keys().filter(|name| *name != "clock" && rig.drawn(name).is_some()) {
                widest = widest.max((rig.error(name) / 10.0 - rig.error("clock")).abs());
            }
        }
        assert!(rig.binding.poses(1.0).count() == 12 && widest < 0.01, "seed {seed}: {widest} s");
    }
}

#[test]
fn a_shot_moves_from_its_first_tick_and_is_played_to_its_last_snapshot() {
    for life in [4, 5, 9, 30, 31, 32] {
        let mut rig = rig();
        rig.spawn("shot", flying(vector(0.0, 2.0), vector(50.0, 0.0)), ColliderBuilder::ball(0.1));
        let (mut path, mut last_snapshot) = (Vec::new(), 0.0);
        for tick in 0..60 {
            if tick == life {
                rig.despawn("shot");
            }
            rig.tick();
            path.extend(rig.drawn("shot").map(|pose| pose.translation.x));
            if let Some(entity) = rig.network.receiver.find("shot") {
                last_snapshot = entity.body::<super::Space>().unwrap().position[0];
            }
        }
        let stride = 50.0 * DT;
        let steps: Vec<_> = path.windows(2).map(|pair| pair[1] - pair[0]).collect();
        // The last step ends at the snapshot, so it may be short.
        assert!(steps.iter().rev().skip(1).all(|step| (step / stride - 1.0).abs() < 0.1), "{life}: {path:?}");
        assert!(steps.iter().all(|&step| step > 0.0), "{life}: {path:?}");
        assert!((path.last().unwrap() - last_snapshot).abs() < 0.01, "{life}: {path:?} for {last_snapshot}");
        assert_eq!(rig.replica.bodies.len(), 1);
    }
}

#[test]
fn a_body_that_waits_for_playback_touches_nothing() {
    let mut rig = rig();
    rig.spawn_crate("crate", 0.0);
    rig.run_until(|rig| rig.id("crate").is_some());
    assert!(rig.drawn("crate").is_none() && !rig.replica_body("crate").is_enabled());
    rig.run_until(|rig| rig.drawn("crate").is_some());
    assert!(rig.replica_body("crate").is_enabled());
}

/// Makes a change to a moving body and to a sleeper.
#[track_caller]
fn assert_on_time(change: fn(&mut Rig), shows: fn(&Rig) -> bool) {
    let mut all = Vec::new();
    for speed in [0.0, 2.0] {
        let mut rig = Rig::new(Corrector::Interpolation);
        rig.spawn("it", flying(vector(0.0, 2.0), vector(speed, 0.0)), ColliderBuilder::ball(0.1));
        let mut rig = with_clock(rig);
        rig.run(400);
        // Something here disturbs it, long after its last visit.
        rig.replica_body("it").wake_up(true);
        rig.run(10);
        all.push(lateness(&mut rig, change, shows));
    }
    assert!(all.iter().all(|lateness| lateness.abs() < 1.5 * DT), "{all:?}");
}

#[test]
fn data_changes_when_playback_reaches_it() {
    assert_on_time(
        |rig| rig.network.sender.set_data(rig.owned["it"].entity, Payload::from_json(&7).ok()).unwrap(),
        |rig| {
            let id = rig.id("it").unwrap();
            let is_new = rig.binding.data(id).is_some();
            assert_eq!(is_new, rig.binding.events().contains(&BindingEvent::DataChanged(id)));
            is_new
        },
    );
}

#[test]
fn a_teleport_happens_when_playback_reaches_it() {
    assert_on_time(|rig| rig.teleport("it", vector(0.0, 1.0)), |rig| rig.place("it").y > 2.01);
}

#[test]
fn a_body_goes_when_playback_reaches_its_end() {
    assert_on_time(|rig| rig.despawn("it"), |rig| rig.drawn("it").is_none());
}

#[test]
fn a_body_appears_when_playback_reaches_its_start() {
    assert_on_time(|rig| _ = rig.spawn_crate("new", 9.0), |rig| rig.drawn("new").is_some());
}

#[test]
fn data_is_not_held_back_for_a_body_that_is_drawn_in_the_present() {
    let mut rig = with_clock(Rig::new(Corrector::History));
    rig.network.sender.set_data(rig.owned["clock"].entity, Payload::from_json(&7).ok()).unwrap();
    rig.run_until(|rig| rig.network.receiver.find("clock").unwrap().attributes().data.is_some());
    assert!(rig.binding.data(rig.id("clock").unwrap()).is_some());
}
