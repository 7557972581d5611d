//! Reliable messages come once and in order, and unreliable ones at most once, within one session.

use std::collections::{HashMap, HashSet};

use snapwire::endpoint::{ClientEvent, ServerEvent};
use snapwire::limits::MAX_MESSAGE_BYTES;
use snapwire::{Message, MessageError, PeerId};

use crate::support::*;

/// What one end of one session has sent and read, by the messages' numbers.
#[derive(Default)]
struct End {
    seat: usize,
    sent: Vec<u32>,
    read: Vec<u32>,
    read_unreliable: Vec<u32>,
    /// Once it has left.
    undelivered: Option<Vec<u32>>,
}

impl End {
    fn read(&mut self, message: &Message) {
        assert!(self.undelivered.is_none(), "a message came after the end of its session");
        if message.is_reliable() { &mut self.read } else { &mut self.read_unreliable }
            .push(number_of(message));
    }

    fn leave(&mut self, undelivered: &[Message]) {
        assert!(self.undelivered.replace(undelivered.iter().map(number_of).collect()).is_none());
    }
}

/// Every end that there has been. The others refer to them by their places.
#[derive(Default)]
struct Ledger {
    ends: Vec<End>,
    /// By the number of the message.
    senders: Vec<usize>,
    peers: HashMap<PeerId, usize>,
    clients: HashMap<usize, usize>,
}

impl Ledger {
    fn add_end(&mut self, seat: usize) -> usize {
        self.ends.push(End { seat, ..End::default() });
        self.ends.len() - 1
    }

    fn client(&mut self, seat: usize) -> usize {
        let end = self.clients.get(&seat).copied().unwrap_or_else(|| self.add_end(seat));
        *self.clients.entry(seat).or_insert(end)
    }

    fn read_events(&mut self, rig: &mut Rig) {
        for event in rig.events.drain(..) {
            match event {
                ServerEvent::Joined(peer) => {
                    let end = self.add_end(rig.server.address(peer).copied().unwrap_or(usize::MAX));
                    assert!(self.peers.insert(peer, end).is_none());
                }
                ServerEvent::Message { peer, message, .. } => self.ends[self.peers[&peer]].read(&message),
                ServerEvent::Left { peer, undelivered, .. } => {
                    self.ends[self.peers[&peer]].leave(&undelivered)
                }
                other => panic!("{other:?}"),
            }
        }
        for (place, seat) in rig.seats.iter_mut().enumerate() {
            let end = self.client(place);
            for event in seat.events.drain(..) {
                match event {
                    ClientEvent::Message(message) => self.ends[end].read(&message),
                    ClientEvent::Left { undelivered, .. } => self.ends[end].leave(&undelivered),
                    _ => {}
                }
            }
        }
    }

    fn send(
        &mut self,
        end: usize,
        random: &mut fastrand::Rng,
        send: impl FnOnce(&Message) -> Result<(), MessageError>,
    ) {
        let length = match random.u8(..100) {
            0 => random.usize(..12_000),
            1..10 => random.usize(..1500),
            _ => random.usize(..40),
        };
        let number = self.senders.len() as u32;
        let message = if random.u8(..3) == 0 {
            numbered(number, length).unreliable()
        } else {
            numbered(number, length)
        };
        self.senders.push(end);
        if send(&message).is_ok() && message.is_reliable() {
            self.ends[end].sent.push(number);
        }
    }

    fn chat(&mut self, rig: &mut Rig, turn: Turn) {
        self.read_events(rig);
        let Rig { server, seats, random, .. } = rig;
        match turn {
            _ if random.u8(..4) > 0 => {}
            Turn::Server => {
                for peer in server.peers().collect::<Vec<_>>() {
                    self.send(self.peers[&peer], random, |message| server.send(peer, message));
                }
            }
            Turn::Client(seat) => {
                self.send(self.clients[&seat], random, |message| seats[seat].client.send(message))
            }
        }
    }

    fn restart_client(&mut self, rig: &mut Rig, seat: usize) {
        self.read_events(rig);
        rig.restart_client(seat);
        self.clients.remove(&seat);
        let end = self.client(seat);
        self.send(end, &mut rig.random, |message| rig.seats[seat].client.send(message));
    }

    /// The other end of each one's session, as far as messages tell.
    fn partners(&self) -> HashMap<usize, usize> {
        let mut partners = HashMap::new();
        for (reader, end) in self.ends.iter().enumerate() {
            for &number in end.read.iter().chain(&end.read_unreliable) {
                let sender = self.senders[number as usize];
                assert_eq!(*partners.entry(reader).or_insert(sender), sender, "a message crossed sessions");
                assert_eq!(*partners.entry(sender).or_insert(reader), reader, "a message crossed sessions");
                assert!(
                    [self.ends[sender].seat, end.seat].is_sorted_by(|a, b| a == b || a.max(b) == &usize::MAX)
                );
            }
        }
        partners
    }

    fn check(&self) {
        let partners = self.partners();
        for (place, end) in self.ends.iter().enumerate() {
            let read = partners.get(&place).map_or(&[][..], |&partner| &self.ends[partner].read);
            assert!(end.sent.starts_with(read), "sent {:?}, but read {read:?}", end.sent);
            if let Some(undelivered) = &end.undelivered {
                assert!(end.sent.ends_with(undelivered));
                assert!(read.len() + undelivered.len() >= end.sent.len(), "a message was lost in silence");
            }
            let distinct: HashSet<_> = end.read_unreliable.iter().collect();
            assert_eq!(distinct.len(), end.read_unreliable.len(), "an unreliable message came twice");
        }
    }

    /// Whether the present sessions have read all that they were sent.
    fn is_settled(&self, rig: &Rig) -> bool {
        (0..rig.seats.len()).all(|seat| {
            let (client, server) = (&self.ends[self.clients[&seat]], &self.ends[self.peers[&rig.peer(seat)]]);
            client.read == server.sent && server.read == client.sent
        })
    }

    /// Waits until they have, on the links as they are.
    fn settle(&mut self, rig: &mut Rig) {
        for _ in 0..120 {
            self.read_events(rig);
            if self.is_settled(rig) {
                return self.check();
            }
            rig.wait(0.5);
        }
        panic!("messages are still missing");
    }
}

fn any_rig(seed: u64) -> Rig {
    let stream = match seed % 4 {
        0 => stream(),
        1 => stream().with_send_rate(30.0),
        2 => stream().with_send_rate(10.0).with_mtu(440),
        _ => stream().with_budget(20_000),
    };
    match seed % 3 {
        0 => Rig::new(seed, stream, plain),
        _ => Rig::new(seed, stream, |stream| Controls::new().config(stream)),
    }
}

fn start_outage(rig: &mut Rig, most_millis: u64) {
    let conditions = awful_link().with_outage(rig.now, ms(rig.random.u64(..most_millis)));
    let seat = rig.random.usize(..rig.seats.len());
    let Seat { up, down, .. } = &mut rig.seats[seat];
    match rig.random.u8(..3) {
        0 => up.set_conditions(&conditions).unwrap(),
        1 => down.set_conditions(&conditions).unwrap(),
        _ => rig.seats[seat].set_links(&conditions),
    }
}

#[test]
fn every_reliable_message_comes_once_and_in_order_through_loss_and_outages() {
    for_seeds(12, |seed| {
        let (mut rig, mut ledger) = (any_rig(seed).with_seats(2, &awful_link()).joined(), Ledger::default());
        for _ in 0..3 {
            start_outage(&mut rig, 2000);
            rig.run(4.0, |rig, turn| ledger.chat(rig, turn));
        }
        ledger.settle(&mut rig);
        assert!(ledger.ends.iter().all(|end| end.read.len() > 20 && end.read_unreliable.len() > 3));
        rig.assert_no_errors();
    });
}

#[test]
fn no_message_crosses_sessions_or_is_lost_in_silence() {
    for_seeds(16, |seed| {
        let (mut rig, mut ledger) = (any_rig(seed).with_seats(2, &awful_link()), Ledger::default());
        for _ in 0..14 {
            let (seconds, seat) = (rig.random.f64().powi(2) * 4.0, rig.random.usize(..2));
            rig.run(seconds, |rig, turn| ledger.chat(rig, turn));
            ledger.read_events(&mut rig);
            match rig.random.u8(..8) {
                0 => start_outage(&mut rig, 8000),
                1 => rig.client(seat).leave(),
                2 => rig.find_peer(seat).into_iter().for_each(|peer| rig.server.disconnect(peer).unwrap()),
                3 => {
                    rig.restart_server();
                    ledger.peers.clear();
                }
                // A client that is killed takes with it what it has not handed over, so it must have nothing.
                _ if !rig.client(seat).is_connected() => ledger.restart_client(&mut rig, seat),
                4 => {
                    let events: Vec<_> = std::iter::from_fn(|| rig.client(seat).poll_event()).collect();
                    rig.seats[seat].events.extend(events);
                    ledger.restart_client(&mut rig, seat);
                }
                _ => {}
            }
        }
        rig.seats.iter_mut().for_each(|seat| seat.set_links(&usual_link()));
        rig.wait(0.1);
        (0..2).for_each(|seat| rig.client(seat).leave());
        rig.wait(6.0);
        (0..2).for_each(|seat| ledger.restart_client(&mut rig, seat));
        rig.run(2.0, |rig, turn| ledger.chat(rig, turn));
        ledger.settle(&mut rig);
    });
}

#[test]
fn messages_of_any_size_arrive_both_ways() {
    let lengths = [0, 1, 63, 64, 399, 400, 1199, 1200, 1201, 65_536, MAX_MESSAGE_BYTES];
    let messages =
        lengths.map(|length| Message::from_bytes(numbered(7, length).as_bytes()[..length].to_vec()).unwrap());
    for_seeds(3, |seed| {
        let mut rig = any_rig(seed).with_seats(1, &awful_link()).joined();
        for message in &messages {
            rig.server.broadcast(message).unwrap();
            rig.client(0).send(message).unwrap();
        }
        rig.wait_until(120.0, |rig| {
            rig.messages().count().min(rig.seats[0].messages().count()) == messages.len()
        });
        assert!(rig.messages().eq(&messages) && rig.seats[0].messages().eq(&messages));
        rig.assert_no_errors();
    });
    let too_long = Message::from_bytes(vec![0; MAX_MESSAGE_BYTES + 1]);
    assert_eq!(too_long, Err(MessageError::TooLong(MAX_MESSAGE_BYTES + 1)));
}

#[test]
fn unreliable_messages_of_any_size_all_arrive_if_nothing_is_lost() {
    let link = delayed(30).with_jitter(ms(5)).with_duplication(0.3);
    let mut rig = Rig::new(1, stream(), plain).with_seats(1, &link).joined();
    for (number, length) in (0..).zip([4, 1200, MAX_MESSAGE_BYTES, 4, 5000]) {
        rig.server.broadcast(&numbered(number, length).unreliable()).unwrap();
        rig.client(0).send(&numbered(number, length).unreliable()).unwrap();
    }
    rig.wait(10.0);
    for messages in [rig.messages().collect::<Vec<_>>(), rig.seats[0].messages().collect()] {
        let mut numbers: Vec<_> = messages.into_iter().map(number_of).collect();
        numbers.sort_unstable();
        assert_eq!(numbers, [0, 1, 2, 3, 4]);
    }
}

#[test]
fn a_small_message_goes_with_the_next_datagram() {
    let mut rig = Rig::new(1, stream().with_send_rate(30.0), |it| Controls::new().config(it));
    rig = rig.with_seats(1, &delayed(50)).joined();
    for number in 0..20 {
        rig.wait(0.31);
        rig.server.broadcast(&numbered(number, 100)).unwrap();
        rig.client(0).send(&numbered(number, 100)).unwrap();
        // The link, a beat, and a frame at either end.
        rig.wait(0.05 + 0.034 + 0.034);
        assert_eq!([rig.messages().count(), rig.seats[0].messages().count()], [number as usize + 1; 2]);
    }
}
