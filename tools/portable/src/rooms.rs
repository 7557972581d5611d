//! A star of three peers that hand a body around and send each other messages.

use std::collections::BTreeMap;

use snapwire::link::{Conditions, Link};
use snapwire::room::{Event, Room, RoomConfig, Spawn};
use snapwire::{Config, D3, RigidBodyNetState};

use crate::digest::Digest;
use crate::world::Random;
use crate::{TICK, TICKS, fields, time_of};

/// The first is the relay.
const PEERS: [&str; 3] = ["relay", "ann", "bob"];

pub fn run(case: &str, stream: &Config, conditions: &Conditions, text: &mut String) {
    // It never turns, since a room carries a spin forward with a sine, which differs between platforms.
    let body = |position| RigidBodyNetState::<D3>::new(position, [0.0, 0.0, 0.0, 1.0]);
    let (mut rooms, mut links) = (Vec::new(), BTreeMap::new());
    for (name, nonce) in PEERS.into_iter().zip(1..) {
        let config = RoomConfig::star(stream.clone().with_nonce(nonce), PEERS[0]);
        let mut room = Room::new(name, &config).unwrap();
        for &peer in if name == PEERS[0] { &PEERS[1..] } else { &PEERS[..1] } {
            room.add_peer(peer).unwrap();
            links.insert((name, peer), Link::new(conditions, links.len() as u64).unwrap());
        }
        let spawn = Spawn::scene("box", body([0.0; 3])).with_ownership_timer(TICK * 10 * nonce);
        let id = room.spawn(time_of(0), spawn).unwrap();
        rooms.push((name, room, id));
    }
    let (mut random, mut messages) = (Random(5), [0; 3]);
    for tick in 0..TICKS {
        let (now, mut digest) = (time_of(tick), Digest::default());
        for (turn, (name, room, id)) in (0..).zip(&mut rooms) {
            for (&(from, _), link) in links.iter_mut().filter(|((_, to), _)| to == name) {
                while let Some((_, packet)) = link.poll(now) {
                    digest.decoded(room.receive(room.find_peer(from).unwrap(), now, &packet));
                }
            }
            room.tick(now, TICK).for_each(|(entity, _)| digest.decoded((entity.state(), entity.fields())));
            while let Some(event) = room.poll_event(now) {
                messages[turn as usize] += u32::from(matches!(event, Event::Message { .. }));
                digest.decoded(event);
            }
            if tick == 80 + 30 * turn {
                room.grab(*id).unwrap();
            }
            if room.entity(*id).unwrap().is_mine() {
                let velocity = random.vector(3.0);
                room.set_state(*id, now, body(random.vector(0.2)).with_velocities(velocity, [0.0; 3]))
                    .unwrap();
                fields::set(velocity, velocity[0], random.next(), |name, value| match value {
                    _ if stream.fields().is_none() => {}
                    Some(value) => room.set_field(*id, name, value).unwrap(),
                    None => room.unset_field(*id, name).unwrap(),
                });
            }
            if let Some(message) = random.message(Some(*id)) {
                let to = PEERS[random.next() as usize % 3];
                digest.decoded(if to == *name { room.broadcast(&message) } else { room.send(to, &message) });
            }
            while let Some((peer, packet)) = room.poll_transmit(now) {
                digest.sent(&packet);
                let to = PEERS.into_iter().find(|&to| room.peer_name(peer) == Some(to)).unwrap();
                links.get_mut(&(*name, to)).unwrap().send(now, packet);
            }
        }
        digest.write_line(case, tick, text);
    }
    assert!(messages.iter().all(|&count| count > 3), "{case} delivered only {messages:?} messages");
}
