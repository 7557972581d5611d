//! Messages between the peers of a room.

mod entities;
mod faults;
mod queues;
mod random_play;

use snapwire::link::Conditions;
use snapwire::room::{DeliveryFailure, Event, Room, RoomConfig, RoomError};
use snapwire::{Config, Message, Recipient, Timestamp};

use crate::net::{Net, Shape, in_every_shape, ms};

/// A message of at least four bytes that begins with its number, and whose other bytes follow from that.
fn numbered(number: u32, length: usize) -> Message {
    let mut random = fastrand::Rng::with_seed(number.into());
    let mut bytes = vec![0; length.max(4)];
    random.fill(&mut bytes);
    bytes[..4].copy_from_slice(&number.to_le_bytes());
    Message::from_bytes(bytes).unwrap()
}

#[track_caller]
fn number_of(message: &Message) -> u32 {
    let number = u32::from_le_bytes(*message.as_bytes().first_chunk().unwrap());
    assert!(message.as_bytes() == numbered(number, message.as_bytes().len()).as_bytes(), "it is damaged");
    number
}

/// The numbers of the messages that a peer has had from another.
fn received(net: &Net, peer: &str, sender: &str) -> Vec<u32> {
    let number = |event: &Event| match event {
        Event::Message { from, message, .. } if from == sender => Some(number_of(message)),
        _ => None,
    };
    net.nodes[peer].events.iter().filter_map(number).collect()
}

#[derive(Debug, PartialEq)]
struct Failure {
    number: u32,
    to: String,
    reason: DeliveryFailure,
}

impl Failure {
    fn new(number: u32, to: &str, reason: DeliveryFailure) -> Self {
        Self { number, to: to.to_owned(), reason }
    }
}

/// What a peer was told of its own messages.
fn failures(net: &Net, peer: &str) -> Vec<Failure> {
    let failure = |event: &Event| match event {
        Event::Undelivered { to, message, reason, .. } => Some(Failure::new(number_of(message), to, *reason)),
        _ => None,
    };
    net.nodes[peer].events.iter().filter_map(failure).collect()
}

/// Peers "a", "b" and "c" that have met, and whose events so far are dropped.
fn trio(net: Net) -> Net {
    let mut net = net.with_box(&["a", "b", "c"]);
    net.nodes.values_mut().for_each(|node| node.events.clear());
    net
}

fn bad_link() -> Conditions {
    let late = Conditions::default().with_delay(ms(30)).with_jitter(ms(15));
    late.with_loss(0.3).with_duplication(0.1).with_reordering(0.1, ms(80))
}

#[test]
fn a_message_reaches_its_recipients_and_nobody_else() {
    in_every_shape(|shape| {
        let mut net = trio(Net::new(shape));
        net["b"].send("c", &numbered(1, 10)).unwrap();
        net["b"].send("a", &numbered(2, 10)).unwrap();
        net["b"].broadcast(&numbered(3, 10)).unwrap();
        net["a"].broadcast(&numbered(4, 10).unreliable()).unwrap();
        net["c"].send("b", &numbered(5, 5000).unreliable()).unwrap();
        net.run(1500);
        assert_eq!(["a", "b", "c"].map(|peer| received(&net, peer, "b")), [vec![2, 3], vec![], vec![1, 3]]);
        assert_eq!(["a", "b", "c"].map(|peer| received(&net, peer, "a")), [vec![], vec![4], vec![4]]);
        assert_eq!(["a", "b", "c"].map(|peer| received(&net, peer, "c")), [vec![], vec![5], vec![]]);
        for (peer, node) in &net.nodes {
            assert!(node.errors.is_empty() && failures(&net, peer).is_empty(), "{:?}", node.errors);
        }
    });
}

#[test]
fn once_the_channels_are_open_a_message_takes_no_longer_than_its_links() {
    in_every_shape(|shape| {
        let mut net = trio(Net::new(shape));
        net["b"].send("c", &numbered(0, 4)).unwrap();
        net.run(1000);
        net["b"].send("c", &Message::from_bytes(Vec::new()).unwrap()).unwrap();
        net.take_events("c");
        net.run(if shape.star { 120 } else { 60 });
        let events = net.take_events("c");
        assert!(matches!(&events[..], [Event::Message { message, .. }] if message.as_bytes().is_empty()));
    });
}

#[test]
fn a_message_to_a_peer_that_is_still_to_be_heard_comes_after_the_join() {
    in_every_shape(|shape| {
        let mut net = Net::with_conditions(shape, bad_link(), 3);
        ["a", "b", "c"].into_iter().for_each(|name| net.join(name));
        net["b"].broadcast(&numbered(1, 4)).unwrap();
        net["a"].send("c", &numbered(2, 4)).unwrap();
        net.run(4000);
        assert_eq!([received(&net, "c", "b"), received(&net, "c", "a")], [[1], [2]]);
        let events = net.take_events("c");
        for (place, event) in events.iter().enumerate() {
            if let Event::Message { from, .. } = event {
                assert!(events[..place].contains(&Event::PeerJoined(from.clone())), "{events:?}");
            }
        }
    });
}

#[test]
fn a_message_that_cannot_be_sent_is_refused_with_the_reason() {
    in_every_shape(|shape| {
        let mut net = trio(Net::new(shape));
        let (message, id) = (numbered(0, 4), net.id("b", "box"));
        for name in ["b", "nobody"] {
            let refusal = net["b"].send(name, &message);
            let reason = DeliveryFailure::Disconnected;
            assert!(
                matches!(refusal, Err(RoomError::Undeliverable { to, reason: why, .. }) if to == name && why == reason)
            );
        }
        net["b"].remove(id).unwrap();
        assert_eq!(net["b"].broadcast(&message.clone().about(id)), Err(RoomError::UnknownEntity));
        net["b"].leave();
        assert_eq!(net["b"].send("a", &message), Err(RoomError::Left));
    });
}

#[test]
fn the_last_messages_come_before_the_goodbye() {
    in_every_shape(|shape| {
        for leaver in ["a", "b"] {
            let mut net = trio(Net::new(shape));
            net.set_conditions(bad_link());
            net[leaver].broadcast(&numbered(1, 6000)).unwrap();
            net[leaver].broadcast(&numbered(2, 4).at_playback()).unwrap();
            net[leaver].leave();
            let deadline = net.time + ms(10_000);
            while !net[leaver].has_left() {
                assert!(net.time < deadline, "it never gets to leave");
                net.step();
            }
            assert_eq!(failures(&net, leaver), []);
            net.crash(leaver);
            net.run(2000);
            let events = &net.nodes["c"].events;
            let left = events.iter().position(|event| *event == Event::PeerLeft(leaver.into())).unwrap();
            assert_eq!(received(&net, "c", leaver), [1, 2]);
            assert!(!events[left..].iter().any(|event| matches!(event, Event::Message { .. })));
        }
    });
}

#[test]
fn peers_that_leave_together_do_not_wait_for_each_other() {
    in_every_shape(|shape| {
        let mut net = trio(Net::new(shape));
        for peer in ["a", "b", "c"] {
            net[peer].broadcast(&numbered(1, 4)).unwrap();
            net[peer].leave();
        }
        net.run(1500);
        assert!(net.nodes.values().all(|node| node.room.has_left()));
    });
}

#[test]
fn packets_of_messages_are_the_rooms_and_are_text_in_json() {
    in_every_shape(|shape| {
        let mut net = trio(Net::new(shape));
        net.log = Some(Vec::new());
        net["b"].broadcast(&numbered(1, 3000)).unwrap();
        net.run(1500);
        assert_eq!(received(&net, "c", "b"), [1]);
        for sent in net.log.unwrap() {
            assert_ne!(Recipient::of(&sent.packet), Recipient::Application);
            assert!(!shape.is_json() || serde_json::from_slice::<serde_json::Value>(&sent.packet).is_ok());
        }
    });
}

#[test]
fn a_link_without_messages_says_nothing_of_them() {
    let mut net = trio(Net::new(Shape::ALL[2]));
    net.log = Some(Vec::new());
    net["a"].send("b", &numbered(1, 4)).unwrap();
    net.run(1000);
    let mentions_messages = |text: &str| text.contains("$channel") || text.contains("sw-messages");
    let log = net.log.unwrap();
    let links = log.iter().filter(|sent| mentions_messages(str::from_utf8(&sent.packet).unwrap()));
    let ends: std::collections::BTreeSet<_> = links.flat_map(|sent| [&*sent.from, &*sent.to]).collect();
    assert_eq!(ends, ["a", "b"].into());
}

#[test]
fn a_loop_that_sleeps_until_the_timeout_repairs_a_loss_and_then_rests() {
    let config = |nonce| RoomConfig::mesh(Config::default().with_nonce(nonce));
    let mut rooms = [Room::new("a", &config(1)).unwrap(), Room::new("b", &config(2)).unwrap()];
    let peers = [rooms[0].add_peer("b").unwrap(), rooms[1].add_peer("a").unwrap()];
    rooms[0].send("b", &numbered(1, 4)).unwrap();
    let (mut now, mut has_lost, mut arrived_at, mut wakes) = (Timestamp::ZERO, false, None, 0);
    while now < Timestamp::from_millis(5000) {
        for me in 0..2 {
            while let Some(event) = rooms[me].poll_event(now) {
                arrived_at = arrived_at.or(matches!(event, Event::Message { .. }).then_some(now));
            }
            while let Some((_, packet)) = rooms[me].poll_transmit(now) {
                if packet[0] != 0x7f || std::mem::replace(&mut has_lost, true) {
                    rooms[1 - me].receive(peers[1 - me], now, &packet).unwrap();
                }
            }
        }
        now = now.max(rooms[0].poll_timeout().min(rooms[1].poll_timeout()));
        wakes += 1;
        assert!(wakes < 300, "it does not rest");
    }
    assert!(has_lost && arrived_at.is_some_and(|at| at < Timestamp::from_millis(600)), "{arrived_at:?}");
}
