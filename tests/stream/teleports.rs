//! A teleport's snap goes with the state after the jump, whatever the order of the calls.

use snapwire::Config;

use crate::support::*;

/// Plays a script among ordinary ticks of a body at 1 m/s, and returns how far ahead it is at each snap.
///
/// `s` sets the state, `j` jumps ahead, `t` marks the teleport, and `p` polls and begins the next tick.
fn snaps(config: &Config, script: &str, jump: f32, lead_in: usize) -> Vec<f32> {
    let (mut pair, entity) = Pair::with_entity(config, moving(0.0));
    pair.context("a");
    let (mut ahead, mut snaps, mut is_marked) = (0.0, Vec::new(), false);
    for call in ["sp".repeat(lead_in), script.to_owned(), "p".repeat(40)].concat().chars() {
        match call {
            's' => pair.set(entity, moving(pair.seconds() + ahead)),
            'j' => ahead += jump,
            't' => pair.sender.teleport(entity).unwrap(),
            _ => {
                pair.step();
                let context = pair.context("a");
                let seen = pair.x("a") - context.captured_at.unwrap().as_micros() as f32 / 1e6;
                snaps.extend(context.snap.then_some((seen * 10.0).round() / 10.0));
                assert!(
                    !is_marked || seen < jump / 2.0 || !snaps.is_empty(),
                    "{script}: the jump came first"
                );
            }
        }
        is_marked |= call == 't' && !script.contains("jspt");
    }
    snaps
}

#[test]
fn the_replica_snaps_once_and_to_the_state_after_the_jump() {
    in_every_format(|config| {
        let scripts =
            ["tjsp", "jstp", "tpjsp", "stpjsp", "stjsp", "stpppjsp", "tspjsp", "sjstp", "ttjsp", "jspt"];
        for config in [config.clone(), config.clone().with_send_rate(20.0), config.with_tolerance(0.05, 0.1)]
        {
            for (script, lead_in) in scripts.into_iter().flat_map(|it| (20..24).map(move |lead| (it, lead))) {
                for (jump, then) in [(30.0, "sp"), (0.5, "sp"), (30.0, "")] {
                    let script = script.to_owned() + &then.repeat(10);
                    assert_eq!(snaps(&config, &script, jump, lead_in), [jump], "{script} {config:?}");
                }
            }
        }
    });
}

#[test]
fn a_jump_that_comes_after_the_timeout_still_snaps() {
    in_every_format(|config| {
        assert_eq!(snaps(&config, &format!("t{}jspsp", "p".repeat(30)), 30.0, 5), [0.0, 30.0]);
    });
}

#[test]
fn teleports_on_every_tick_each_snap() {
    in_every_format(|config| {
        for tick in ["jstp", "tjsp"] {
            assert_eq!(snaps(&config, &tick.repeat(3), 5.0, 5), [5.0, 10.0, 15.0]);
        }
    });
}

#[test]
fn a_teleport_without_a_state_arrives_for_a_loop_that_sleeps() {
    in_every_format(|config| {
        let (mut pair, entity) = Pair::with_entity(&config, standing(1.0));
        pair.context("a");
        pair.sender.teleport(entity).unwrap();
        assert!(!pair.sender.is_acknowledged(pair.peer) && !pair.sender.is_delivered(pair.peer, entity));
        let marked_at = pair.now;
        while !pair.context("a").snap {
            pair.now = pair.now.max(pair.sender.poll_timeout().unwrap());
            assert!(pair.now <= marked_at + ms(220));
            pair.step();
        }
    });
}

#[test]
fn a_teleport_does_not_pass_to_the_entity_that_takes_its_place() {
    in_both_versions(|config| {
        let (mut pair, entity) = Pair::with_entity(&config, standing(1.0));
        pair.sender.teleport(entity).unwrap();
        pair.sender.despawn(entity).unwrap();
        let next = pair.spawn("b", standing(9.0));
        pair.wait(1.0);
        assert_eq!(pair.sender.attributes(next).unwrap().teleports, 0);
    });
}
