//! A real server and its clients, over links.

use snapwire::endpoint::{Client, EndpointConfig, Server, ServerEvent};
use snapwire::link::{Conditions, Link};
use snapwire::{Config, PeerId, Profile, Timestamp};

use crate::network::TICK;

pub struct Seat {
    pub client: Client,
    pub peer: Option<PeerId>,
    /// Whether its game is not running.
    pub is_frozen: bool,
    up: Link,
    down: Link,
}

pub struct Table {
    pub server: Server<usize>,
    pub seats: Vec<Seat>,
    pub now: Timestamp,
}

/// Settings whose runs repeat exactly.
pub fn stream() -> Config {
    Config::binary_v2(Profile::default()).with_send_rate(30.0).with_nonce(7)
}

impl Table {
    /// Every client has joined, and has run no tick yet.
    pub fn new(config: &EndpointConfig, conditions: &Conditions, clients: usize, seed: u64) -> Self {
        let seat = |index: usize| {
            let link = |way| Link::new(conditions, 100 * seed + 2 * index as u64 + way).unwrap();
            Seat {
                client: Client::new(config).unwrap(),
                peer: None,
                is_frozen: false,
                up: link(0),
                down: link(1),
            }
        };
        let seats = (0..clients).map(seat).collect();
        let mut table =
            Self { server: Server::new(config).unwrap(), seats, now: Timestamp::from_millis(5000) };
        while !table.seats.iter().all(|seat| seat.client.is_connected()) {
            assert!(table.now < Timestamp::from_millis(9000), "a client cannot join");
            table.frame(|_| {}, |_, _| {});
            while let Some(ServerEvent::Joined(peer)) = table.server.poll_event() {
                table.seats[*table.server.address(peer).unwrap()].peer = Some(peer);
            }
        }
        table
    }

    pub fn frame(
        &mut self,
        mut serve: impl FnMut(&mut Server<usize>),
        mut play: impl FnMut(usize, &mut Client),
    ) {
        self.now += TICK;
        let Self { server, seats, now } = self;
        for (index, seat) in seats.iter_mut().enumerate() {
            while let Some((_, datagram)) = seat.up.poll(*now) {
                server.receive(index, *now, &datagram).unwrap();
            }
        }
        while server.tick(*now) {
            serve(server);
        }
        while let Some((index, datagram)) = server.poll_transmit(*now) {
            seats[index].down.send(*now, datagram);
        }
        for (index, Seat { client, up, down, .. }) in
            seats.iter_mut().enumerate().filter(|(_, it)| !it.is_frozen)
        {
            while let Some((_, datagram)) = down.poll(*now) {
                client.receive(*now, &datagram).unwrap();
            }
            while client.tick(*now) {
                play(index, client);
            }
            while let Some(datagram) = client.poll_transmit(*now) {
                up.send(*now, datagram);
            }
        }
    }
}
