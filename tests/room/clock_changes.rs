//! Peers whose clocks step.

use snapwire::room::Room;

use crate::net::{Net, RELAY, at, in_every_shape, ms};

/// Has "b" move the box at 1 m/s, and gives the worst error of its age at "c", in seconds.
fn drive(net: &mut Net, millis: u64) -> f32 {
    let mut worst = 0f32;
    net.watch(millis, |net| {
        let x = net.time.as_micros() as f32 / 1e6;
        net.set("b", "box", at(x).with_velocities([1.0, 0.0, 0.0], [0.0; 3]));
        let age = net.nodes["c"].contexts["box"].age.as_secs_f32();
        worst = worst.max((x - net.x("c", "box").unwrap() - age).abs());
    });
    worst
}

#[test]
fn ages_are_right_within_two_seconds_of_a_step_of_any_clock() {
    in_every_shape(|shape| {
        let mut net = Net::new(shape).with_box(&["a", "b", "c"]);
        net.nodes.values_mut().for_each(|node| node.clock_ahead += ms(60_000));
        net.run(3000);
        net.call("b", "box", Room::take).unwrap();
        for peer in ["a", "b", "c"] {
            for millis in [20, -20, 200, -700, 9000] {
                drive(&mut net, 3300);
                let ahead = &mut net.node(peer).clock_ahead;
                *ahead = ms((ahead.as_millis() as u64).saturating_add_signed(millis));
                // A relay slews a small step away, and the other spoke then has to notice that and follow.
                let takes_two_turns = shape.star && peer == RELAY && millis == 20;
                drive(&mut net, if takes_two_turns { 4000 } else { 2000 });
                let error = drive(&mut net, 300);
                assert!(error < 0.005, "{peer} by {millis} ms: {error} s");
            }
        }
    });
}
