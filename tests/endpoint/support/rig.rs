//! A server and its clients on bad links, each with its own clock and frames.

use std::time::Duration;

use snapwire::endpoint::{Client, ClientEvent, DatagramError, EndpointConfig, Server, ServerEvent};
use snapwire::link::{Conditions, Link};
use snapwire::{Bytes, Config, Message, PeerId, Timestamp};

/// No end has this much to send in one frame, unless it would never stop.
const MAX_BURST: usize = 5000;

/// Whose tick has begun.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Turn {
    Server,
    Client(usize),
}

/// When an end runs, and what its clock then says.
pub struct Frames {
    pub hertz: f64,
    /// The share by which a frame may be longer or shorter.
    pub jitter: f64,
    /// How fast its clock runs. Set it before the first frame.
    pub clock_speed: f64,
    pub next: Timestamp,
    /// Whether the game polls its events.
    pub reads_events: bool,
    origin: i64,
}

impl Frames {
    fn new(random: &mut fastrand::Rng) -> Self {
        let (next, origin) = (Timestamp::from_micros(random.i64(0..16_000)), random.i64(-(1 << 40)..1 << 40));
        Self { hertz: 60.0, jitter: 0.0, clock_speed: 1.0, next, reads_events: true, origin }
    }

    pub fn clock(&self, now: Timestamp) -> Timestamp {
        Timestamp::from_micros(self.origin + (now.as_micros() as f64 * self.clock_speed) as i64)
    }

    /// Returns the time on its clock.
    fn begin(&mut self, random: &mut fastrand::Rng) -> Timestamp {
        let now = self.clock(self.next);
        self.next += Duration::from_secs_f64((1.0 + self.jitter * (2.0 * random.f64() - 1.0)) / self.hertz);
        now
    }
}

#[derive(Clone)]
pub struct Sent {
    pub at: Timestamp,
    pub datagram: Bytes,
}

/// A client and its links. Its place among the seats is its address.
pub struct Seat {
    pub client: Client,
    pub frames: Frames,
    pub up: Link,
    pub down: Link,
    pub sent_up: Vec<Sent>,
    pub sent_down: Vec<Sent>,
    pub events: Vec<ClientEvent>,
    /// What the client made of the server's datagrams, and the server of the client's.
    pub errors: Vec<DatagramError>,
}

impl Seat {
    pub fn set_links(&mut self, conditions: &Conditions) {
        self.up.set_conditions(conditions).unwrap();
        self.down.set_conditions(conditions).unwrap();
    }

    pub fn messages(&self) -> impl Iterator<Item = &Message> {
        self.events
            .iter()
            .filter_map(|event| if let ClientEvent::Message(it) = event { Some(it) } else { None })
    }
}

type Configure = Box<dyn Fn(Config) -> EndpointConfig>;

pub struct Rig {
    pub now: Timestamp,
    pub random: fastrand::Rng,
    pub server: Server<usize>,
    pub frames: Frames,
    pub events: Vec<ServerEvent>,
    pub seats: Vec<Seat>,
    stream: Config,
    configure: Configure,
}

impl Rig {
    /// Each end has the settings that `configure` makes of the stream's, with a nonce of its own.
    pub fn new(seed: u64, stream: Config, configure: impl Fn(Config) -> EndpointConfig + 'static) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let server = Server::new(&configure(stream.clone().with_nonce(random.u32(..)))).unwrap();
        let (frames, configure) = (Frames::new(&mut random), Box::new(configure));
        let (events, seats) = (Vec::new(), Vec::new());
        Self { now: Timestamp::ZERO, random, server, frames, events, seats, stream, configure }
    }

    pub fn with_seats(mut self, count: usize, conditions: &Conditions) -> Self {
        (0..count).for_each(|_| self.add_seat(conditions));
        self
    }

    /// Runs until every client has joined.
    pub fn joined(mut self) -> Self {
        self.wait_until(5.0, |rig| rig.seats.iter().all(|seat| seat.client.is_connected()));
        self
    }

    fn config(&mut self) -> EndpointConfig {
        (self.configure)(self.stream.clone().with_nonce(self.random.u32(..)))
    }

    pub fn add_seat(&mut self, conditions: &Conditions) {
        let [up, down] = [(); 2].map(|()| Link::new(conditions, self.random.u64(..)).unwrap());
        let (client, mut frames) = (Client::new(&self.config()).unwrap(), Frames::new(&mut self.random));
        frames.next += self.now.since(Timestamp::ZERO);
        let (sent_up, sent_down, events, errors) = Default::default();
        self.seats.push(Seat { client, frames, up, down, sent_up, sent_down, events, errors });
    }

    pub fn restart_client(&mut self, seat: usize) {
        self.seats[seat].client = Client::new(&self.config()).unwrap();
    }

    pub fn restart_server(&mut self) {
        self.server = Server::new(&self.config()).unwrap();
    }

    pub fn find_peer(&self, seat: usize) -> Option<PeerId> {
        self.server.peers().find(|&peer| self.server.address(peer) == Some(&seat))
    }

    pub fn peer(&self, seat: usize) -> PeerId {
        self.find_peer(seat).expect("the client is connected")
    }

    pub fn client(&mut self, seat: usize) -> &mut Client {
        &mut self.seats[seat].client
    }

    /// Those that the server has read.
    pub fn messages(&self) -> impl Iterator<Item = &Message> {
        self.events.iter().filter_map(|event| match event {
            ServerEvent::Message { message, .. } => Some(message),
            _ => None,
        })
    }

    pub fn assert_no_errors(&self) {
        self.seats.iter().for_each(|seat| assert_eq!(seat.errors, []));
    }

    pub fn wait(&mut self, seconds: f64) {
        self.run(seconds, |_, _| {});
    }

    #[track_caller]
    pub fn wait_until(&mut self, most_seconds: f64, is_done: impl Fn(&Self) -> bool) {
        self.run_until(most_seconds, is_done, |_, _| {});
    }

    /// Returns how many seconds it took.
    #[track_caller]
    pub fn run_until(
        &mut self,
        most_seconds: f64,
        is_done: impl Fn(&Self) -> bool,
        mut game: impl FnMut(&mut Self, Turn),
    ) -> f64 {
        let start = self.now;
        while !is_done(self) {
            assert!(self.now.since(start).as_secs_f64() < most_seconds, "not done in {most_seconds} s");
            self.run(0.02, &mut game);
        }
        self.now.since(start).as_secs_f64()
    }

    /// Calls `game` on each tick of each end, after that end's events have been read.
    pub fn run(&mut self, seconds: f64, mut game: impl FnMut(&mut Self, Turn)) {
        let end = self.now + Duration::from_secs_f64(seconds);
        loop {
            self.now =
                self.seats.iter().map(|seat| seat.frames.next).fold(self.frames.next, Ord::min).min(end);
            if self.now == end {
                return;
            }
            if self.frames.next == self.now {
                self.run_server(&mut game);
            }
            for seat in 0..self.seats.len() {
                if self.seats[seat].frames.next == self.now {
                    self.run_client(seat, &mut game);
                }
            }
        }
    }

    fn run_server(&mut self, game: &mut impl FnMut(&mut Self, Turn)) {
        let clock = self.frames.begin(&mut self.random);
        for (address, seat) in self.seats.iter_mut().enumerate() {
            while let Some((_, datagram)) = seat.up.poll(self.now) {
                seat.errors.extend(self.server.receive(address, clock, &datagram).err());
            }
        }
        while self.server.tick(clock) {
            self.read_server_events();
            game(self, Turn::Server);
        }
        for (count, (address, datagram)) in
            std::iter::from_fn(|| self.server.poll_transmit(clock)).enumerate()
        {
            assert!(count < MAX_BURST, "the server does not stop sending");
            self.seats[address].down.send(self.now, datagram.clone());
            self.seats[address].sent_down.push(Sent { at: self.now, datagram });
        }
        self.read_server_events();
    }

    fn read_server_events(&mut self) {
        self.events
            .extend(std::iter::from_fn(|| self.frames.reads_events.then(|| self.server.poll_event())?));
    }

    fn run_client(&mut self, place: usize, game: &mut impl FnMut(&mut Self, Turn)) {
        let seat = &mut self.seats[place];
        let clock = seat.frames.begin(&mut self.random);
        while let Some((_, datagram)) = seat.down.poll(self.now) {
            seat.errors.extend(seat.client.receive(clock, &datagram).err());
        }
        while self.seats[place].client.tick(clock) {
            self.read_client_events(place);
            game(self, Turn::Client(place));
        }
        let seat = &mut self.seats[place];
        for (count, datagram) in std::iter::from_fn(|| seat.client.poll_transmit(clock)).enumerate() {
            assert!(count < MAX_BURST, "the client does not stop sending");
            seat.up.send(self.now, datagram.clone());
            seat.sent_up.push(Sent { at: self.now, datagram });
        }
        if !seat.client.is_connected() {
            self.read_client_events(place);
        }
    }

    fn read_client_events(&mut self, place: usize) {
        let Seat { client, frames, events, .. } = &mut self.seats[place];
        events.extend(std::iter::from_fn(|| frames.reads_events.then(|| client.poll_event())?));
    }
}
