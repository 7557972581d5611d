//! Rooms in which entities are spawned and removed all the time.

use std::collections::VecDeque;
use std::time::Duration;

use snapwire::EntityId;
use snapwire::room::{Room, Spawn};

use crate::net::{Net, Shape, at, in_both_versions, in_every_shape, ms};

/// A peer that fires on every tick, and removes each shot five ticks later.
struct Gun {
    peer: &'static str,
    shots_per_tick: usize,
    priority: f32,
    fired: usize,
    flying: VecDeque<EntityId>,
}

impl Gun {
    fn new(peer: &'static str, shots_per_tick: usize) -> Self {
        Self { peer, shots_per_tick, priority: 1.0, fired: 0, flying: VecDeque::new() }
    }

    fn fire(&mut self, net: &mut Net) {
        for _ in 0..self.shots_per_tick {
            self.fired += 1;
            let shot =
                net.spawn(self.peer, Spawn::transient(format!("{}{}", self.peer, self.fired), at(1.0)));
            net[self.peer].set_priority(shot, self.priority).unwrap();
            self.flying.push_back(shot);
        }
        while self.flying.len() > 5 * self.shots_per_tick {
            net[self.peer].remove(self.flying.pop_front().unwrap()).unwrap();
        }
    }
}

fn with_budget(shape: Shape, budget: u32) -> Net {
    let mut net = Net::new(shape);
    net.adjust_stream = Box::new(move |stream| stream.with_budget(budget).with_nonce(1));
    net
}

/// How long it takes, while the gun fires, until the test passes.
fn time_until(net: &mut Net, gun: &mut Gun, is_done: impl Fn(&Net) -> bool) -> Duration {
    let start = net.time;
    while !is_done(net) && net.time.since(start) < ms(5000) {
        gun.fire(net);
        net.step();
    }
    net.time.since(start)
}

#[test]
fn acknowledged_removals_are_forgotten_within_seconds() {
    in_every_shape(|shape| {
        let mut net = Net::new(shape).with_box(&["a", "b", "c"]);
        let mut guns = [Gun::new("b", 1), Gun::new("c", 1)];
        // That is 100 a second.
        net.watch(8000, |net| {
            guns.iter_mut().for_each(|gun| gun.fire(net));
            for node in net.nodes.values() {
                assert!(
                    node.room.stats().removals <= 170 && node.errors.is_empty(),
                    "{:?}",
                    node.room.stats()
                );
            }
        });
        net.run(2000);
        net.nodes.values().for_each(|node| assert_eq!(node.room.stats().removals, 0));
    });
}

#[test]
fn a_peer_that_has_left_does_not_keep_removals_from_being_forgotten() {
    in_every_shape(|shape| {
        let mut net = Net::new(shape).with_box(&["a", "b", "c"]);
        net["c"].leave();
        net.run(300);
        net.crash("c");
        let shot = net.spawn("b", Spawn::transient("shot", at(0.0)));
        net["b"].remove(shot).unwrap();
        net.run(3500);
        net.nodes.values().for_each(|node| assert_eq!(node.room.stats().removals, 0));
    });
}

#[test]
fn a_removal_is_told_again_to_a_peer_that_brings_the_entity_back() {
    in_every_shape(|shape| {
        let mut net = Net::new(shape).with_box(&["a", "b"]);
        net.spawn("b", Spawn::persistent("ball", at(2.0)));
        let saved = net["b"].save();
        net.call("b", "ball", Room::remove).unwrap();
        net.run(10_000);
        assert_eq!(net["a"].stats().removals, 0);

        net.join_with_box("c");
        let now = net.now("c");
        net["c"].restore(now, &saved).unwrap();
        net.watch(2000, |net| assert!(net["a"].find("ball").is_none() && net["b"].find("ball").is_none()));
        net.assert_absent("ball");
    });
}

#[test]
fn a_peer_that_returns_with_a_fixed_nonce_can_use_its_old_names() {
    in_both_versions(|wire| {
        let mut net = with_budget(Shape::mesh(wire), 100_000).with_box(&["a", "b"]);
        for _ in 0..2 {
            net.spawn("b", Spawn::transient("avatar", at(1.0)));
            net.run(1000);
            net.assert_owner("avatar", "b");
            net.call("b", "avatar", Room::remove).unwrap();
            net.run(4000);
            net.forget("b");
            net.join_with_box("b");
        }
    });
}

#[test]
fn a_joiner_gets_live_entities_before_old_removals() {
    in_every_shape(|shape| {
        for priority in [0.01, 1.0, 100.0] {
            let budget = if shape.is_json() { 40_000 } else { 6000 };
            let mut net = with_budget(shape, budget).with_box(&["a", "b", "c"]);
            let mut gun = Gun { priority, ..Gun::new("a", 1) };
            // A peer that has crashed makes the removals pile up.
            net.crash("c");
            for _ in 0..1000 {
                let shot = net.spawn("a", Spawn::transient("old", at(0.0)));
                net["a"].remove(shot).unwrap();
            }
            net.watch(500, |net| gun.fire(net));
            net.join_with_box("d");
            let ball = net.spawn("a", Spawn::persistent("ball", at(2.0)));
            net["a"].set_priority(ball, priority).unwrap();
            let wait = time_until(&mut net, &mut gun, |net| net.x("d", "ball").is_some());
            println!("priority {priority}: {wait:?}");
            assert!(wait <= ms(500), "priority {priority}: {wait:?}");
        }
    });
}

#[test]
fn a_removal_is_prompt_under_a_budget_however_high_the_priorities_are() {
    in_both_versions(|wire| {
        let mut net = with_budget(Shape::mesh(wire), 4000).with_box(&["a", "b"]);
        let names: Vec<String> = (0..40).map(|body| format!("body{body}")).collect();
        for name in &names {
            let body = net.spawn("a", Spawn::persistent(name, at(0.0)));
            net["a"].set_priority(body, 100.0).unwrap();
        }
        let mut random = fastrand::Rng::with_seed(1);
        let mut shake =
            |net: &mut Net| names[1..].iter().for_each(|name| net.set("a", name, at(random.f32() * 1000.0)));
        net.watch(2000, &mut shake);
        net.call("a", "body0", Room::remove).unwrap();
        net.watch(500, &mut shake);
        net.assert_absent("body0");
    });
}
