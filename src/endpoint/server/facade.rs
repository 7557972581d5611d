use std::collections::{HashMap, VecDeque};
use std::hash::Hash;
use std::net::SocketAddr;

use bytes::Bytes;

use super::admission::Admission;
use super::event::ServerEvent;
use super::rewind::PoseHistory;
use super::roster::Roster;
use super::ticker::Ticker;
use crate::endpoint::closing::Closing;
use crate::endpoint::command::Command;
use crate::endpoint::config::{EndpointConfig, check_mtu};
use crate::endpoint::disconnect::DisconnectReason;
use crate::format::datagram::{Down, SUBTICKS};
use crate::state::{EntityId, PeerId, SettingError, Timestamp};
use crate::stream::{SendError, Sender, Stats};

/// Owns a game's entities, and serves them to the clients that join.
///
/// Each frame, [`receive`](Self::receive) what has arrived, run the game while there is a [`tick`](Self::tick),
/// and send what [`poll_transmit`](Self::poll_transmit) gives. `A` is whatever the transport knows a client by.
/// Every `now` is on one clock that does not go back.
///
/// ```
/// use snapwire::endpoint::{Client, ClientEvent, EndpointConfig, Server, ServerEvent};
/// use snapwire::{Message, Timestamp};
///
/// let config = EndpointConfig::default();
/// let (mut server, mut client) = (Server::new(&config)?, Client::new(&config)?);
/// let mut heard = Vec::new();
/// for now in (0..10).map(|frame| Timestamp::from_millis(frame * 17)) {
///     while let Some(datagram) = client.poll_transmit(now) {
///         server.receive("the client", now, &datagram)?;
///     }
///     while server.tick(now) {
///         while let Some(ServerEvent::Joined(peer)) = server.poll_event() {
///             server.send(peer, &Message::from_json("welcome")?)?;
///         }
///     }
///     while let Some((_, datagram)) = server.poll_transmit(now) {
///         client.receive(now, &datagram)?;
///     }
///     heard.extend(std::iter::from_fn(|| client.poll_event()));
/// }
/// assert_eq!(heard, [ClientEvent::Joined, ClientEvent::Message(Message::from_json("welcome")?)]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Server<A = SocketAddr> {
    pub(super) config: EndpointConfig,
    pub(super) sender: Sender,
    pub(super) ticker: Ticker,
    pub(super) admission: Admission<A>,
    pub(super) roster: Roster<A>,
    /// By the index of the entity.
    pub(super) entities: Vec<Option<Tracked>>,
    /// Messages name an entity by a serial number, which is never used again. Zero is no entity's.
    pub(super) serials: HashMap<u64, EntityId>,
    pub(super) next_serial: u64,
    pub(super) events: VecDeque<Queued>,
    /// The clients whose leaving is still to be read. They count toward the limit on peers.
    pub(super) unread_departures: usize,
    /// Whether it has been closed, and so refuses new clients.
    pub(super) is_closing: bool,
    pub(super) outbox: VecDeque<(A, Bytes)>,
    /// The latest time that the caller has given.
    pub(super) now: Timestamp,
    pub(super) scratch: Vec<u8>,
}

/// What is kept of an entity beside the stream.
#[derive(Debug)]
pub(super) struct Tracked {
    pub id: EntityId,
    pub serial: u64,
    pub controller: Option<PeerId>,
    pub parent: Option<EntityId>,
    pub history: PoseHistory,
}

#[derive(Debug)]
pub(super) struct Queued {
    pub event: ServerEvent,
    /// The length of the record that brought it, if one did.
    pub record_bytes: usize,
}

impl<A: Clone + Eq + Hash> Server<A> {
    /// A server without entities or clients.
    pub fn new(config: &EndpointConfig) -> Result<Self, SettingError> {
        config.check()?;
        Ok(Self {
            config: config.clone(),
            sender: Sender::new("server", &config.inner_stream())?,
            ticker: Ticker::new(config.period()),
            admission: Admission::new(config.stream.pick_nonce(), config.stream.max_peers),
            roster: Roster::new(),
            entities: Vec::new(),
            serials: HashMap::new(),
            next_serial: 1,
            events: VecDeque::new(),
            unread_departures: 0,
            is_closing: false,
            outbox: VecDeque::new(),
            now: Timestamp::ZERO,
            scratch: Vec::new(),
        })
    }

    /// Begins the next tick, if it is due. Call it until it returns false, and each time apply the
    /// [`commands`](Self::commands), step the world, and [set the states](Self::set_state).
    ///
    /// A server that has fallen more than 250 ms behind does not catch up.
    pub fn tick(&mut self, now: Timestamp) -> bool {
        self.now = now.within_wire();
        let is_due = self.ticker.advance(self.now, self.config.leeway());
        if is_due {
            self.roster.iter_mut().for_each(|player| player.commands.advance(self.ticker.tick, &self.config));
        }
        is_due
    }

    /// The number of the present tick. The first is 1.
    pub fn tick_number(&self) -> u64 {
        self.ticker.tick
    }

    /// The time of the present tick, which its states are captured at.
    pub fn tick_time(&self) -> Timestamp {
        self.ticker.time
    }

    /// How far `now` is from the present tick to the next, from 0 to 1, for a server that draws between ticks.
    pub fn tick_fraction(&self, now: Timestamp) -> f32 {
        (1.0 - self.ticker.until(self.ticker.tick + 1, now) / self.ticker.period).clamp(0.0, 1.0) as f32
    }

    /// The next event. Call it on each tick until it returns `None`.
    pub fn poll_event(&mut self) -> Option<ServerEvent> {
        let Queued { event, record_bytes } = self.events.pop_front()?;
        match event {
            ServerEvent::Message { peer, .. } => {
                self.roster
                    .get_mut(peer)
                    .into_iter()
                    .for_each(|it| it.session.incoming.release(record_bytes));
            }
            ServerEvent::Left { .. } => self.unread_departures -= 1,
            ServerEvent::Joined(_) => {}
        }
        Some(event)
    }

    /// Each client's command for the present tick. A client that has just joined is left out until its first
    /// command is due.
    pub fn commands(&self) -> impl Iterator<Item = (PeerId, Command<'_>)> {
        self.peers().filter_map(|peer| Some((peer, self.command(peer)?)))
    }

    /// One client's command for the present tick.
    pub fn command(&self, peer: PeerId) -> Option<Command<'_>> {
        let commands = &self.roster.get(peer)?.commands;
        Some(Command::new(&self.config.commands, &commands.current()?.values, commands.is_repeating()))
    }

    /// The command of the client that [controls](Self::set_controller) an entity.
    pub fn command_for(&self, entity: EntityId) -> Option<Command<'_>> {
        self.command(self.controller(entity)?)
    }

    /// The client that controls an entity.
    pub fn controller(&self, entity: EntityId) -> Option<PeerId> {
        self.tracked(entity)?.controller
    }

    /// The time that a client says it was drawing when it gave the present tick's command, for
    /// [`pose_at`](Self::pose_at).
    pub fn view_time(&self, peer: PeerId) -> Option<Timestamp> {
        let view = self.roster.get(peer)?.commands.current()?.view;
        let subtick = self.ticker.period / SUBTICKS as f64;
        let present = (self.ticker.time.as_micros() as f64 / subtick).round() as i64;
        let ahead = view.wrapping_sub(present as u16) as i16;
        Some(Timestamp::from_micros(((present + i64::from(ahead)) as f64 * subtick) as i64))
    }

    /// The clients that have joined.
    pub fn peers(&self) -> impl Iterator<Item = PeerId> {
        self.roster.iter().map(|player| player.id)
    }

    /// A client's address in the transport.
    pub fn address(&self, peer: PeerId) -> Option<&A> {
        Some(&self.roster.get(peer)?.address)
    }

    /// How the link to a client is doing. The counts are of whole datagrams.
    pub fn stats(&self, peer: PeerId) -> Option<Stats> {
        Some(self.roster.get(peer)?.session.stats(self.sender.stats(peer)?))
    }

    /// The stream's sender, to read entities' names, fields and attributes from.
    pub fn sender(&self) -> &Sender {
        &self.sender
    }

    /// Changes the largest datagram that a client is sent, from 440 bytes up; see [`Sender::set_mtu`].
    pub fn set_mtu(&mut self, peer: PeerId, mtu: usize) -> Result<(), SendError> {
        check_mtu(mtu)?;
        let player = self.roster.get_mut(peer).ok_or(SendError::UnknownPeer)?;
        self.sender.set_mtu(peer, mtu - Down::OVERHEAD).map(|()| player.mtu = mtu)
    }

    /// See [`Sender::set_send_rate`].
    pub fn set_send_rate(&mut self, peer: PeerId, hertz: Option<f32>) -> Result<(), SendError> {
        self.sender.set_send_rate(peer, hertz)
    }

    /// Disconnects a client at once. The server still delivers the reliable messages that are queued for it, and
    /// then a goodbye, as long as you keep polling and the client keeps answering.
    pub fn disconnect(&mut self, peer: PeerId) -> Result<(), SendError> {
        self.roster.get(peer).ok_or(SendError::UnknownPeer)?;
        self.see_off(peer, DisconnectReason::ClosedLocally);
        Ok(())
    }

    /// [Disconnects](Self::disconnect) every client, and refuses new ones for good. Go on receiving and polling
    /// until it [is closed](Self::is_closed).
    pub fn close(&mut self) {
        self.is_closing = true;
        for peer in self.peers().collect::<Vec<_>>() {
            self.see_off(peer, DisconnectReason::ClosedLocally);
        }
    }

    /// Whether every goodbye since [`close`](Self::close) has been heard or has timed out, so that the server can be dropped.
    pub fn is_closed(&self) -> bool {
        self.is_closing && self.roster.closing.is_empty()
    }

    /// Takes a client out of the game, reports it, and begins the goodbye if there is to be one.
    pub(super) fn see_off(&mut self, peer: PeerId, reason: DisconnectReason) {
        let Some(mut player) = self.roster.remove(peer) else { return };
        let budget = self.sender.carrier(peer).and_then(|mut carrier| carrier.take_budget());
        let entities = std::mem::take(&mut player.entities);
        for &entity in &entities {
            self.tracked_mut(entity).into_iter().for_each(|tracked| tracked.controller = None);
            self.sender.set_holder(entity, None).expect("an entity fits without its holder");
        }
        self.sender.remove_peer(peer).expect("every player is a peer of the sender");
        let undelivered = player.session.undelivered();
        let closing = match reason {
            DisconnectReason::ClosedLocally => {
                player.mentions.withdraw_all(&mut player.session.outgoing);
                Some(Closing::say(player.session, player.mtu, self.now))
            }
            DisconnectReason::ClosedByPeer => Some(Closing::answer(player.session, player.mtu, self.now)),
            _ => None,
        };
        if let Some(closing) = closing {
            self.roster.add_closing(player.address, closing.within(budget), self.config.stream.max_peers);
        }
        let event = ServerEvent::Left { peer, reason, entities, undelivered };
        self.events.push_back(Queued { event, record_bytes: 0 });
        self.unread_departures += 1;
    }

    pub(crate) fn config(&self) -> &EndpointConfig {
        &self.config
    }

    pub(super) fn tracked(&self, entity: EntityId) -> Option<&Tracked> {
        self.entities.get(entity.index())?.as_ref().filter(|tracked| tracked.id == entity)
    }

    pub(super) fn tracked_mut(&mut self, entity: EntityId) -> Option<&mut Tracked> {
        self.entities.get_mut(entity.index())?.as_mut().filter(|tracked| tracked.id == entity)
    }
}
