//! Rooms whose peers move to version 2 one at a time.

use snapwire::link::Conditions;
use snapwire::room::Spawn;

use crate::net::{Net, Shape, Wire, at, ms};

const PEERS: [&str; 3] = ["a", "b", "c"];

#[test]
fn a_room_goes_on_while_its_peers_restart_in_the_other_version_one_by_one() {
    for shape in [Shape::mesh, Shape::star] {
        let lossy = Conditions::default().with_delay(ms(50)).with_loss(0.1);
        let mut net = Net::with_conditions(shape(Wire::Version1), lossy, 1).with_box(&PEERS);
        net.spawn("a", Spawn::persistent("crate", at(3.0)));
        net.run(1000);
        let restarts =
            [Wire::Version2, Wire::Version1].into_iter().flat_map(|wire| PEERS.map(|peer| (wire, peer)));
        for (x, (wire, peer)) in (1u8..).zip(restarts) {
            println!("{peer} restarts in {:?}", shape(wire));
            net.shape = shape(wire);
            net.join_with_box(peer);
            net.run(6000);
            net.grab_to(peer, "box", x.into());
            net.run(1500);
            net.assert_owner("box", peer);
            net.assert_at("box", x.into());
            net.assert_at("crate", 3.0);
        }
    }
}

#[test]
fn peers_of_both_versions_pass_a_body_round_without_errors() {
    for shape in [Shape::MESH, Shape::STAR] {
        let mut net = Net::new(shape).with_box(&PEERS);
        for (x, peer) in (1u8..10).zip(PEERS.into_iter().cycle()) {
            net.grab_to(peer, "box", x.into());
            net.run(500);
            net.assert_owner("box", peer);
            net.assert_at("box", x.into());
        }
        net.nodes.values().for_each(|node| assert_eq!(node.errors, []));
    }
}
