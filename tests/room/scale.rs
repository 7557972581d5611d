//! What a mesh and a star cost as they grow.

use snapwire::room::Spawn;
use snapwire::{D3, RigidBodyNetState};

use crate::net::{Net, RELAY, Shape, Wire, in_both_versions};

const BODIES_EACH: usize = 10;

/// A body on a circle of its own, which it faces along.
fn circling(number: usize, seconds: f32) -> RigidBodyNetState<D3> {
    let angle = number as f32 + 2.0 * seconds;
    let ((sin, cos), (half_sin, half_cos)) = (angle.sin_cos(), (angle / 2.0).sin_cos());
    RigidBodyNetState::new([number as f32 + 2.0 * cos, 2.0 * sin, 1.0], [0.0, 0.0, half_sin, half_cos])
        .with_velocities([-4.0 * sin, 4.0 * cos, 0.0], [0.0, 0.0, 2.0])
}

/// The kbit/s that the first peer and the last send, while every peer moves its bodies.
fn uplinks(shape: Shape, peers: usize) -> [usize; 2] {
    let mut net = Net::new(shape);
    net.adjust_stream = Box::new(|stream| stream.with_send_rate(20.0).with_nonce(1));
    net.hands_out_contexts = false;
    let names: Vec<String> =
        (0..peers).map(|peer| if peer == 0 { RELAY.into() } else { format!("p{peer}") }).collect();
    names.iter().for_each(|name| net.join(name));
    let bodies =
        || (0..peers * BODIES_EACH).map(|body| (&names[body / BODIES_EACH], format!("b{body}"), body));
    bodies().for_each(|(peer, name, body)| _ = net.spawn(peer, Spawn::persistent(name, circling(body, 0.0))));
    for _warm_up_then_measure in 0..2 {
        net.nodes.values_mut().for_each(|node| node.bytes_sent = 0);
        net.watch(1000, |net| {
            let seconds = net.time.as_micros() as f32 / 1e6;
            bodies().for_each(|(peer, name, body)| net.set(peer, &name, circling(body, seconds)));
        });
    }
    net.assert_owner("b10", "p1");
    [0, peers - 1].map(|peer| net.nodes[&names[peer]].bytes_sent * 8 / 1000)
}

#[test]
fn a_spoke_sends_the_same_however_many_peers_there_are() {
    in_both_versions(|wire| {
        let [few, many] = [4, 12].map(|peers| uplinks(Shape::star(wire), peers)[1]);
        assert!(many <= few + 1 && uplinks(Shape::mesh(wire), 4)[1] > 2 * few, "{few} and {many} kbit/s");
    });
}

#[test]
#[ignore = "prints the table of docs/rooms.md, which is slow without --release"]
fn the_relays_uplink_grows_with_the_square_of_the_peers() {
    let relay = [4, 8, 16, 32, 64].map(|peers| {
        let mesh = (peers <= 16).then(|| uplinks(Shape::mesh(Wire::Version1), peers)[1].to_string());
        let [relay, spoke] = uplinks(Shape::star(Wire::Version1), peers);
        println!("| {peers} | {} | {spoke} | {relay} |", mesh.unwrap_or_default());
        relay
    });
    assert!(relay.windows(2).all(|pair| (3..5).contains(&(pair[1] / pair[0]))), "{relay:?}");
}
