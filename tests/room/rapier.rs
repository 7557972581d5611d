//! Rooms on real Rapier worlds, through `RoomBodies`.

use std::collections::BTreeMap;

use rapier3d::prelude::{ColliderBuilder, PhysicsWorld, RigidBody, RigidBodyBuilder, Vector};
use snapwire::D3;
use snapwire::correct::{Follower, History, Interpolation};
use snapwire::rapier::d3::RoomBodies;
use snapwire::room::{Event, Following, Room, Spawn};

use crate::net::{Net, Shape, at};

const DT: f32 = 0.02;

/// Three peers, each with a weightless world that holds a ball "box" at 0 and a ball "cart" at 100.
struct Worlds {
    net: Net,
    worlds: BTreeMap<&'static str, (PhysicsWorld, RoomBodies)>,
}

impl Worlds {
    fn new(following: Following) -> Self {
        let mut net = Net::new(Shape::MESH);
        net.adjust = Box::new(move |config| config.with_following(following));
        net.hands_out_contexts = false;
        let mut worlds = BTreeMap::new();
        for peer in ["a", "b", "c"] {
            net.join(peer);
            let mut world = PhysicsWorld::new();
            (world.gravity, world.integration_parameters.dt) = (Vector::ZERO, DT);
            let mut bodies = RoomBodies::new(match following {
                Following::Kinematic => Follower::from(Interpolation::new()),
                _ => Follower::from(History::<D3>::new([0.0; 3])),
            });
            for (name, x) in [("box", 0.0), ("cart", 100.0)] {
                let body = RigidBodyBuilder::dynamic().translation(Vector::X * x);
                let (handle, _) = world.insert(body, ColliderBuilder::ball(0.5));
                let id = net.spawn(peer, Spawn::scene(name, at(x)));
                bodies.bind(&net[peer], &mut world.bodies, id, handle);
            }
            worlds.insert(peer, (world, bodies));
        }
        Self { net, worlds }
    }

    fn started(following: Following) -> Self {
        let mut worlds = Self::new(following);
        worlds.run(75);
        worlds
    }

    fn body(&mut self, peer: &str, name: &str) -> &mut RigidBody {
        let (world, bodies) = self.worlds.get_mut(peer).unwrap();
        &mut world.bodies[bodies.handle(self.net.id(peer, name)).unwrap()]
    }

    fn run(&mut self, ticks: u32) {
        (0..ticks).for_each(|_| self.step(|_| {}));
    }

    /// One tick of each game loop. `hand` acts between the events and the step.
    fn step(&mut self, hand: impl FnOnce(&mut Self)) {
        self.net.step();
        self.worlds.retain(|peer, _| self.net.nodes.contains_key(*peer));
        for (peer, (world, bodies)) in &mut self.worlds {
            for event in self.net.take_events(peer) {
                if let Some(handle) = bodies.apply(&mut world.bodies, &event) {
                    assert!(matches!(event, Event::Removed { .. }));
                    world.remove_body(handle);
                }
            }
        }
        hand(self);
        for (peer, (world, bodies)) in &mut self.worlds {
            let (now, dt) = (self.net.now(peer), self.net.tick);
            bodies.correct(&mut self.net[peer], &mut world.bodies, now, dt);
            world.step();
            bodies.capture(&mut self.net[peer], &world.bodies, now + dt).unwrap();
        }
    }

    /// Peer "b" swings the box at 10 m/s along y, turning it at 3 rad/s, and lets go.
    fn throw(&mut self) {
        self.net.call("b", "box", Room::grab).unwrap();
        for tick in 1..=20 {
            self.step(|worlds| {
                let (body, seconds) = (worlds.body("b", "box"), tick as f32 * DT);
                body.set_next_kinematic_translation(Vector::Y * 10.0 * seconds);
                body.set_next_kinematic_rotation(rapier3d::math::Rotation::from_rotation_z(3.0 * seconds));
            });
        }
        self.net.call("b", "box", Room::release).unwrap();
    }

    #[track_caller]
    fn assert_flying(&mut self, peer: &str) {
        let body = self.body(peer, "box");
        let errors = [body.linvel().distance(Vector::Y * 10.0), body.angvel().distance(Vector::Z * 3.0)];
        assert!(body.is_dynamic() && errors[0] < 0.02 && errors[1] < 0.02, "at {peer}: {errors:?}");
    }
}

#[test]
fn a_body_takes_no_part_until_it_is_shown_and_none_once_it_is_removed() {
    let mut worlds = Worlds::new(Following::Dynamic);
    worlds.run(40);
    assert!(!worlds.body("b", "box").is_enabled());
    worlds.run(30);
    assert!(worlds.body("b", "box").is_enabled());
    worlds.net.call("c", "box", Room::remove).unwrap();
    worlds.run(10);
    assert!(worlds.worlds.values().all(|(world, _)| world.bodies.len() == 1));
}

#[test]
fn the_thrower_sees_no_jerk_on_release() {
    for following in [Following::Dynamic, Following::Kinematic] {
        let mut worlds = Worlds::started(following);
        worlds.throw();
        for _ in 0..50 {
            let before = worlds.body("b", "box").translation();
            worlds.run(1);
            let moved = worlds.body("b", "box").translation() - before;
            assert!(moved.distance(Vector::Y * 10.0 * DT) < 1e-4, "{moved}");
            worlds.assert_flying("b");
        }
    }
}

#[test]
fn a_thrown_body_keeps_its_velocities_through_every_kind_of_handover() {
    for following in [Following::Dynamic, Following::Kinematic] {
        for handover in ["taken", "left", "crashed"] {
            println!("{following:?}, {handover}");
            let mut worlds = Worlds::started(following);
            worlds.throw();
            worlds.run(50);
            match handover {
                "taken" => worlds.net.call("a", "box", Room::take).unwrap(),
                "left" => worlds.net["b"].leave(),
                _ => worlds.net.crash("b"),
            }
            for _ in 0..250 {
                worlds.run(1);
                if worlds.net.entity("a", "box").is_mine() {
                    worlds.assert_flying("a");
                }
            }
            assert_eq!(worlds.net.entity("c", "box").owner(), Some("a"));
        }
    }
}

#[test]
fn bodies_of_different_owners_collide() {
    for following in [Following::Dynamic, Following::Kinematic] {
        let mut worlds = Worlds::started(following);
        worlds.net.call("b", "box", Room::take).unwrap();
        worlds.run(10);
        worlds.body("b", "box").set_translation(Vector::X * 97.0, true);
        worlds.net.call("b", "box", Room::teleport).unwrap();
        worlds.run(20);
        worlds.body("b", "box").set_linvel(Vector::X * 4.0, true);
        worlds.run(100);
        let [ball, cart] =
            [("b", "box"), ("a", "cart")].map(|(peer, name)| worlds.body(peer, name).translation().x);
        assert!(ball < cart - 0.9 && ball < 104.0, "{following:?}: {ball} went through {cart}");
        assert!(following == Following::Kinematic || cart > 101.0, "{cart}");
    }
}

#[test]
fn an_attached_replica_rides_on_the_local_parent() {
    for following in [Following::Dynamic, Following::Kinematic] {
        let mut worlds = Worlds::started(following);
        worlds.net.call("b", "box", Room::grab).unwrap();
        let (now, cart) = (worlds.net.now("b"), worlds.net.id("b", "cart"));
        worlds.net.call("b", "box", |room, id| room.attach(id, now, cart, at(2.0))).unwrap();
        worlds.net.call("b", "box", Room::teleport).unwrap();
        worlds.body("b", "box").set_translation(Vector::X * 102.0, true);
        worlds.body("a", "cart").set_linvel(Vector::Y * 5.0, true);
        for tick in 0..100 {
            worlds.step(|worlds| {
                let cart = worlds.body("b", "cart");
                let beside = cart.translation() + cart.linvel() * DT + Vector::X * 2.0;
                worlds.body("b", "box").set_next_kinematic_translation(beside);
            });
            for peer in ["a", "c"].into_iter().filter(|_| tick > 50) {
                let offset = worlds.body(peer, "box").translation() - worlds.body(peer, "cart").translation();
                assert!(offset.distance(Vector::X * 2.0) < 0.02, "{following:?} at {peer}: {offset}");
            }
        }
        assert!(worlds.body("c", "box").translation().y > 8.0);
    }
}

#[test]
fn a_replica_is_never_left_asleep_under_an_awake_body() {
    let mut worlds = Worlds::started(Following::Dynamic);
    worlds.net.call("b", "cart", Room::take).unwrap();
    for (world, _) in worlds.worlds.values_mut() {
        world.gravity = Vector::NEG_Z * 9.81;
        world.insert_collider(ColliderBuilder::cuboid(200.0, 9.0, 0.5).translation(Vector::NEG_Z), None);
    }
    // Only "b" has this top, which spins on the box for ever.
    let top = RigidBodyBuilder::dynamic().translation(Vector::Z).angvel(Vector::Z * 5.0).lock_translations();
    worlds.worlds.get_mut("b").unwrap().0.insert(top, ColliderBuilder::ball(0.505).friction(0.0));
    worlds.run(150);
    assert!(worlds.body("a", "box").is_sleeping());
    // Without an owner, nothing corrects it.
    worlds.net.crash("a");
    worlds.net["c"].set_veto(|_| true);
    worlds.net["b"].set_veto(|claim| claim.entity == "box");
    worlds.net.forget("a");
    worlds.run(50);
    let height = worlds.body("b", "box").translation().z;
    assert!(height.abs() < 0.03, "{height}");
}
