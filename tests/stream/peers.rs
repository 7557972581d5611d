//! One sender with many peers, on threads, and both directions on one socket.

use snapwire::{Bytes, Config, D3, PeerId, ReceiveError, Receiver, Recipient, SendError, Sender, Timestamp};

use crate::support::*;

struct Host {
    sender: Sender,
    receivers: Vec<Receiver>,
    now: Timestamp,
}

impl Host {
    fn new(config: &Config) -> Self {
        Self { sender: Sender::new("host", config).unwrap(), receivers: Vec::new(), now: Timestamp::ZERO }
    }

    fn join(&mut self, config: &Config) -> PeerId {
        self.receivers.push(Receiver::new(config).unwrap());
        self.sender.add_peer().unwrap()
    }

    fn poll(&mut self) -> Vec<(PeerId, Bytes)> {
        std::iter::from_fn(|| self.sender.poll_transmit(self.now)).collect()
    }

    fn deliver(&mut self, packets: &[(PeerId, Bytes)]) {
        for (peer, packet) in packets {
            let receiver = &mut self.receivers[peer.index()];
            receiver.receive(self.now, packet).unwrap();
            while let Some(reply) = receiver.poll_transmit(self.now) {
                self.sender.receive(*peer, self.now, &reply).unwrap();
            }
        }
        self.now += TICK;
    }

    fn step(&mut self) {
        let packets = self.poll();
        self.deliver(&packets);
    }

    fn seen_by(&self, peer: PeerId) -> Vec<(&str, f32)> {
        let entities = self.receivers[peer.index()].entities();
        entities.map(|entity| (entity.name(), entity.body::<D3>().unwrap().position[0])).collect()
    }
}

#[test]
fn a_late_joiner_with_another_filter_needs_only_its_own_packets() {
    in_every_format(|config| {
        let mut host = Host::new(&config);
        let entities = ["a", "b", "c"].map(|name| host.sender.spawn(name).unwrap());
        let advance = |host: &mut Host, x: f32| {
            entities.iter().for_each(|&entity| host.sender.set_state(entity, host.now, moving(x)).unwrap());
            host.step();
        };
        let first = host.join(&config);
        host.sender.set_relevant(first, entities[2], false).unwrap();
        [1.0, 2.0].into_iter().for_each(|x| advance(&mut host, x));
        let second = host.join(&config);
        host.sender.set_relevant(second, entities[0], false).unwrap();
        for x in [3.0, 4.0, 5.0] {
            advance(&mut host, x);
            assert_eq!(host.seen_by(first), [("a", x), ("b", x)]);
            assert_eq!(host.seen_by(second), [("b", x), ("c", x)]);
        }
    });
}

#[test]
fn a_hundred_peers_that_each_lose_other_packets_all_follow() {
    in_every_format(|config| {
        let mut host = Host::new(&config);
        let peers: Vec<_> = (0..100).map(|_| host.join(&config)).collect();
        let entity = host.sender.spawn("a").unwrap();
        for tick in 1..=50 {
            host.sender.set_state(entity, host.now, moving(tick as f32)).unwrap();
            let hears = |peer: &PeerId| tick % (peer.index() % 40 + 1) == 0;
            let packets: Vec<_> = host.poll().into_iter().filter(|(peer, _)| hears(peer)).collect();
            host.deliver(&packets);
            assert!(
                peers
                    .iter()
                    .filter(|peer| hears(peer))
                    .all(|&peer| host.seen_by(peer) == [("a", tick as f32)])
            );
        }
    });
}

#[test]
fn a_removed_peer_gets_nothing_and_its_handle_is_dead() {
    in_both_versions(|config| {
        let mut sender = Sender::new("host", &config).unwrap();
        let (old, entity) = (sender.add_peer().unwrap(), sender.spawn("a").unwrap());
        sender.remove_peer(old).unwrap();
        assert_eq!(sender.poll_transmit(Timestamp::ZERO), None);
        let new = sender.add_peer().unwrap();
        assert_eq!(sender.poll_transmit(Timestamp::ZERO).unwrap().0, new);
        assert_eq!(sender.set_relevant(old, entity, false), Err(SendError::UnknownPeer));
        assert_eq!(sender.receive(old, Timestamp::ZERO, &[]), Err(ReceiveError::UnknownPeer));
        assert_eq!(sender.stats(old), None);
    });
}

#[test]
fn outboxes_on_threads_give_the_same_packets_as_polling() {
    in_every_format(|config| {
        let mut hosts = [(); 2].map(|()| Host::new(&config));
        for host in &mut hosts {
            (0..3).for_each(|_| _ = host.join(&config));
            (0..20).for_each(|index| drop(host.sender.spawn(&index.to_string())));
        }
        for tick in 0..20 {
            for (index, host) in (0..20u8).flat_map(|index| [(index, 0), (index, 1)]) {
                let Host { sender, now, .. } = &mut hosts[host];
                let state = random::flight(index % 4, index.into(), tick as f32 * 0.016);
                sender.set_state(sender.find(&index.to_string()).unwrap(), *now, state).unwrap();
            }
            let [polling, threaded] = &mut hosts;
            let packets: Vec<_> = std::thread::scope(|scope| {
                let outboxes = threaded.sender.outboxes(threaded.now);
                let threads: Vec<_> = outboxes
                    .map(|outbox| {
                        scope.spawn(|| std::iter::repeat(outbox.peer()).zip(outbox).collect::<Vec<_>>())
                    })
                    .collect();
                threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
            });
            assert!(packets.len() >= 3 && packets == polling.poll());
            hosts.iter_mut().for_each(|host| host.deliver(&packets));
        }
    });
}

#[test]
fn both_directions_share_one_socket() {
    in_every_format(|config| {
        let mut ends = [1.0, 2.0].map(|x| {
            let mut end = Pair::new(&config.clone().with_nonce(x as u32));
            end.spawn("a", standing(x));
            end
        });
        for (from, to) in [(0, 1), (1, 0)].into_iter().cycle().take(40) {
            for packet in [ends[from].transmit(), ends[from].replies()].concat() {
                match Recipient::of(&packet) {
                    Recipient::Sender => ends[to].deliver_replies(&[packet]),
                    Recipient::Receiver => _ = ends[to].deliver(&packet),
                    other => panic!("{other:?}"),
                }
            }
        }
        assert_eq!((ends[0].x("a"), ends[1].x("a")), (2.0, 1.0));
        assert!(ends.iter().all(|end| end.sender.is_acknowledged(end.peer)));
        assert!(ends.iter().all(|end| end.receiver.stats().round_trip.is_some()));
    });
    for packet in [&[0x10, 1][..], &[0x1f], &[], br#"{"t":"chat"}"#] {
        assert_eq!(Recipient::of(packet), Recipient::Application);
    }
}
