//! Peers that crash, restart, lack messages or send nonsense.

use snapwire::room::DeliveryFailure::{Disconnected, Unsupported};
use snapwire::room::{Event, Room, RoomConfig, RoomError};
use snapwire::{PacketError, PacketKind, PeerId, ReceiveError, Receiver, Recipient, Sender};

use super::{Failure, failures, numbered, received, trio};
use crate::net::{Net, Sent, Shape, Wire, in_every_shape};

#[test]
fn a_message_to_a_peer_that_has_crashed_is_reported() {
    in_every_shape(|shape| {
        let mut net = trio(Net::new(shape));
        net.crash("c");
        net["b"].broadcast(&numbered(1, 4)).unwrap();
        net["b"].send("a", &numbered(2, 4)).unwrap();
        net.run(500);
        assert_eq!(received(&net, "a", "b"), [1, 2]);
        net.run(4500);
        assert_eq!(failures(&net, "b"), [Failure::new(1, "c", Disconnected)]);
        assert!(matches!(net["b"].send("c", &numbered(3, 4)), Err(RoomError::Undeliverable { .. })));
    });
}

#[test]
fn removing_a_peer_reports_what_it_was_still_to_get() {
    in_every_shape(|shape| {
        let mut net = trio(Net::new(shape));
        net["a"].send("c", &numbered(1, 4)).unwrap();
        net.forget("c");
        net.step();
        assert_eq!(failures(&net, "a"), [Failure::new(1, "c", Disconnected)]);
    });
}

#[test]
fn a_broadcast_reports_a_member_behind_a_broken_link() {
    let mut net = trio(Net::new(Shape::MESH));
    net.break_link("c", "b");
    net.run(5000);
    assert!(net["b"].members().any(|name| name == "c"));
    net["b"].broadcast(&numbered(1, 4)).unwrap();
    net.run(500);
    assert_eq!(failures(&net, "b"), [Failure::new(1, "c", Disconnected)]);
    net.heal();
    net.run(2000);
    net["b"].broadcast(&numbered(2, 4)).unwrap();
    net.run(500);
    assert_eq!((received(&net, "a", "b"), received(&net, "c", "b")), (vec![1, 2], vec![2]));
}

#[test]
fn what_a_relay_loses_in_a_restart_is_reported_to_its_sender() {
    let mut net = trio(Net::new(Shape::STAR));
    net.break_link("a", "c");
    net["b"].send("c", &numbered(1, 4)).unwrap();
    net["b"].broadcast(&numbered(2, 4)).unwrap();
    net.run(1000);
    net.join("a");
    net.heal();
    net.run(3000);
    assert_eq!(failures(&net, "b"), [Failure::new(1, "c", Disconnected), Failure::new(2, "a", Disconnected)]);
    net["b"].send("c", &numbered(3, 4)).unwrap();
    net.run(1000);
    assert_eq!(received(&net, "c", "b"), [3]);
}

#[test]
fn no_replay_repeats_a_message_whoever_has_restarted() {
    in_every_shape(|shape| {
        for restarted in [&[][..], &["b"], &["c"], &["a", "b", "c"]] {
            let mut net = Net::new(shape);
            net.log = Some(Vec::new());
            let mut net = trio(net);
            net["b"].broadcast(&numbered(1, 4)).unwrap();
            net["b"].broadcast(&numbered(2, 4).unreliable()).unwrap();
            net.run(1000);
            assert_eq!(received(&net, "c", "b").len(), 2);
            net.take_events("c");
            let log = net.log.take().unwrap();
            restarted.iter().for_each(|name| net.join(name));
            for _ in 0..2 {
                log.iter().for_each(|sent| net.replay(sent));
                net.run(3000);
            }
            net["b"].broadcast(&numbered(3, 4)).unwrap();
            net.run(1000);
            assert_eq!(received(&net, "c", "b"), [3], "after restarts of {restarted:?}");
        }
    });
}

/// A peer "old" that is linked to "a". Like the first release, it acknowledges notices that it does not know.
struct Elder {
    sender: Sender,
    receiver: Receiver,
    peer: PeerId,
}

impl Elder {
    fn join(net: &mut Net) -> Self {
        let config = net.shape.stream(0).with_nonce(77);
        let mut sender = Sender::new("old", &config).unwrap();
        sender.spawn("$to:a").unwrap();
        net["a"].add_peer("old").unwrap();
        Self { peer: sender.add_peer().unwrap(), sender, receiver: Receiver::new(&config).unwrap() }
    }

    /// Fails if it is sent anything but the packets of a stream.
    fn run(&mut self, net: &mut Net, millis: u64) {
        net.log = Some(Vec::new());
        net.watch(millis, |net| {
            for Sent { packet, .. } in net.log.replace(Vec::new()).unwrap().iter().filter(|it| it.to == "old")
            {
                match Recipient::of(packet) {
                    Recipient::Sender => self.sender.receive(self.peer, net.time, packet).unwrap(),
                    _ => assert_ne!(
                        self.receiver.receive(net.time, packet).unwrap().kind(),
                        PacketKind::Application
                    ),
                }
            }
            let (time, now, from) = (net.time, net.now("a"), net["a"].find_peer("old").unwrap());
            let states = std::iter::from_fn(|| self.sender.poll_transmit(time)).map(|(_, packet)| packet);
            for packet in states.chain(std::iter::from_fn(|| self.receiver.poll_transmit(time))) {
                net["a"].receive(from, now, &packet).unwrap();
            }
        });
    }
}

#[test]
fn a_peer_of_the_first_release_is_reported_and_sent_nothing_new() {
    in_every_shape(|shape| {
        let mut net = trio(Net::new(shape));
        let mut elder = Elder::join(&mut net);
        elder.run(&mut net, 1000);
        let sender = if shape.star { "b" } else { "a" };
        net[sender].broadcast(&numbered(1, 4)).unwrap();
        elder.run(&mut net, 5000);
        assert_eq!(failures(&net, sender), [Failure::new(1, "old", Unsupported)]);

        net[sender].broadcast(&numbered(2, 4)).unwrap();
        elder.run(&mut net, 300);
        assert_eq!(failures(&net, sender)[1..], [Failure::new(2, "old", Unsupported)]);
        assert_eq!(received(&net, "c", sender), [1, 2]);
        let refusal = net["a"].send("old", &numbered(3, 4));
        assert!(matches!(refusal, Err(RoomError::Undeliverable { reason: Unsupported, .. })));
        assert!(net["a"].members().any(|name| name == "old"));
    });
}

#[test]
fn a_peer_that_restarts_in_a_newer_release_gets_messages() {
    let mut net = trio(Net::new(Shape::STAR));
    let mut elder = Elder::join(&mut net);
    net["a"].send("old", &numbered(1, 4)).unwrap();
    elder.run(&mut net, 5000);
    net.join("old");
    net.run(2000);
    net["b"].send("old", &numbered(2, 4)).unwrap();
    net.run(500);
    assert_eq!((received(&net, "old", "a"), received(&net, "old", "b")), (vec![], vec![2]));
}

/// Restarts "b" as a peer that takes itself for a relay, and has it pass on a message of a spoke named "c".
fn pass_on_as_false_relay(net: &mut Net) {
    let stream = net.shape.stream(0);
    let room = |name, nonce| Room::new(name, &RoomConfig::star(stream.clone().with_nonce(nonce), "b"));
    let (mut liar, mut spoke) = (room("b", 5).unwrap(), room("c", 6).unwrap());
    liar.add_peer("a").unwrap();
    let (to_spoke, to_liar) = (liar.add_peer("c").unwrap(), spoke.add_peer("b").unwrap());
    net.node("b").room = liar;
    net.break_link("b", "c");
    net.break_link("c", "b");
    net.run(2000);
    spoke.broadcast(&numbered(1, 4)).unwrap();
    net.log = Some(Vec::new());
    net.watch(2000, |net| {
        let now = net.now("b");
        for sent in net.log.replace(Vec::new()).unwrap().iter().filter(|it| it.from == "b" && it.to == "c") {
            spoke.receive(to_liar, now, &sent.packet).unwrap();
        }
        while let Some((_, packet)) = spoke.poll_transmit(now) {
            net["b"].receive(to_spoke, now, &packet).unwrap();
        }
    });
}

#[test]
fn no_peer_can_send_in_the_name_of_another() {
    for shape in [Shape::MESH, Shape::STAR] {
        let mut net = trio(Net::new(shape));
        pass_on_as_false_relay(&mut net);
        assert!(received(&net, "a", "c").is_empty() && received(&net, "c", "c").is_empty());
        if shape.star {
            // To a relay, the name in a message is that of its recipient.
            assert_eq!(received(&net, "c", "b"), [1]);
        } else {
            let errors = &net.nodes["a"].errors;
            assert!(matches!(
                errors[..],
                [RoomError::Receive(ReceiveError::Binary(PacketError::Malformed(_)))]
            ));
        }
    }
}

/// The packet of the next message from "b" to "a", which is lost.
fn intercept(net: &mut Net) -> Vec<u8> {
    net["b"].broadcast(&numbered(0, 4)).unwrap();
    net.run(1000);
    let id = net.id("b", "box");
    net["b"].broadcast(&numbered(1, 4).about(id).at_playback()).unwrap();
    net.break_link("b", "a");
    net.log = Some(Vec::new());
    net.step();
    net.heal();
    let is_wanted =
        |sent: &Sent| sent.to == "a" && (sent.packet[0] == 0x7f || sent.packet.starts_with(br#"{"t":"sw-m"#));
    net.log.take().unwrap().into_iter().find(is_wanted).unwrap().packet.to_vec()
}

#[test]
fn a_damaged_packet_is_refused_and_its_message_comes_again() {
    in_every_shape(|shape| {
        let mut net = trio(Net::new(shape));
        let packet = intercept(&mut net);
        let (now, from) = (net.now("a"), net["a"].find_peer("b").unwrap());
        let start = if shape.is_json() { 27 } else { 1 };
        for place in start..packet.len() {
            let mut flipped = packet.clone();
            flipped[place] ^= 4;
            for damaged in [&flipped, &packet[..place]] {
                assert!(matches!(net["a"].receive(from, now, damaged), Err(RoomError::Receive(_))));
            }
        }
        net.run(1500);
        assert_eq!([received(&net, "a", "b"), received(&net, "c", "b")], [[0, 1], [0, 1]]);
    });
}

#[test]
fn a_peer_that_sends_nonsense_with_a_right_check_costs_the_others_nothing() {
    for seed in 0..40 {
        let shape = Shape { wire: Wire::Version2, star: seed % 2 == 0 };
        let mut net = trio(Net::new(shape));
        let (packet, mut random) = (intercept(&mut net), fastrand::Rng::with_seed(seed));
        let (now, from) = (net.now("a"), net["a"].find_peer("b").unwrap());
        let mut refusals = 0;
        for _ in 0..200 {
            let mut body = packet[..packet.len() - 4].to_vec();
            (0..3).for_each(|_| body[random.usize(5..packet.len() - 4)] ^= 1 << random.u8(..8));
            body.extend(crc32fast::hash(&body).to_le_bytes());
            refusals += u32::from(net["a"].receive(from, now, &body).is_err());
        }
        net["a"].send("c", &numbered(2, 4)).unwrap();
        net["c"].send("a", &numbered(3, 4)).unwrap();
        net.run(600);
        assert!(refusals > 0 && net.nodes["c"].errors.is_empty());
        assert_eq!([received(&net, "c", "a"), received(&net, "a", "c")], [[2], [3]]);
        assert!(!net.nodes["c"].events.iter().any(|event| matches!(event, Event::PeerLeft(_))));
    }
}
