//! The input is a saved room. It is read as it is, and again with its length and checksum mended.

use std::time::Duration;

use snapwire::room::{Room, RoomConfig};
use snapwire::{Config, Profile, Timestamp};

use crate::fields;
use crate::script::pick;
use crate::watch::Allowance;

pub fn run(input: &[u8]) {
    let mut mended = input.to_vec();
    // The layout is in `schema/room.md`.
    if let Some((header, body)) = mended.split_first_chunk_mut::<20>() {
        header[8..16].copy_from_slice(&(input.len() as u64).to_le_bytes());
        let checksum = crc32fast::hash(&[&header[..16], body].concat());
        header[16..].copy_from_slice(&checksum.to_le_bytes());
    }
    let with_fields = Config::binary_v2(Profile::default()).with_fields(fields::schema(9));
    let stream = pick(&[Config::default(), Config::json(), with_fields], input.len() as u8);
    let config = RoomConfig::mesh(stream.with_nonce(1)).with_max_entities(20).with_max_removals(4);
    for saved in std::iter::once(input).chain((mended != input).then_some(&mended[..])) {
        let mut room = Room::new("ann", &config).unwrap();
        let restore = || room.restore(Timestamp::ZERO, saved).map_err(|error| error.to_string());
        if Allowance::default().spend(saved, restore).is_ok() {
            check_restores(&room.save());
            share(room, &config);
        } else {
            assert_eq!((room.stats().entities, room.stats().removals), (0, 0), "a refusal changed the room");
        }
    }
}

/// Whatever a room saves, a room with enough space restores.
pub(crate) fn check_restores(saved: &[u8]) {
    let config = RoomConfig::mesh(Config::json().with_mtu(65_535).with_nonce(1));
    Room::new("ann", &config)
        .unwrap()
        .restore(Timestamp::ZERO, saved)
        .expect("what was saved can be restored");
}

/// Lets the restored entities be claimed, and sent to another peer.
fn share(mut ann: Room, config: &RoomConfig) {
    let mut bob = Room::new("bob", config).unwrap();
    let (to_bob, to_ann) = (ann.add_peer("bob").unwrap(), bob.add_peer("ann").unwrap());
    for now in (0..8).map(|tick| Timestamp::from_millis(400 * tick)) {
        for room in [&mut ann, &mut bob] {
            while room.poll_event(now).is_some() {}
            room.tick(now, Duration::from_millis(400)).for_each(drop);
        }
        while let Some((_, packet)) = ann.poll_transmit(now) {
            bob.receive(to_ann, now, &packet).unwrap();
        }
        while let Some((_, packet)) = bob.poll_transmit(now) {
            ann.receive(to_bob, now, &packet).unwrap();
        }
    }
    check_restores(&bob.save());
}
