//! A game moves from one version of the binary format to the next in steps.

use snapwire::fields::{Schema, Value};
use snapwire::{
    Config, Format, PacketError, PeerId, Profile, Receiver, Recipient, SendError, Sender, Timestamp,
};

use crate::support::*;

/// The version that an opening packet gives.
fn version_of(opening: &[u8]) -> u8 {
    assert_eq!(opening[0], 1, "the packet opens a stream");
    opening[1]
}

/// A sender of version 2, and its peers' receivers.
struct Host {
    sender: Sender,
    config: Config,
    peers: Vec<(PeerId, Receiver)>,
    now: Timestamp,
}

impl Host {
    fn new(config: Config) -> Self {
        Self {
            sender: Sender::new("host", &config).unwrap(),
            config,
            peers: Vec::new(),
            now: Timestamp::ZERO,
        }
    }

    fn join(&mut self, format: Format) {
        self.peers
            .push((self.sender.add_peer_with_format(format).unwrap(), Receiver::new(&self.config).unwrap()));
    }

    fn step(&mut self) {
        while let Some((to, packet)) = self.sender.poll_transmit(self.now) {
            let (_, receiver) = self.peers.iter_mut().find(|(peer, _)| *peer == to).unwrap();
            receiver.receive(self.now, &packet).unwrap();
        }
        for (peer, receiver) in &mut self.peers {
            while let Some(reply) = receiver.poll_transmit(self.now) {
                self.sender.receive(*peer, self.now, &reply).unwrap();
            }
        }
        self.now += TICK;
    }
}

#[test]
fn a_binary_receiver_reads_either_version() {
    for (version, sending) in (1..).zip(versions(Profile::default())) {
        in_both_versions(|receiving| {
            let mut pair = Pair::new(&sending);
            pair.receiver = Receiver::new(&receiving).unwrap();
            let entity = pair.sender.spawn("a").unwrap();
            assert_eq!(version_of(&pair.packet_of(entity, moving(0.0))), version);
            pair.run(1.0, |pair| pair.set(entity, moving(pair.seconds())));
            pair.set(entity, standing(7.0));
            pair.settle();
            assert_eq!(pair.x("a"), 7.0);
            assert!(pair.receiver.stats().round_trip.is_some());
            assert_eq!(pair.sender.stats(pair.peer).unwrap().refused + pair.receiver.stats().refused, 0);
        });
    }
}

#[test]
fn a_receiver_follows_a_sender_that_restarts_in_the_other_version_with_the_same_nonce() {
    for resets_clock in [false, true] {
        let (mut pair, _) = Pair::with_entity(&Config::default().with_nonce(1), standing(0.0));
        let runs = [version_2(), Config::default().with_nonce(2), version_2().with_nonce(2)];
        for (x, config) in (1u8..).zip(runs) {
            pair.wait(2.0);
            pair.seen.clear();
            pair.sender = Sender::new("host", &config).unwrap();
            pair.peer = pair.sender.add_peer().unwrap();
            if resets_clock {
                pair.skew += pair.now.since(Timestamp::ZERO);
                pair.now = Timestamp::ZERO;
                pair.up = snapwire::link::Link::new(&network(0, 0, 0.0), 0).unwrap();
                pair.down = snapwire::link::Link::new(&network(0, 0, 0.0), 0).unwrap();
            }
            pair.spawn("a", standing(x.into()));
            pair.wait(0.7);
            assert_eq!(pair.seen, [Seen::Restarted, Seen::Removed("a".into()), Seen::Spawned("a".into())]);
            assert!(pair.x("a") == f32::from(x) && pair.sender.is_acknowledged(pair.peer));
        }
    }
}

#[test]
fn each_peer_is_sent_its_own_version() {
    let mut sender = Sender::new("host", &version_2()).unwrap();
    let [older, newer] =
        [Format::Binary, Format::BinaryV2].map(|format| sender.add_peer_with_format(format).unwrap());
    let openings = std::iter::from_fn(|| sender.poll_transmit(Timestamp::ZERO));
    assert_eq!(
        openings.map(|(peer, packet)| (peer, version_of(&packet))).collect::<Vec<_>>(),
        [(older, 1), (newer, 2)]
    );
}

#[test]
fn a_format_that_the_sender_cannot_serve_is_refused_by_name() {
    for (config, format) in
        [(Config::default(), Format::BinaryV2), (Config::json(), Format::Binary), (version_2(), Format::Json)]
    {
        let refusal = Sender::new("host", &config).unwrap().add_peer_with_format(format);
        assert!(matches!(refusal, Err(SendError::Setting(error)) if error.name == "format"));
    }
}

#[test]
fn peers_of_both_versions_see_the_same_as_older_ones_come_and_go() {
    let schema: Schema = serde_json::from_str(r#"{"health":{"int":[0,100]}}"#).unwrap();
    let (health, mut host) =
        (schema.key::<i64>("health").unwrap(), Host::new(version_2().with_fields(schema)));
    host.join(Format::BinaryV2);
    let sleeper = host.sender.spawn("sleeper").unwrap();
    host.sender.set_state(sleeper, host.now, standing(4.0).with_asleep(true)).unwrap();
    let mut entities = [0, 1, 2, 3].map(|kind| host.sender.spawn(&kind.to_string()).unwrap());
    for tick in 0..200 {
        let reborn = tick as usize / 7 % 4;
        if tick % 7 == 0 {
            host.sender.despawn(entities[reborn]).unwrap();
            entities[reborn] = host.sender.spawn(&reborn.to_string()).unwrap();
        }
        for (kind, entity) in (0..).zip(entities) {
            host.sender.set_state(entity, host.now, random::flight(kind, 0.0, tick as f32 * 0.016)).unwrap();
            host.sender.set_field(entity, health, tick / 3).unwrap();
        }
        // The older peer joins in the middle of a tick, after the last one has left.
        match tick % 30 {
            10 => host.join(Format::Binary),
            29 => host.sender.remove_peer(host.peers.pop().unwrap().0).unwrap(),
            _ => {}
        }
        host.step();
        for name in ["sleeper", "0", "1", "2", "3"] {
            let [newer, older] = [host.peers.first(), host.peers.last()].map(|peer| {
                let replica = peer.unwrap().1.find(name).unwrap();
                (*replica.state(), replica.captured_at(), replica.fields().get(health))
            });
            assert_eq!(newer, older, "{name} in tick {tick}");
            assert!(name == "sleeper" || newer.2 == Some(tick / 3));
        }
    }
}

#[test]
fn whatever_a_sender_accepts_reaches_the_peers_of_both_versions() {
    // Version 1 spells fields out in JSON, which is far longer.
    let names: Vec<_> = (0..8).map(|number| format!("a_field_with_a_long_name_{number}")).collect();
    let declared: Vec<_> = names.iter().map(|name| format!(r#""{name}":"text""#)).collect();
    let schema: Schema = serde_json::from_str(&format!("{{{}}}", declared.join(","))).unwrap();
    let mut host = Host::new(version_2().with_fields(schema));
    [Format::BinaryV2, Format::Binary].into_iter().for_each(|format| host.join(format));
    let (entity, text) = (host.sender.spawn("a").unwrap(), "\u{1}".repeat(30));
    let accepted = names
        .iter()
        .filter(|name| host.sender.set_field(entity, name.as_str(), Value::Text(&text)).is_ok())
        .count();
    (0..60).for_each(|_| host.step());
    for (peer, receiver) in &host.peers {
        assert!(host.sender.is_acknowledged(*peer));
        assert_eq!(receiver.find("a").unwrap().fields().to_json().matches("a_field").count(), accepted);
    }
    assert!(accepted > 0);
}

#[test]
fn an_opening_in_a_later_version_is_answered_with_the_versions_that_are_read() {
    in_both_versions(|config| {
        let (mut pair, entity) = Pair::with_entity(&config, standing(1.0));
        pair.acknowledge();
        // Every version keeps its number and the stream's nonce in these places.
        let later = [1, 3, 0xaa, 0xbb, 0xcc, 0xdd, 0x12, 0x34];
        for _ in 0..3 {
            assert_eq!(pair.receiver.receive(pair.now, &later).unwrap_err(), PacketError::Version(3).into());
        }
        assert_eq!(pair.receiver.poll_timeout(), Some(pair.now));
        let replies = pair.replies();
        // The last byte is `number(3)` of a mask with bits 1 and 2.
        assert_eq!(replies, [&[12, 0xaa, 0xbb, 0xcc, 0xdd, 0b1101][..]]);
        assert_eq!(Recipient::of(&replies[0]), Recipient::Sender);

        // The stream that was running goes on, even if its sender gets the reply.
        pair.deliver_replies(&replies);
        pair.set(entity, standing(2.0));
        pair.settle();
        assert_eq!((pair.x("a"), &pair.seen[..]), (2.0, &[][..]));
    });
}
