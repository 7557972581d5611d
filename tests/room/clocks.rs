//! Peers whose clocks are set back.

use std::time::Duration;

use snapwire::room::{Room, Spawn};

use crate::net::{Net, at, in_every_shape, ms};

/// Has "b" move the box at 1 m/s, and gives how far it has come.
fn drive(net: &mut Net, millis: u64) -> f32 {
    let distance = |net: &Net| net.time.as_micros() as f32 / 1e6;
    net.watch(millis, |net| {
        net.set("b", "box", at(distance(net)).with_velocities([1.0, 0.0, 0.0], [0.0; 3]))
    });
    distance(net)
}

fn set_back(net: &mut Net, peer: &str, by: Duration) {
    net.node(peer).clock_ahead -= by;
}

fn with_clocks_ahead(mut net: Net) -> Net {
    net.nodes.values_mut().for_each(|node| node.clock_ahead += ms(60_000));
    net.run(3000);
    net.call("b", "box", Room::take).unwrap();
    net
}

#[test]
fn ages_are_right_again_soon_after_any_clock_was_set_back() {
    in_every_shape(|shape| {
        for peer in ["a", "b", "c"] {
            let mut net = with_clocks_ahead(Net::new(shape).with_box(&["a", "b", "c"]));
            drive(&mut net, 5000);
            set_back(&mut net, peer, ms(30_000));
            // The next ping is at most 2 s away, and its answer and the next state have to travel.
            drive(&mut net, 2300);
            for _ in 0..10 {
                let behind = drive(&mut net, 100) - net.x("c", "box").unwrap();
                let age = net.nodes["c"].contexts["box"].age.as_secs_f32();
                assert!((age - behind).abs() < 0.03, "{peer}: {age} s old, but {behind} m behind");
            }
        }
    });
}

#[test]
fn a_child_of_a_resting_parent_is_in_place_after_the_clock_was_set_back() {
    in_every_shape(|shape| {
        let mut net = with_clocks_ahead(Net::new(shape).with_box(&["a", "b", "c"]));
        net.spawn("a", Spawn::persistent("platform", at(0.0).with_asleep(true)));
        net.run(300);
        let now = net.now("b");
        let platform = net.id("b", "platform");
        net.call("b", "box", |room, id| room.attach(id, now, platform, at(0.0))).unwrap();
        drive(&mut net, 1000);
        set_back(&mut net, "c", ms(30_000));
        let behind = drive(&mut net, 2300) - net.x("c", "box").unwrap();
        let age = net.nodes["c"].contexts["box"].age.as_secs_f32();
        assert!((age - behind).abs() < 0.03, "{age} s old, but {behind} m behind");
    });
}
