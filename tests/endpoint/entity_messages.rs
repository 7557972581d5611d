//! A message about an entity comes between its spawn and its removal, and can wait for playback.

use std::collections::HashMap;

use snapwire::endpoint::{ClientEvent, ServerEvent};
use snapwire::limits::MAX_PAYLOAD_BYTES;
use snapwire::{EntityId, Interest, Message, MessageError, Payload, RemovalReason};

use crate::support::*;

/// Follows one client's events, and holds each message to the entity that it was sent about.
#[derive(Default)]
struct Watcher {
    present: HashMap<EntityId, String>,
    sent: Vec<u32>,
    read: Vec<u32>,
    restarts: usize,
}

impl Watcher {
    /// `subjects` has the name of each message's entity.
    fn follow(&mut self, seat: &mut Seat, subjects: &[String]) {
        for event in seat.events.drain(..) {
            match event {
                ClientEvent::Spawned(id) => {
                    // One that no message is about may have gone again within the tick.
                    let name = seat.client.entity(id).map_or("", |entity| entity.name());
                    assert!(self.present.insert(id, name.to_owned()).is_none());
                }
                ClientEvent::Removed { id, reason, .. } => {
                    assert!(self.present.remove(&id).is_some() && seat.client.entity(id).is_none());
                    self.restarts += usize::from(reason == RemovalReason::Restarted);
                }
                ClientEvent::Message(message) => {
                    let (number, id) =
                        (number_of(&message), message.entity().expect("it has lost its entity"));
                    assert_eq!(self.present.get(&id), Some(&subjects[number as usize]));
                    assert!(seat.client.entity(id).is_some());
                    self.read.extend(message.is_reliable().then_some(number));
                }
                _ => {}
            }
        }
    }
}

/// Entities come and go under a few names, and in and out of sight.
#[derive(Default)]
struct Churn {
    subjects: Vec<String>,
    watchers: [Watcher; 2],
}

impl Churn {
    fn mention(&mut self, rig: &mut Rig, name: &str, entity: EntityId) {
        let number = self.subjects.len() as u32;
        let message = numbered(number, if rig.random.u8(..30) == 0 { 3000 } else { 8 }).about(entity);
        let message = match rig.random.u8(..5) {
            0 => message.unreliable(),
            1 => message.at_playback(),
            _ => message,
        };
        self.subjects.push(name.to_owned());
        for (seat, watcher) in self.watchers.iter_mut().enumerate() {
            match rig.server.send(rig.peer(seat), &message) {
                Ok(()) => watcher.sent.extend(message.is_reliable().then_some(number)),
                Err(error) => assert_eq!(error, MessageError::NotVisible),
            }
        }
    }

    fn act(&mut self, rig: &mut Rig, name: &str) {
        let peer = rig.peer(rig.random.clone().usize(..2));
        let Some(entity) = rig.server.sender().find(name) else {
            let entity = rig.server.spawn(name).unwrap();
            let description = Payload::from_bytes(vec![7; 2500]).ok().filter(|_| rig.random.u8(..20) == 0);
            rig.server.set_description(entity, description).unwrap();
            return rig.server.set_state(entity, restless(&mut rig.random)).unwrap();
        };
        let Rig { server, random, .. } = rig;
        match random.u8(..10) {
            0 | 1 => server.despawn(entity).unwrap(),
            2 => server.set_relevant(peer, entity, random.bool()).unwrap(),
            3 => server.reset_relevant(peer, entity).unwrap(),
            4 => server.set_interest(peer, random.bool().then(|| Interest::new([5.0; 3], 5.0))).unwrap(),
            5 => server.set_state(entity, restless(random)).unwrap(),
            _ => self.mention(rig, name, entity),
        }
    }

    fn play(&mut self, rig: &mut Rig, turn: Turn, is_busy: bool) {
        match turn {
            Turn::Server if is_busy && rig.random.u8(..3) == 0 => {
                let name = format!("e{}", rig.random.u8(..6));
                (0..rig.random.u8(..6)).for_each(|_| self.act(rig, &name));
            }
            Turn::Server => {}
            Turn::Client(seat) => self.watchers[seat].follow(&mut rig.seats[seat], &self.subjects),
        }
    }
}

#[test]
fn a_message_comes_between_the_spawn_and_the_removal_of_its_entity() {
    for_seeds(16, |seed| {
        let stream =
            [stream(), stream().with_send_rate(15.0), stream().with_budget(6000)][seed as usize % 3].clone();
        let mut rig =
            Rig::new(seed, stream, |it| Controls::new().config(it)).with_seats(2, &awful_link()).joined();
        rig.client(1).set_view_delay(Some(ms(200)));
        let mut churn = Churn::default();
        for resets in 0..3 {
            rig.run(3.0, |rig, turn| churn.play(rig, turn, true));
            rig.reset_stream(0, resets);
        }
        rig.run(1.0, |rig, turn| churn.play(rig, turn, true));
        for name in (0..6).map(|number| format!("e{number}")) {
            rig.server.sender().find(&name).into_iter().for_each(|it| rig.server.despawn(it).unwrap());
        }
        let is_settled = |watcher: &Watcher| watcher.read == watcher.sent && watcher.present.is_empty();
        for _ in 0..60 {
            if !churn.watchers.iter().all(is_settled) {
                rig.run(1.0, |rig, turn| churn.play(rig, turn, false));
            }
        }
        assert!(churn.watchers.iter().all(|watcher| is_settled(watcher) && watcher.read.len() > 20));
        assert!(churn.watchers[0].restarts > 0);
    });
}

/// The kinds of a client's events since it joined, with a message's entity checked against the spawn.
fn story(seat: &Seat) -> Vec<&'static str> {
    let mut spawned = None;
    let word = |event: &ClientEvent| match event {
        ClientEvent::Spawned(id) => spawned.replace(*id).map_or("spawned", |_| "spawned again"),
        ClientEvent::Message(message) if message.entity().is_none() => "message",
        ClientEvent::Message(message) if message.entity() == spawned => "message about it",
        ClientEvent::Removed { id, .. } if Some(*id) == spawned => "removed",
        ClientEvent::Left { .. } => "left",
        other => panic!("{other:?}"),
    };
    seat.events.iter().filter(|event| **event != ClientEvent::Joined).map(word).collect()
}

fn one_client() -> Rig {
    Rig::new(1, stream(), plain).with_seats(1, &delayed(30)).joined()
}

#[test]
fn an_entity_that_lives_for_less_than_a_tick_is_there_for_its_message() {
    let mut rig = one_client();
    let shell = rig.server.spawn("shell").unwrap();
    rig.server.broadcast(&numbered(1, 4).about(shell)).unwrap();
    rig.server.despawn(shell).unwrap();
    assert_eq!(rig.server.broadcast(&numbered(2, 4).about(shell)), Err(MessageError::UnknownEntity));
    rig.wait(0.5);
    assert_eq!(story(&rig.seats[0]), ["spawned", "message about it", "removed"]);
}

#[test]
fn a_message_before_a_goodbye_keeps_its_entity() {
    let mut rig = one_client();
    let shell = rig.server.spawn("shell").unwrap();
    rig.server.broadcast(&numbered(1, 4).about(shell)).unwrap();
    rig.server.disconnect(rig.peer(0)).unwrap();
    rig.wait(0.5);
    assert_eq!(story(&rig.seats[0]), ["spawned", "message about it", "left"]);
}

#[test]
fn a_message_keeps_its_entity_however_much_queues_up_behind_it() {
    let mut rig = one_client();
    // Large payloads go one after another, so the last of these is slow to come.
    let spawn = |number| {
        let map = rig.server.spawn(&format!("map {number}")).unwrap();
        rig.server.set_description(map, Payload::from_bytes(vec![number; MAX_PAYLOAD_BYTES]).ok()).unwrap();
        map
    };
    let last = (0..100).map(spawn).last().unwrap();
    rig.server.broadcast(&numbered(0, 4).about(last)).unwrap();
    rig.run_until(
        60.0,
        |rig| rig.seats[0].messages().next().is_some(),
        |rig, _| while rig.server.broadcast(&numbered(1, 4)).is_ok() {},
    );
    let seat = &rig.seats[0];
    let entity = seat.messages().next().unwrap().entity().and_then(|id| seat.client.entity(id));
    assert_eq!(entity.map(|entity| entity.name()), Some("map 99"));
}

#[test]
fn a_broadcast_about_an_entity_reaches_only_those_that_see_it() {
    let mut rig = Rig::new(1, stream(), plain).with_seats(2, &delayed(30)).joined();
    let spy = rig.server.spawn("spy").unwrap();
    rig.server.set_relevant(rig.peer(1), spy, false).unwrap();
    rig.server.broadcast(&numbered(1, 4).about(spy)).unwrap();
    rig.wait(0.5);
    assert_eq!(story(&rig.seats[0]), ["spawned", "message about it"]);
    assert_eq!(rig.seats[1].events, [ClientEvent::Joined]);
}

#[test]
fn a_clients_message_names_the_entity_that_it_meant_or_none() {
    let mut rig = one_client();
    let [door, _] = ["door", "shell"].map(|name| rig.server.spawn(name).unwrap());
    let shell = rig.server.sender().find("shell").unwrap();
    rig.server.broadcast(&numbered(0, 4).about(shell)).unwrap();
    rig.server.despawn(shell).unwrap();
    rig.run(0.5, |rig, turn| {
        for event in std::mem::take(&mut rig.seats[0].events) {
            if let (ClientEvent::Spawned(id), Turn::Client(_)) = (event, turn) {
                let name = rig.seats[0].client.entity(id).unwrap().name().to_owned();
                rig.client(0).send(&Message::from_json(&name).unwrap().about(id)).unwrap();
            }
        }
    });
    let named = |event: &ServerEvent| match event {
        ServerEvent::Message { message, .. } => {
            Some((message.to_json::<String>().unwrap(), message.entity()))
        }
        _ => None,
    };
    let named: HashMap<_, _> = rig.events.iter().filter_map(named).collect();
    assert_eq!(named, HashMap::from([("door".into(), Some(door)), ("shell".into(), None)]));
}

#[test]
fn a_message_at_playback_comes_when_its_time_is_drawn() {
    for_seeds(4, |seed| {
        let mut rig = Rig::new(seed, stream().with_send_rate(30.0), |it| Controls::new().config(it));
        rig = rig.with_seats(1, &delayed(60).with_jitter(ms(10))).joined();
        rig.client(0).set_view_delay(Some(ms(250)));
        rig.wait(3.0);
        let (mut sent_at, mut read) = (Vec::new(), 0);
        rig.run(4.0, |rig, turn| match turn {
            Turn::Server if rig.server.tick_number() % 7 == 0 => {
                let message = numbered(sent_at.len() as u32, 4).at_playback();
                rig.server.broadcast(&if seed % 2 == 0 { message } else { message.unreliable() }).unwrap();
                sent_at.push(rig.now);
            }
            Turn::Server => {}
            Turn::Client(_) => {
                for message in rig.seats[0].messages().skip(read) {
                    // The step that follows draws one tick on.
                    let drawn = seconds(rig.now) + 1.0 / 60.0 - 0.25;
                    let error = drawn - seconds(sent_at[number_of(message) as usize]);
                    assert!(error.abs() < 0.034, "it came {error} s after its time");
                    read += 1;
                }
            }
        });
        assert!(read > 28);
    });
}
