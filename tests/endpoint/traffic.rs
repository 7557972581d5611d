//! How much is sent, and who gives way on a thin link.

use snapwire::endpoint::EndpointConfig;
use snapwire::{Config, EntityId, Timestamp};

use crate::support::*;

/// Entities that never rest, of which each client drives one.
struct Scene {
    controls: Controls,
    entities: Vec<EntityId>,
}

impl Scene {
    fn new(rig: &mut Rig, count: usize) -> Self {
        let entities: Vec<_> =
            (0..count).map(|number| rig.server.spawn(&number.to_string()).unwrap()).collect();
        for (peer, &entity) in rig.server.peers().collect::<Vec<_>>().into_iter().zip(&entities) {
            rig.server.set_controller(entity, Some(peer)).unwrap();
        }
        Self { controls: Controls::new(), entities }
    }

    fn play(&self, rig: &mut Rig, turn: Turn) {
        match turn {
            Turn::Client(seat) => self.controls.drive(seat, rig.client(seat)),
            Turn::Server => {
                self.entities
                    .iter()
                    .for_each(|&it| rig.server.set_state(it, restless(&mut rig.random)).unwrap());
            }
        }
    }
}

fn forwarding(stream: Config) -> EndpointConfig {
    Controls::new().config(stream).with_forwarded_commands(true)
}

/// Keeps some messages of all sizes on their way in both directions.
fn chatter(rig: &mut Rig, turn: Turn, entity: EntityId) {
    let message = numbered(0, rig.random.usize(..60).pow(2));
    let message = if rig.random.bool() { message } else { message.unreliable() };
    match turn {
        _ if rig.random.u8(..8) > 0 => {}
        Turn::Server => rig.server.broadcast(&message.about(entity).at_playback()).unwrap(),
        Turn::Client(seat) => rig.client(seat).send(&message).unwrap(),
    }
}

/// How many seconds ago the first client got its oldest state.
fn staleness(rig: &Rig) -> f64 {
    let Seat { client, frames, .. } = &rig.seats[0];
    let oldest = client.receiver().entities().map(|entity| entity.received_at()).min().unwrap();
    frames.clock(rig.now).since(oldest).as_secs_f64()
}

#[test]
fn no_datagram_exceeds_the_mtu() {
    for_seeds(4, |seed| {
        let mtu = [440, 441, 700, 1200][seed as usize % 4];
        let mut rig =
            Rig::new(seed, stream().with_mtu(mtu), forwarding).with_seats(4, &awful_link()).joined();
        rig.server.set_mtu(rig.peer(0), 440).unwrap();
        rig.client(0).set_mtu(440).unwrap();
        let (scene, start) = (Scene::new(&mut rig, 80), rig.now);
        rig.run(3.0, |rig, turn| {
            scene.play(rig, turn);
            chatter(rig, turn, scene.entities[0]);
        });
        rig.server.disconnect(rig.peer(0)).unwrap();
        rig.client(1).leave();
        rig.wait(1.0);
        for (seat, mtu) in rig.seats.iter().zip([440, mtu, mtu, mtu]) {
            for sent in [&seat.sent_up, &seat.sent_down] {
                let longest =
                    sent.iter().filter(|it| it.at >= start).map(|it| it.datagram.len()).max().unwrap();
                assert!((200..=mtu).contains(&longest), "{longest} bytes with an MTU of {mtu}");
            }
        }
    });
}

#[test]
fn no_second_exceeds_the_budget_even_in_a_goodbye() {
    for_seeds(6, |seed| {
        let budget = [800, 3000, 20_000][seed as usize % 3];
        let stream = if seed % 2 == 0 { stream() } else { stream().with_send_rate(20.0) };
        let mut rig =
            Rig::new(seed, stream.with_budget(budget), forwarding).with_seats(3, &usual_link()).joined();
        let (scene, start) = (Scene::new(&mut rig, 30), rig.now);
        rig.server.broadcast(&numbered(0, 100)).unwrap();
        rig.run(5.0, |rig, turn| {
            scene.play(rig, turn);
            chatter(rig, turn, scene.entities[0]);
        });
        rig.server.disconnect(rig.peer(0)).unwrap();
        rig.wait(3.0);
        for seat in &mut rig.seats {
            seat.sent_down.retain(|sent| sent.at >= start);
            let most = busiest_second(&seat.sent_down);
            assert!((budget as usize / 2..=budget as usize).contains(&most), "{most} bytes of {budget}");
            assert!(seat.messages().count() > 0);
        }
    });
}

#[test]
fn a_car_takes_few_datagrams_and_bytes() {
    for_seeds(3, |seed| {
        let mut rig =
            Rig::new(seed, stream().with_send_rate(30.0), forwarding).with_seats(4, &usual_link()).joined();
        (rig.seats[1].frames.hertz, rig.seats[2].frames.hertz) = (144.0, 500.0);
        rig.frames.hertz = [60.0, 144.0, 500.0][seed as usize % 3];
        let (scene, start) = (Scene::new(&mut rig, 5), rig.now);
        rig.run(10.0, |rig, turn| {
            scene.play(rig, turn);
            if turn == Turn::Server && rig.server.tick_number().is_multiple_of(45) {
                rig.server.broadcast(&numbered(0, 20)).unwrap();
            }
        });
        for seat in &mut rig.seats {
            [&mut seat.sent_up, &mut seat.sent_down]
                .into_iter()
                .for_each(|it| it.retain(|it| it.at >= start));
            let up_bytes = seat.sent_up.iter().map(|sent| sent.datagram.len()).sum::<usize>() / 10;
            let (up, down) = (seat.sent_up.len(), seat.sent_down.len());
            println!("in 10 s, {up} datagrams up and {down} down; {up_bytes} B/s up");
            assert!(up <= 620 && down <= 320 && up_bytes <= 1500, "{up} {down} {up_bytes}");
        }
    });
}

/// What a large message did to the rest, on a link of 40 kB/s with a second's buffer.
#[derive(Debug, Default)]
struct Crowding {
    seconds: f64,
    worst_staleness: f64,
    mean_queue: f64,
    missed_share: f64,
}

fn crowd(seed: u64, entities: usize, is_up: bool, is_down: bool) -> Crowding {
    let link = delayed(40).with_loss(0.01).with_rate_limit(40_000, 40_000);
    let mut rig = Rig::new(seed, stream().with_send_rate(30.0), forwarding).with_seats(1, &link).joined();
    let (scene, message) = (Scene::new(&mut rig, entities), numbered(1, 200_000));
    rig.run(4.0, |rig, turn| scene.play(rig, turn));
    is_up.then(|| rig.client(0).send(&message).unwrap());
    is_down.then(|| rig.server.broadcast(&message).unwrap());
    let has_come = |rig: &Rig| {
        rig.messages().count() + rig.seats[0].messages().count() == usize::from(is_up) + usize::from(is_down)
    };
    let (mut crowding, mut ticks) = (Crowding::default(), 0.0);
    let seconds = rig.run_until(60.0, has_come, |rig, turn| {
        scene.play(rig, turn);
        if turn == Turn::Server {
            let queue = |link: &snapwire::link::Link, now: Timestamp| link.queue_delay(now).as_secs_f64();
            ticks += 1.0;
            crowding.worst_staleness = crowding.worst_staleness.max(staleness(rig));
            crowding.mean_queue += queue(&rig.seats[0].up, rig.now).max(queue(&rig.seats[0].down, rig.now));
            crowding.missed_share += f64::from(rig.server.command(rig.peer(0)).unwrap().is_repeat());
        }
    });
    let crowding = Crowding {
        seconds,
        mean_queue: crowding.mean_queue / ticks,
        missed_share: crowding.missed_share / ticks,
        ..crowding
    };
    println!("{entities} entities, up {is_up}, down {is_down}: {crowding:.3?}");
    crowding
}

#[test]
fn a_large_message_on_a_thin_link_neither_starves_nor_is_starved() {
    for_seeds(3, |seed| {
        let it = crowd(seed, 10, seed % 3 != 0, seed % 3 != 1);
        // Where acks queue up behind a message too, each direction is sure only of a quarter of its link.
        assert!(it.seconds < if seed % 3 == 2 { 20.0 } else { 14.0 }, "{it:?}");
        assert!(it.worst_staleness < 0.3 && it.mean_queue < 0.05 && it.missed_share < 0.02, "{it:?}");
    });
}

#[test]
fn a_large_message_gets_its_share_of_a_link_that_states_would_fill() {
    for_seeds(1, |seed| {
        let it = crowd(seed, 200, false, true);
        assert!(it.seconds < 35.0 && it.worst_staleness < 2.0 && it.mean_queue < 0.08, "{it:?}");
    });
}

#[test]
fn forwarded_commands_leave_a_budget_to_states_and_messages() {
    let stream = stream().with_send_rate(30.0).with_budget(4000);
    let mut rig = Rig::new(1, stream, forwarding).with_seats(24, &delayed(30)).joined();
    let scene = Scene::new(&mut rig, 24);
    rig.server.broadcast(&numbered(1, 1000)).unwrap();
    rig.run(3.0, |rig, turn| scene.play(rig, turn));
    rig.run(1.0, |rig, turn| {
        scene.play(rig, turn);
        assert!(staleness(rig) < 1.0);
    });
    let Seat { client, .. } = &rig.seats[0];
    assert_eq!(client.receiver().entities().filter(|it| client.command_for(it.id()).is_some()).count(), 24);
    assert_eq!(rig.seats[0].messages().count(), 1);
}

#[test]
fn each_of_300_clients_takes_no_more_allocations_than_each_of_30() {
    let allocations_each = |count: usize| {
        let stream = stream().with_send_rate(30.0).with_hidden_by_default(true);
        let mut rig = Rig::new(1, stream, forwarding).with_seats(count, &delayed(20));
        rig.seats.iter_mut().for_each(|seat| seat.frames.next = Timestamp::ZERO);
        rig = rig.joined();
        let scene = Scene::new(&mut rig, count);
        for (place, peer) in rig.server.peers().collect::<Vec<_>>().into_iter().enumerate() {
            (0..3).for_each(|next| {
                rig.server.set_relevant(peer, scene.entities[(place + next) % count], true).unwrap()
            });
        }
        rig.server.broadcast(&numbered(1, 4)).unwrap();
        let used = allocation_counter::measure(|| rig.run(0.7, |rig, turn| scene.play(rig, turn)));
        assert!(rig.seats.iter().all(|seat| seat.messages().count() == 1));
        assert_eq!(rig.server.commands().filter(|(_, command)| !command.is_repeat()).count(), count);
        used.bytes_total / count as u64
    };
    let (few, many) = (allocations_each(30), allocations_each(300));
    assert!(many < few + few / 5, "{few} bytes each for few, and {many} for many");
}
