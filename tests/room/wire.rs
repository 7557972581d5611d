//! The worked examples of `schema/room.md` are what a room really writes.

use snapwire::room::{Room, RoomConfig, Spawn};
use snapwire::{Config, D2, PacketKind, Receiver, RigidBodyNetState, Timestamp};

const SPECIFICATION: &str = include_str!("../../schema/room.md");

#[track_caller]
fn assert_specified(examples: &[String]) {
    let missing: Vec<&str> =
        examples.iter().map(String::as_str).filter(|text| !SPECIFICATION.contains(text)).collect();
    assert!(missing.is_empty(), "schema/room.md lacks:\n\n{}", missing.join("\n\n"));
}

fn hex(bytes: &[u8]) -> String {
    let line = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(" ");
    bytes.chunks(24).map(line).collect::<Vec<_>>().join("\n")
}

/// The state packet that "b" sends after each step: it meets "a", grabs the box, removes it, and leaves.
fn packets_of_b(stream: &Config) -> Vec<Vec<u8>> {
    let room = |name, nonce| Room::new(name, &RoomConfig::mesh(stream.clone().with_nonce(nonce))).unwrap();
    let (mut a, mut b) = (room("a", 1), room("b", 2));
    let (to_b, to_a) = (a.add_peer("b").unwrap(), b.add_peer("a").unwrap());
    let spawn = Spawn::scene("box", RigidBodyNetState::<D2>::new([4.0, 0.5], 0.0));
    a.spawn(Timestamp::ZERO, spawn.clone().with_ownership_timer(std::time::Duration::ZERO)).unwrap();
    let id = b.spawn(Timestamp::ZERO, spawn).unwrap();

    let (mut packets, mut listener) = (Vec::new(), Receiver::new(stream).unwrap());
    for step in 0..9 {
        let now = Timestamp::from_millis(10 * step);
        match step {
            5 => b.grab(id).unwrap(),
            7 => b.remove(id).unwrap(),
            8 => b.leave(),
            _ => {}
        }
        while let Some((_, packet)) = b.poll_transmit(now) {
            a.receive(to_b, now, &packet).unwrap();
            if listener.receive(now, &packet).is_ok_and(|received| received.kind() != PacketKind::Pong) {
                packets.push(packet.to_vec());
            }
        }
        while a.poll_event(now).is_some() {}
        while let Some((_, packet)) = a.poll_transmit(now) {
            b.receive(to_a, now, &packet).unwrap();
        }
    }
    packets
}

#[test]
fn the_json_packets_are_as_specified() {
    let packets: Vec<_> =
        packets_of_b(&Config::json()).into_iter().map(|packet| String::from_utf8(packet).unwrap()).collect();
    assert!(packets.len() >= 5);
    assert_specified(&packets);
}

#[test]
fn the_binary_packets_are_as_specified() {
    let packets = packets_of_b(&Config::default());
    assert_specified(&packets.iter().map(|packet| hex(packet)).collect::<Vec<_>>());
}

#[test]
fn the_saved_room_is_as_specified() {
    let mut room = Room::new("a", &RoomConfig::default()).unwrap();
    let at = |x| RigidBodyNetState::<D2>::new([x, 0.5], 0.0).with_asleep(true);
    let [_, vase] = [("box", 4.0), ("vase", 0.0)]
        .map(|(name, x)| room.spawn(Timestamp::ZERO, Spawn::scene(name, at(x))).unwrap());
    room.remove(vase).unwrap();
    while room.poll_event(Timestamp::from_millis(1000)).is_some() {}
    let saved = room.save();
    assert_specified(&[hex(&saved[..20]), String::from_utf8(saved[20..].to_vec()).unwrap()]);
}
