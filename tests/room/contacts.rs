//! Bodies of two owners that are jointed or collide, on real Rapier worlds.

use rapier3d::prelude::*;
use snapwire::correct::{Follower, Forecast, ForecastHooks, ForecastSettings, History, Interpolation};
use snapwire::rapier::d3::RoomBodies;
use snapwire::room::{Following, Room, Spawn};
use snapwire::{D3, NetworkApplyContext, RigidBodyNetState};

use crate::net::{Net, Shape, at};

const A: usize = 0;
const B: usize = 1;

struct Peer {
    name: &'static str,
    world: PhysicsWorld,
    bodies: RoomBodies,
    /// Peer "a" owns the first ball, and "b" the second.
    balls: [RigidBodyHandle; 2],
}

/// Two weightless worlds, each with a ball at 0 and a ball at 2.
struct Pair {
    net: Net,
    peers: [Peer; 2],
}

impl Pair {
    fn new(following: Following, follower: &Follower<D3>) -> Self {
        let mut net = Net::new(Shape::MESH);
        net.adjust = Box::new(move |config| config.with_following(following));
        net.hands_out_contexts = false;
        let peers = ["a", "b"].map(|name| {
            net.join(name);
            let mut world = PhysicsWorld::new();
            world.gravity = Vector::ZERO;
            world.integration_parameters.dt = net.tick.as_secs_f32();
            let mut bodies = RoomBodies::new(follower.clone());
            let balls = [("first", 0.0), ("second", 2.0)].map(|(ball, x)| {
                let body = RigidBodyBuilder::dynamic().translation(Vector::X * x);
                let (handle, _) = world.insert(body, ColliderBuilder::ball(0.5));
                let id = net.spawn(name, Spawn::scene(ball, at(x)));
                bodies.bind(&net[name], &mut world.bodies, id, handle);
                handle
            });
            Peer { name, world, bodies, balls }
        });
        let mut pair = Self { net, peers };
        pair.run(75);
        pair.net.call("b", "second", Room::take).unwrap();
        pair.run(25);
        pair.net.assert_owner("first", "a");
        pair.net.assert_owner("second", "b");
        pair
    }

    fn ball(&mut self, peer: usize, owner: usize) -> &mut RigidBody {
        let peer = &mut self.peers[peer];
        &mut peer.world.bodies[peer.balls[owner]]
    }

    fn run(&mut self, ticks: u32) {
        for _ in 0..ticks {
            self.net.step();
            for Peer { name, world, bodies, .. } in &mut self.peers {
                for event in self.net.take_events(name) {
                    bodies.apply(&mut world.bodies, &event);
                }
                let (now, dt) = (self.net.now(name), self.net.tick);
                bodies.correct(&mut self.net[*name], &mut world.bodies, now, dt);
                world.step();
                bodies.report_contacts(&world.narrow_phase, &world.bodies);
                bodies.capture(&mut self.net[*name], &world.bodies, now + dt).unwrap();
            }
        }
    }
}

#[test]
fn a_joint_between_two_owners_holds() {
    // Each replica drags its peer's own ball, so a forecast that corrects hard would feed on its own echo.
    let gentle = ForecastSettings::default().with_linear_multiplier(0.05).unwrap();
    let forecast = Forecast::new([0.0; 3]).with_settings(gentle);
    for follower in [Follower::blend(), forecast.into(), History::new([0.0; 3]).into()] {
        let mut pair = Pair::new(Following::Dynamic, &follower);
        for Peer { world, balls, .. } in &mut pair.peers {
            let joint = SphericalJointBuilder::new().local_anchor1(Vector::X).local_anchor2(Vector::NEG_X);
            world.insert_impulse_joint(balls[A], balls[B], joint);
        }
        // One owner tows the other's ball away at up to 2 m/s.
        for tick in 0..250 {
            pair.ball(A, A).set_linvel(Vector::NEG_X * (tick as f32 * 0.04).min(2.0), true);
            pair.run(1);
            for peer in [A, B] {
                let length = pair.ball(peer, B).translation().distance(pair.ball(peer, A).translation());
                assert!((length - 2.0).abs() < 0.05, "at peer {peer}, tick {tick}: {length}");
            }
        }
        let [towing, towed] = [A, B].map(|owner| pair.ball(owner, owner).translation().x);
        assert!(towed < -2.0 && (towed - towing - 2.0).abs() < 0.25, "{towing} tows {towed}");
    }
}

#[test]
fn a_body_that_a_kinematic_replica_strikes_moves() {
    for (following, follower) in [
        (Following::Kinematic, Follower::from(Interpolation::new())),
        (Following::Dynamic, Follower::from(Forecast::new([0.0; 3]))),
        (Following::Dynamic, Follower::from(History::new([0.0; 3]))),
    ] {
        let mut pair = Pair::new(following, &follower);
        pair.net.call("a", "first", Room::grab).unwrap();
        pair.run(100);
        assert!(pair.ball(B, A).is_kinematic() && pair.ball(B, B).is_sleeping());
        for tick in 1..=50 {
            pair.ball(A, A).set_next_kinematic_translation(Vector::X * 0.06 * tick as f32);
            pair.run(1);
        }
        pair.run(25);
        for peer in [A, B] {
            let struck = pair.ball(peer, B).translation().x;
            assert!(struck > 4.0, "{following:?}, at peer {peer}: {struck}");
        }
        assert!(pair.ball(B, B).linvel().x > 2.5, "{following:?}: {}", pair.ball(B, B).linvel());
    }
}

#[test]
fn a_forecasts_hooks_reach_every_replica_of_a_room() {
    type State = RigidBodyNetState<D3>;

    #[derive(Clone)]
    struct Raised;

    impl ForecastHooks<D3> for Raised {
        fn extrapolate(&mut self, _: &State, mut proposed: State, _: &NetworkApplyContext) -> State {
            proposed.position[2] = 1.0;
            proposed
        }
    }

    let mut pair = Pair::new(Following::Dynamic, &Forecast::new([0.0; 3]).with_hooks(Raised).into());
    pair.ball(B, B).set_translation(Vector::X * 2.0, true);
    pair.run(25);
    for (peer, other) in [(A, B), (B, A)] {
        assert!(pair.ball(peer, peer).translation().z.abs() < 0.02);
        assert!((pair.ball(peer, other).translation().z - 1.0).abs() < 0.03);
    }
}
