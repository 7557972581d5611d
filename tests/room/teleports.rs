//! A teleport's snap goes with the state after the jump, through a relay too.

use snapwire::room::Room;

use crate::net::{Net, at, in_every_shape};

/// Has the owner play a script, and returns where "c" has the box at each snap.
///
/// `s` sets the state, `j` jumps 30 m, `t` marks the teleport, `d` sets data, and `p` begins the next tick.
fn snaps(net: &mut Net, owner: &str, script: &str) -> Vec<f32> {
    let (mut x, mut snaps) = (net.x(owner, "box").unwrap(), Vec::new());
    for (count, call) in ["sp".repeat(10), script.to_owned(), "p".repeat(30)].concat().chars().enumerate() {
        match call {
            's' => net.set(owner, "box", at(x)),
            'j' => x += 30.0,
            't' => net.call(owner, "box", Room::teleport).unwrap(),
            'd' => {
                let data = snapwire::Payload::from_json(&count).ok();
                net.call(owner, "box", |room, id| room.set_data(id, data)).unwrap();
            }
            _ => {
                let before = net.x("c", "box").unwrap();
                net.step();
                let (now, snap) = (net.x("c", "box").unwrap(), net.nodes["c"].contexts["box"].snap);
                assert!(snap || now == before, "{script}: the jump came without its snap");
                snaps.extend(snap.then_some(now.round()));
            }
        }
    }
    snaps
}

#[test]
fn the_replica_snaps_once_and_to_the_state_after_the_jump() {
    in_every_shape(|shape| {
        let mut net = Net::new(shape).with_box(&["a", "b", "c"]);
        for owner in ["a", "b"] {
            net.call(owner, "box", Room::take).unwrap();
            for script in ["tjsp", "jstp", "tpjsp", "stpjspsp", "stpdpjspdp", "jstdpspdp", "tp"] {
                let snaps = snaps(&mut net, owner, script);
                assert_eq!(snaps, [net.x(owner, "box").unwrap()], "{owner}: {script}");
            }
        }
    });
}

#[test]
fn a_teleport_that_still_waits_is_dropped_when_another_peer_takes_the_entity() {
    in_every_shape(|shape| {
        let mut net = Net::new(shape).with_box(&["a", "b", "c"]);
        net.call("a", "box", Room::teleport).unwrap();
        net.call("b", "box", Room::grab).unwrap();
        assert!(snaps(&mut net, "b", "").is_empty());
        assert_eq!(snaps(&mut net, "b", "tjsp"), [30.0]);
    });
}
