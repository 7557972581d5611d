//! Version 2 refuses a flipped bit or a stray packet, and is left with no wrong state.

use fastrand::Rng;
use snapwire::{Bytes, Config, EntityId, PacketKind, Receiver, Sender, Stats, Timestamp};

use crate::support::*;

/// A stream of flying bodies and movers, whose states follow from their capture times.
struct Flight {
    pair: Pair,
    config: Config,
    entities: Vec<EntityId>,
    /// Tells the states of one run from those of another.
    phase: f32,
}

impl Flight {
    fn new(config: &Config, entities: usize, phase: f32) -> Self {
        let mut pair = Pair::new(config);
        Self { entities: pair.spawn_many(entities), pair, config: config.clone(), phase }
    }

    fn state(&self, number: usize, at: Timestamp) -> snapwire::NetState {
        random::flight(number as u8 % 4, self.phase + number as f32, at.since(Timestamp::ZERO).as_secs_f32())
    }

    /// Moves everything, and returns the tick's packets.
    fn advance(&mut self) -> Vec<Bytes> {
        for &entity in &self.entities {
            self.pair.set(entity, self.state(entity.index(), self.pair.now));
        }
        self.pair.transmit()
    }

    /// A tick without faults. Returns what the sender sent.
    fn tick(&mut self) -> Vec<Bytes> {
        let packets = self.advance();
        packets.iter().for_each(|packet| _ = self.pair.deliver(packet));
        self.pair.acknowledge();
        packets
    }

    #[track_caller]
    fn assert_true(&self) {
        for replica in self.pair.receiver.entities() {
            let sent = self.state(replica.name().parse().unwrap(), replica.captured_at());
            assert_alike(&sent, replica.state(), self.config.profile());
        }
    }

    /// The stream has come through without starting over, and is up to date.
    #[track_caller]
    fn assert_unharmed(&mut self) {
        let now = self.pair.now;
        self.tick();
        self.assert_true();
        let fresh = self.pair.receiver.entities().filter(|replica| replica.captured_at() == now);
        assert_eq!(fresh.count(), self.entities.len());
        assert!(!self.pair.seen.contains(&Seen::Restarted));
    }

    #[track_caller]
    fn assert_refuses(&mut self, packet: &[u8]) {
        if let Ok(received) = self.pair.receiver.receive(self.pair.now, packet) {
            assert_eq!(received.kind(), PacketKind::Stale, "{packet:02x?}");
            assert!(received.events().is_empty() && received.updated().count() == 0, "{packet:02x?}");
        }
    }

    /// Offers the receiver every flip of each packet ahead of the packet itself, and then the sender every flip
    /// of each reply. Returns what was flipped.
    fn exchange_with_flips(&mut self, packets: Vec<Bytes>) -> Vec<Bytes> {
        for packet in &packets {
            let before = portrait(&self.pair.receiver);
            flips(packet).for_each(|flipped| self.assert_refuses(&flipped));
            assert_eq!(portrait(&self.pair.receiver), before);
            assert_ne!(self.pair.deliver(packet), PacketKind::Stale);
            self.assert_true();
        }
        let replies = self.pair.replies();
        for reply in &replies {
            let Pair { sender, peer, now, .. } = &mut self.pair;
            let turned_away = |stats: Stats| stats.refused + stats.stale;
            for flipped in flips(reply) {
                let before = turned_away(sender.stats(*peer).unwrap());
                sender.receive(*peer, *now, &flipped).ok();
                assert_eq!(turned_away(sender.stats(*peer).unwrap()), before + 1, "{flipped:02x?}");
            }
            sender.receive(*peer, *now, reply).unwrap();
        }
        [packets, replies].concat()
    }
}

fn flips(packet: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    (0..8 * packet.len()).map(|bit| {
        let mut flipped = packet.to_vec();
        flipped[bit / 8] ^= 1 << (bit % 8);
        flipped
    })
}

#[test]
fn every_flipped_bit_of_every_kind_of_packet_is_refused() {
    let mut flipped = Vec::new();
    for (nonce, entities, mtu) in [(1, 0, 1200), (2, 1, 1200), (3, 5, 1200), (4, 40, 400), (5, 100, 4000)] {
        let mut flight = Flight::new(&version_2().with_nonce(nonce).with_mtu(mtu), entities, 0.0);
        for tick in 0..if entities < 10 { 150 } else { 3 } {
            // A second without acks makes the next header a long one.
            if tick == 2 {
                flight.pair.now += ms(1100);
            }
            let packets = flight.advance();
            flipped.extend(flight.exchange_with_flips(packets));
        }
        flight.assert_unharmed();
    }
    println!("{} flips of {} packets", flipped.iter().map(|it| 8 * it.len()).sum::<usize>(), flipped.len());
    // An opening, a long header, a short one, a request, a reply, and a packet with the longer check.
    for lead in [1..=1, 7..=7, 0x80..=0xff, 8..=8, 11..=11] {
        assert!(flipped.iter().any(|packet| lead.contains(&packet[0])), "{lead:?}");
    }
    assert!(flipped.iter().any(|packet| packet.len() > 1502));
}

#[test]
fn a_flipped_first_byte_never_makes_a_packet_of_another_kind() {
    // Packets of version 1 have no check, and the shortest of version 2 are as long as some of them.
    for nonce in 0..300 {
        let mut flight = Flight::new(&version_2().with_nonce(nonce), nonce as usize % 3, 0.0);
        for tick in 0..12 {
            flight.pair.now += ms(if tick % 6 == 5 { 1100 } else { 200 });
            for packet in flight.advance() {
                flips(&packet).take(8).for_each(|flipped| flight.assert_refuses(&flipped));
                flight.pair.deliver(&packet);
            }
            flight.pair.acknowledge();
        }
        flight.assert_unharmed();
    }
}

#[test]
fn a_link_that_flips_bits_both_ways_is_no_worse_than_one_that_loses_packets() {
    for seed in 0..amount("SNAPWIRE_SEEDS", 8) {
        let rng = &mut Rng::with_seed(seed);
        let mut flight = Flight::new(&version_2().with_nonce(seed as u32), 6, 0.0);
        let mut damage = |packet: &[u8]| {
            let mut packet = packet.to_vec();
            let at = rng.usize(..packet.len());
            packet[at] ^= u8::from(rng.u8(..3) == 0) << rng.u8(..8);
            packet
        };
        for _ in 0..500 {
            for packet in flight.advance() {
                flight.pair.receiver.receive(flight.pair.now, &damage(&packet)).ok();
            }
            flight.assert_true();
            for reply in flight.pair.replies() {
                flight.pair.sender.receive(flight.pair.peer, flight.pair.now, &damage(&reply)).ok();
            }
        }
        (0..30).for_each(|_| drop(flight.tick()));
        flight.assert_unharmed();
    }
}

#[test]
fn a_damaged_packet_after_a_silence_does_not_restart_the_stream() {
    let mut flight = Flight::new(&version_2(), 2, 0.0);
    (0..10).for_each(|_| drop(flight.tick()));
    flight.pair.now += ms(700);
    let packet = flight.advance().pop().unwrap();
    assert!(packet[0] >= 0x80, "the header is short");
    flight.assert_refuses(&flips(&packet).last().unwrap());
    flight.pair.acknowledge();
    flight.assert_unharmed();
}

/// The check has 16 bits, so this holds for all but about one in 65,536 strays.
#[test]
fn stray_packets_of_an_earlier_run_are_refused() {
    let mut strays = 0;
    for (run, earlier) in (0..6).zip(versions(Default::default()).iter().cycle()) {
        // Both runs count their packets and their time from zero, so the strays look like the next ones.
        let mut old = Flight::new(&earlier.clone().with_nonce(100 + run), 5, 0.5);
        let packets: Vec<_> = (0..200).flat_map(|_| old.tick()).collect();
        let mut flight = Flight::new(&version_2().with_nonce(run), 5, 0.0);
        flight.tick();
        for tick in 1..180 {
            let before = portrait(&flight.pair.receiver);
            // A sealed pong names no stream. It counts only if it answers a ping that is waiting.
            for stray in packets[tick..tick + 8].iter().filter(|packet| packet[0] != 11) {
                flight.assert_refuses(stray);
                strays += 1;
            }
            assert_eq!(portrait(&flight.pair.receiver), before);
            flight.assert_unharmed();
        }
    }
    println!("{strays} strays");
    assert!(strays > 1000);
}

#[test]
fn a_receiver_that_lost_the_stream_asks_for_a_new_one_whatever_packet_comes_first() {
    for (ticks, entities) in (1..140).flat_map(|ticks| [(ticks, 0), (ticks, 2)]) {
        let config = version_2().with_nonce(ticks);
        let mut flight = Flight::new(&config, entities, 0.0);
        (0..ticks).for_each(|_| drop(flight.tick()));
        flight.pair.receiver = Receiver::new(&config.with_nonce(1000)).unwrap();
        for _ in 0..2 {
            flight.pair.now += ms(200);
            flight.tick();
        }
        assert_eq!(flight.pair.receiver.sender_name(), Some("host"), "after {ticks} ticks");
        flight.assert_unharmed();
    }
}

#[test]
fn stray_acks_of_an_earlier_run_acknowledge_nothing() {
    for earlier in versions(Default::default()) {
        let (mut old, mut replies) = (Flight::new(&earlier.with_nonce(2), 1, 0.5), Vec::new());
        for _ in 0..20 {
            old.advance().iter().for_each(|packet| _ = old.pair.deliver(packet));
            replies.extend(old.pair.replies());
        }
        let mut sender = Sender::new("host", &version_2()).unwrap();
        let (peer, entity) = (sender.add_peer().unwrap(), sender.spawn("0").unwrap());
        for tick in 0..20 {
            let now = Timestamp::ZERO + TICK * tick;
            sender.set_state(entity, now, moving(tick as f32)).unwrap();
            while sender.poll_transmit(now).is_some() {}
        }
        replies.iter().for_each(|reply| sender.receive(peer, old.pair.now, reply).unwrap());
        assert!(!sender.is_delivered(peer, entity) && sender.stats(peer).unwrap().stale >= 20);
    }
}
