//! A room on real 2D Rapier worlds.

use rapier2d::prelude::{ColliderBuilder, PhysicsWorld, RigidBodyBuilder, Vector};
use snapwire::D2;
use snapwire::correct::{History, capture_rigid_body};
use snapwire::rapier::d2::RoomBodies;
use snapwire::room::{Room, Spawn};

use crate::net::{Net, Shape};

#[test]
fn a_box_that_is_taken_and_thrown_lands_in_the_same_place_for_all() {
    let mut net = Net::new(Shape::MESH);
    net.hands_out_contexts = false;
    let mut worlds = ["a", "b"].map(|peer| {
        net.join(peer);
        let mut world = PhysicsWorld::new();
        world.integration_parameters.dt = net.tick.as_secs_f32();
        world.insert_collider(ColliderBuilder::cuboid(50.0, 0.5).translation(Vector::NEG_Y), None);
        let (handle, _) = world.insert(RigidBodyBuilder::dynamic(), ColliderBuilder::cuboid(0.5, 0.5));
        let id = net.spawn(peer, Spawn::scene("box", capture_rigid_body(&world.bodies[handle])));
        let mut bodies = RoomBodies::new(History::<D2>::new(world.gravity.into()));
        bodies.bind(&net[peer], &mut world.bodies, id, handle);
        (peer, world, bodies, handle)
    });
    for tick in 0..500 {
        net.step();
        if tick == 100 {
            net.call("b", "box", Room::take).unwrap();
        }
        for (peer, world, bodies, handle) in &mut worlds {
            for event in net.take_events(peer) {
                bodies.apply(&mut world.bodies, &event);
            }
            if tick == 110 && *peer == "b" {
                world.bodies[*handle].set_linvel(Vector::new(4.0, 6.0), true);
                world.bodies[*handle].set_angvel(-3.0, true);
            }
            let (now, dt) = (net.now(peer), net.tick);
            bodies.correct(&mut net[*peer], &mut world.bodies, now, dt);
            world.step();
            bodies.capture(&mut net[*peer], &world.bodies, now + dt).unwrap();
        }
    }
    let [replica, owner] = worlds.each_ref().map(|(_, world, _, handle)| &world.bodies[*handle]);
    assert_eq!(net.entity("a", "box").owner(), Some("b"));
    assert!(owner.translation().x > 4.0 && owner.is_sleeping() && replica.is_sleeping());
    assert!(replica.translation().distance(owner.translation()) < 0.02);
    assert!(replica.rotation().angle_between(owner.rotation()).abs() < 0.02);
}
