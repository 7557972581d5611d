//! Messages keep their promises in random play at 30% loss, with duplicates, reordering, outages and restarts.
//!
//! `SNAPWIRE_ROOM_SEEDS` sets how many seeds run.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use snapwire::room::{Event, RoomError, Spawn};
use snapwire::{EntityId, Timestamp};

use super::{bad_link, number_of, numbered};
use crate::chaos::seeds;
use crate::net::{Net, RELAY, Shape, at, ms};

const PEERS: [&str; 4] = [RELAY, "b", "c", "d"];

/// Seeds that once found a fault: a removal overtook a message that took longer than the timeout.
const FOUND: [u64; 1] = [172];

#[test]
fn through_short_outages_every_reliable_message_arrives_once_in_order_and_with_its_entity() {
    assert_none_fails(Weather::ShortOutages);
}

#[test]
fn through_restarts_and_replays_every_reliable_message_arrives_once_in_order_or_is_reported() {
    assert_none_fails(Weather::Restarts);
}

#[derive(Clone, Copy, PartialEq)]
enum Weather {
    ShortOutages,
    /// Also outages beyond the timeout, peers that are removed and added again, and replays.
    Restarts,
}

fn assert_none_fails(weather: Weather) {
    let fails = |&seed: &u64| std::panic::catch_unwind(|| Play::new(seed, weather).run()).is_err();
    let failed: Vec<u64> = seeds(6).chain(FOUND).filter(fails).take(10).collect();
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
}

/// What became of one message.
struct Fate {
    from: &'static str,
    /// Those that it was for, whether the sender knew of them or not.
    allowed: Vec<&'static str>,
    is_reliable: bool,
    is_about_entity: bool,
    /// The recipients that are still to get it, or to be reported.
    owed: BTreeSet<&'static str>,
    is_broadcast: bool,
    arrived: BTreeSet<&'static str>,
}

struct Play {
    net: Net,
    random: Rng,
    weather: Weather,
    /// By number.
    fates: Vec<Fate>,
    /// The last reliable message by sender and recipient, whichever runs of theirs.
    latest: BTreeMap<[&'static str; 2], u32>,
    /// The entities that each application knows.
    known: BTreeMap<&'static str, BTreeSet<EntityId>>,
    heals_at: Timestamp,
}

impl Play {
    fn new(seed: u64, weather: Weather) -> Self {
        let mut net = Net::with_conditions(Shape::ALL[seed as usize % 6], bad_link(), seed);
        net.log = (weather == Weather::Restarts).then(Vec::new);
        PEERS.into_iter().for_each(|name| net.join(name));
        net.run(3000);
        let (fates, latest, known) = Default::default();
        Self { net, random: Rng::with_seed(seed), weather, fates, latest, known, heals_at: Timestamp::ZERO }
    }

    fn run(mut self) {
        for _ in 0..600 {
            let peer = self.random.choice(PEERS).unwrap();
            match self.random.u32(..200) {
                0..40 => self.send(peer),
                40..42 => self.disturb(peer),
                _ => {}
            }
            self.step();
        }
        self.net.heal();
        self.await_owed();
        // Whatever went before, the channels have to work again.
        (0..400).for_each(|_| self.step());
        self.weather = Weather::ShortOutages;
        PEERS.into_iter().cycle().take(12).for_each(|peer| self.send(peer));
        self.await_owed();
        assert!(self.fates.iter().any(|fate| !fate.is_reliable && !fate.arrived.is_empty()));
    }

    fn await_owed(&mut self) {
        let deadline = self.net.time + ms(60_000);
        while let Some(number) = self.fates.iter().position(|fate| !fate.owed.is_empty()) {
            let Fate { from, owed, .. } = &self.fates[number];
            assert!(self.net.time < deadline, "message {number} from {from} to {owed:?} has vanished");
            self.step();
        }
    }

    fn send(&mut self, from: &'static str) {
        let length =
            if self.random.u8(..20) == 0 { self.random.usize(..6000) } else { self.random.usize(..60) };
        let number = self.fates.len() as u32;
        let mut message = numbered(number, length);
        let [is_unreliable, is_timed, is_about_entity, is_broadcast] =
            [3, 5, 4, 2].map(|n| self.random.u8(..n) == 0);
        let shell =
            is_about_entity.then(|| self.net.spawn(from, Spawn::transient(format!("s{number}"), at(0.0))));
        self.known.entry(from).or_default().extend(shell);
        message = if is_unreliable { message.unreliable() } else { message };
        message = if is_timed { message.at_playback() } else { message };
        message = shell.into_iter().fold(message, |message, shell| message.about(shell));

        let (room, to) = (&mut self.net[from], self.random.choice(PEERS).unwrap());
        let allowed: Vec<_> =
            PEERS.into_iter().filter(|&it| it != from && (is_broadcast || it == to)).collect();
        let mut owed: BTreeSet<_> = allowed
            .iter()
            .copied()
            .filter(|&it| !is_broadcast || room.members().any(|name| name == it))
            .collect();
        match if is_broadcast { room.broadcast(&message) } else { room.send(to, &message) } {
            Ok(()) if !is_unreliable => {}
            Ok(()) | Err(RoomError::Undeliverable { .. }) => owed.clear(),
            Err(error) => panic!("{error}"),
        }
        shell.into_iter().for_each(|shell| room.remove(shell).unwrap());
        // A spoke's broadcast is for those that the relay has when it gets there.
        if is_broadcast && self.net.shape.star && from != RELAY && self.weather == Weather::Restarts {
            owed.retain(|&name| name == RELAY);
        }
        let (is_reliable, arrived) = (!is_unreliable, BTreeSet::new());
        self.fates.push(Fate { from, allowed, is_reliable, is_about_entity, owed, is_broadcast, arrived });
    }

    fn disturb(&mut self, peer: &'static str) {
        match self.random.u8(..5) {
            _ if self.weather == Weather::ShortOutages => self.cut_off(peer, 700),
            0 => self.cut_off(peer, 6000),
            1 => {
                let log = self.net.log.take().unwrap();
                let start = self.random.usize(..log.len());
                log[start..].iter().take(2000).for_each(|sent| self.net.replay(sent));
                self.net.log = Some(log);
            }
            2 if peer != RELAY => {
                self.net.forget(RELAY);
                for name in &PEERS[1..] {
                    self.net[name].add_peer(RELAY).unwrap();
                }
            }
            _ => self.restart(peer),
        }
    }

    /// One outage at a time, with a pause between two.
    fn cut_off(&mut self, peer: &str, longest: u64) {
        if self.net.time > self.heals_at + ms(2000) {
            self.net.cut_off(peer);
            self.heals_at = self.net.time + ms(self.random.u64(..longest));
        }
    }

    /// A room takes with it the messages that it was sending, and those that it had and was still to hand over.
    fn restart(&mut self, peer: &'static str) {
        self.net.join(peer);
        self.known.remove(peer);
        for fate in &mut self.fates {
            fate.owed.retain(|&to| fate.from != peer && to != peer);
        }
    }

    fn step(&mut self) {
        if self.net.time >= self.heals_at {
            self.net.heal();
        }
        self.net.step();
        for peer in PEERS {
            self.net.take_events(peer).into_iter().for_each(|event| self.check(peer, event));
            let errors = &self.net.nodes[peer].errors;
            assert!(errors.is_empty() || self.net.log.is_some(), "{errors:?}");
        }
    }

    fn check(&mut self, peer: &'static str, event: Event) {
        let (known, is_calm) = (self.known.entry(peer).or_default(), self.weather == Weather::ShortOutages);
        match event {
            Event::Spawned(id) => assert!(known.insert(id)),
            Event::Removed { id, .. } => assert!(known.remove(&id)),
            Event::Message { from, message, .. } => {
                let number = number_of(&message);
                let fate = &mut self.fates[number as usize];
                assert!(
                    fate.from == from && fate.allowed.contains(&peer),
                    "message {number} has gone astray"
                );
                assert!(fate.arrived.insert(peer), "message {number} has come twice");
                assert_eq!(message.is_reliable(), fate.is_reliable);
                assert!(!fate.is_reliable || self.latest.insert([fate.from, peer], number) < Some(number));
                assert!(message.entity().is_none_or(|id| fate.is_about_entity && known.contains(&id)));
                assert!(
                    !is_calm || message.entity().is_some() == fate.is_about_entity,
                    "{number} lacks its entity"
                );
                fate.owed.remove(peer);
            }
            Event::Undelivered { to, message, reason, .. } => {
                let number = number_of(&message);
                let fate = &mut self.fates[number as usize];
                assert!(fate.from == peer && fate.is_reliable && !is_calm, "{number} to {to}: {reason}");
                let is_for_all = fate.is_broadcast && self.net.shape.star && to == RELAY;
                fate.owed.retain(|&name| name != to && !is_for_all);
            }
            _ => {}
        }
    }
}
