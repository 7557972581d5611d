//! Joining, being refused, timing out and saying goodbye.

use snapwire::endpoint::{Client, ClientEvent, DatagramError, DisconnectReason, EndpointConfig, ServerEvent};
use snapwire::fields::{Key, Kind, Schema};
use snapwire::limits::MAX_MESSAGE_BYTES;
use snapwire::{MessageError, Timestamp};

use crate::support::*;

/// Why an end has left, and the numbers of the messages that it could not deliver.
#[derive(Debug, PartialEq)]
struct Ending(DisconnectReason, Vec<u32>);

fn client_ending(seat: &Seat) -> Option<Ending> {
    let ClientEvent::Left { reason, undelivered, .. } = seat.events.last()? else { return None };
    Some(Ending(reason.clone(), undelivered.iter().map(number_of).collect()))
}

fn server_ending(rig: &Rig) -> Option<Ending> {
    rig.events.iter().find_map(|event| {
        let ServerEvent::Left { reason, undelivered, .. } = event else { return None };
        Some(Ending(reason.clone(), undelivered.iter().map(number_of).collect()))
    })
}

fn one_client() -> Rig {
    Rig::new(1, stream(), plain).with_seats(1, &delayed(30)).joined()
}

#[test]
fn a_client_joins_once_and_stays_however_idle_and_bad_the_link() {
    for_seeds(10, |seed| {
        let mut rig = Rig::new(seed, stream(), plain).with_seats(1, &awful_link());
        rig.wait(12.0);
        assert_eq!(rig.events, [ServerEvent::Joined(rig.peer(0))]);
        assert_eq!(rig.seats[0].events, [ClientEvent::Joined]);
    });
}

#[test]
fn a_client_that_nobody_answers_times_out() {
    let mut rig = Rig::new(1, stream(), plain).with_seats(1, &dead_link());
    rig.client(0).send(&numbered(1, 4)).unwrap();
    rig.wait(4.9);
    assert_eq!(rig.seats[0].events, []);
    rig.wait(0.2);
    assert_eq!(client_ending(&rig.seats[0]), Some(Ending(DisconnectReason::TimedOut, vec![1])));
}

#[test]
fn both_ends_time_out_and_give_back_what_they_held() {
    let mut rig = one_client();
    let (car, peer) = (rig.server.spawn("car").unwrap(), rig.peer(0));
    rig.server.set_controller(car, Some(peer)).unwrap();
    rig.wait(0.5);
    rig.seats[0].set_links(&dead_link());
    rig.server.send(peer, &numbered(1, 4)).unwrap();
    rig.client(0).send(&numbered(2, 4)).unwrap();
    rig.wait(4.7);
    assert_eq!([server_ending(&rig), client_ending(&rig.seats[0])], [None, None]);
    rig.wait(0.4);
    assert_eq!(server_ending(&rig), Some(Ending(DisconnectReason::TimedOut, vec![1])));
    assert_eq!(client_ending(&rig.seats[0]), Some(Ending(DisconnectReason::TimedOut, vec![2])));
    assert!(matches!(rig.events.last(), Some(ServerEvent::Left { entities, .. }) if *entities == [car]));
    assert_eq!(rig.server.controller(car), None);
    assert_eq!(rig.server.send(peer, &numbered(3, 4)), Err(MessageError::NotConnected));
    assert_eq!(rig.client(0).send(&numbered(3, 4)), Err(MessageError::NotConnected));
}

#[test]
fn a_server_that_closes_says_goodbye_and_lets_nobody_in() {
    let mut rig = one_client();
    assert!(!rig.server.is_closed());
    rig.server.broadcast(&numbered(1, 4)).unwrap();
    rig.server.close();
    assert!(!rig.server.is_closed());
    rig.add_seat(&delayed(30));
    rig.wait(0.5);
    assert!(rig.server.is_closed());
    assert_eq!(rig.seats[0].messages().map(number_of).collect::<Vec<_>>(), [1]);
    assert_eq!(client_ending(&rig.seats[0]), Some(Ending(DisconnectReason::ClosedByPeer, vec![])));
    let refusal = DisconnectReason::Refused("the server is shutting down".to_owned());
    assert_eq!(client_ending(&rig.seats[1]), Some(Ending(refusal, vec![])));
}

#[test]
fn a_session_outlasts_an_outage_in_which_the_numbers_of_datagrams_come_round() {
    let mut rig = Rig::new(1, stream(), |it| plain(it).with_timeout(ms(3_600_000)));
    rig = rig.with_seats(1, &delayed(30)).joined();
    let now = rig.frames.clock(rig.now);
    let [first, second] = [100_000, 100_001].map(|skipped| rig.later_datagram(0, skipped));
    assert_eq!(rig.server.receive(0, now, &first), Err(snapwire::PacketError::Damaged.into()));
    for datagram in [first, second] {
        assert_eq!(rig.server.receive(0, now + ms(1_800_000), &datagram), Ok(()));
    }
    assert_eq!(rig.server.stats(rig.peer(0)).unwrap().duplicate, 0);
}

#[test]
fn a_goodbye_comes_after_the_last_message_however_long_that_takes() {
    for_seeds(4, |seed| {
        let link = usual_link().with_rate_limit(30_000, 10_000);
        let mut rig = Rig::new(seed, stream(), plain).with_seats(1, &link).joined();
        let (last, ball) = (numbered(1, MAX_MESSAGE_BYTES), rig.server.spawn("ball").unwrap());
        if seed % 2 == 0 {
            rig.client(0).send(&last).unwrap();
            rig.client(0).leave();
        } else {
            rig.server.broadcast(&last).unwrap();
            rig.server.disconnect(rig.peer(0)).unwrap();
        }
        let play = |rig: &mut Rig, _| rig.server.set_state(ball, restless(&mut rig.random)).unwrap();
        let took = rig.run_until(40.0, |rig| client_ending(&rig.seats[0]).is_some(), play);
        println!("it took {took} s");
        let endings = [server_ending(&rig).unwrap(), client_ending(&rig.seats[0]).unwrap()];
        if seed % 2 == 0 {
            assert_eq!(
                endings,
                [
                    Ending(DisconnectReason::ClosedByPeer, vec![]),
                    Ending(DisconnectReason::ClosedLocally, vec![])
                ]
            );
        } else {
            assert_eq!(
                endings,
                [
                    Ending(DisconnectReason::ClosedLocally, vec![1]),
                    Ending(DisconnectReason::ClosedByPeer, vec![])
                ]
            );
        }
        assert!(rig.messages().chain(rig.seats[0].messages()).eq([&last]));
    });
}

#[test]
fn goodbyes_that_cross_end_the_session_at_once() {
    let mut rig = one_client();
    rig.client(0).leave();
    rig.server.disconnect(rig.peer(0)).unwrap();
    rig.wait(0.3);
    assert_eq!(client_ending(&rig.seats[0]), Some(Ending(DisconnectReason::ClosedLocally, vec![])));
}

#[test]
fn a_client_that_is_turned_away_as_it_joins_is_told_why() {
    for_seeds(10, |seed| {
        let mut rig = Rig::new(seed, stream(), plain).with_seats(1, &usual_link());
        rig.run(3.0, |rig, _| {
            if let Some(peer) = rig.find_peer(0) {
                rig.server.send(peer, &numbered(1, 4)).unwrap();
                rig.server.disconnect(peer).unwrap();
            }
        });
        assert!(rig.seats[0].messages().eq([&numbered(1, 4)]));
        assert_eq!(client_ending(&rig.seats[0]), Some(Ending(DisconnectReason::ClosedByPeer, vec![])));
    });
}

#[test]
fn a_new_client_at_an_address_replaces_the_old_even_on_a_full_server() {
    let mut rig = Rig::new(1, stream().with_max_peers(1), plain).with_seats(1, &delayed(30)).joined();
    let old = rig.peer(0);
    rig.restart_client(0);
    rig = rig.joined();
    assert_eq!(server_ending(&rig), Some(Ending(DisconnectReason::Replaced, vec![])));
    assert_ne!(rig.peer(0), old);
}

#[test]
fn a_client_that_cannot_play_is_refused_with_the_reason() {
    let mut fields = Schema::new();
    let _: Key<bool> = fields.add("alive", Kind::Bool).unwrap();
    let refusal = |mut rig: Rig, config: EndpointConfig| {
        rig.add_seat(&usual_link());
        rig.seats.last_mut().unwrap().client = Client::new(&config).unwrap();
        rig.wait(2.0);
        assert_eq!(rig.server.peers().count(), rig.seats.len() - 1);
        client_ending(rig.seats.last().unwrap()).unwrap().0.to_string()
    };
    assert!(refusal(one_client(), plain(stream()).with_tick_rate(30.0)).contains("tick rate"));
    assert!(refusal(one_client(), Controls::new().config(stream())).contains("\"steer\""));
    assert!(refusal(one_client(), plain(stream().with_fields(fields))).contains("alive"));
    let full = Rig::new(1, stream().with_max_peers(1), plain).with_seats(1, &delayed(30)).joined();
    assert!(refusal(full, plain(stream())).contains("limit of 1 clients"));
}

#[test]
fn a_flood_of_hellos_from_one_address_keeps_nobody_out() {
    let mut rig = Rig::new(1, stream(), plain).with_seats(2, &delayed(100));
    rig.seats[1].set_links(&dead_link());
    let hello =
        |nonce| Client::new(&plain(stream().with_nonce(nonce))).unwrap().poll_transmit(Timestamp::ZERO);
    let mut hellos = (0..).map_while(hello);
    let flood = |rig: &mut Rig, _| {
        let now = rig.frames.clock(rig.now);
        hellos.by_ref().take(150).for_each(|hello| rig.server.receive(1, now, &hello).unwrap());
    };
    rig.run_until(0.6, |rig| rig.seats[0].client.is_connected(), flood);
    assert_eq!(rig.server.peers().count(), 1);
}

#[test]
fn a_late_ticket_from_an_earlier_server_does_not_keep_a_client_out() {
    let mut rig = Rig::new(1, stream(), plain).with_seats(1, &delayed(30));
    rig.wait_until(1.0, |rig| !rig.seats[0].sent_down.is_empty());
    let old_ticket = rig.seats[0].sent_down[0].datagram.clone();
    rig.restart_server();
    rig.wait_until(1.0, |rig| rig.find_peer(0).is_some());
    let now = rig.seats[0].frames.clock(rig.now);
    assert!(!rig.client(0).is_connected());
    rig.client(0).receive(now, &old_ticket).unwrap();
    rig.wait(1.0);
    assert!(rig.client(0).is_connected());
}

#[test]
fn replays_of_every_datagram_disturb_nothing() {
    let configure = |stream| Controls::new().config(stream).with_tick_rate(240.0);
    let (mut rig, controls) =
        (Rig::new(1, stream(), configure).with_seats(1, &usual_link()), Controls::new());
    let (ball, mut sent) = (rig.server.spawn("ball").unwrap(), 0);
    let mut play = |rig: &mut Rig, turn| {
        let tick = rig.server.tick_number();
        if turn == Turn::Server {
            for (_, command) in rig.server.commands().filter(|(_, command)| !command.is_repeat()) {
                assert_eq!(controls.read(command), Controls::input(0, tick));
            }
            return rig.server.set_state(ball, at([tick as f32, 0.0, 0.0])).unwrap();
        }
        controls.drive(0, rig.client(0));
        if rig.client(0).tick_number().is_multiple_of(100) && rig.client(0).send(&numbered(sent, 4)).is_ok() {
            rig.server.broadcast(&numbered(sent, 4)).unwrap();
            sent += 1;
        }
    };
    rig.run(1.0, &mut play);
    rig.restart_client(0);
    // That is long enough for the low bits of a tick to come round, and some datagrams have yet to arrive at all.
    rig.run(18.0, &mut play);
    let (joins, peer) = (rig.events.len() - rig.messages().count(), rig.peer(0));
    let Seat { up, down, sent_up, sent_down, .. } = &mut rig.seats[0];
    sent_up.iter().for_each(|sent| up.send(rig.now, sent.datagram.clone()));
    sent_down.iter().for_each(|sent| down.send(rig.now, sent.datagram.clone()));
    rig.run(3.0, &mut play);

    assert_eq!((rig.events.len() - rig.messages().count(), rig.peer(0)), (joins, peer));
    assert!(rig.messages().map(number_of).is_sorted_by(|a, b| a < b));
    assert!(rig.seats[0].messages().map(number_of).is_sorted_by(|a, b| a < b));
    assert!(!rig.seats[0].events.iter().any(|event| matches!(event, ClientEvent::Removed { .. })));
    let seen = rig.seats[0].client.receiver().find("ball").unwrap().body::<snapwire::D3>().unwrap();
    assert!(rig.server.tick_number() as f32 - seen.position[0] < 40.0);
    assert!(!rig.seats[0].errors.iter().any(|error| matches!(error, DatagramError::TooEarly(_))));
}
