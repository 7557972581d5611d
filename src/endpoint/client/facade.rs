use std::time::Duration;

use super::commands::Found;
use super::event::ClientEvent;
use super::greeting::Greeting;
use super::inbox::{Inbox, Queued, serial_of};
use super::play::Play;
use crate::delivery::QueueFull;
use crate::endpoint::closing::Closing;
use crate::endpoint::command::Command;
use crate::endpoint::config::{EndpointConfig, check_mtu};
use crate::endpoint::disconnect::DisconnectReason;
use crate::endpoint::session::Session;
use crate::format::datagram::{CommandRow, RecordKind, SUBTICKS, neutral_command};
use crate::state::fields::{FieldError, FieldType, Lookup, Schema, Values};
use crate::state::{EntityId, Message, MessageError, SettingError, Timestamp};
use crate::stream::{Entity, Receiver, Stats};

/// A player's end of the link to a [`Server`](crate::endpoint::Server). It joins by itself.
///
/// Each frame, [`receive`](Self::receive) what has arrived, run the game while there is a [`tick`](Self::tick),
/// and send what [`poll_transmit`](Self::poll_transmit) gives. Every `now` is on one clock that does not go back.
/// [`ClientBinding`](crate::bind::ClientBinding) does a tick's work on a physics engine.
#[derive(Debug)]
pub struct Client {
    pub(super) config: EndpointConfig,
    pub(super) phase: Phase,
    pub(super) receiver: Receiver,
    pub(super) inbox: Inbox,
    pub(super) mtu: usize,
    /// What the next tick's command starts as.
    draft: Values,
    view_delay: Option<Duration>,
    /// By how many subticks the frame that the next command answers was behind the step before it.
    view_lag: u16,
    /// The time on the server's clock that replicas are drawn at after the present tick.
    pub(super) playback: Option<Timestamp>,
    /// The latest time that the caller has given.
    pub(super) now: Timestamp,
    pub(super) scratch: Vec<u8>,
}

#[derive(Debug)]
pub(super) enum Phase {
    Joining(Box<Greeting>),
    Playing(Box<Play>),
    /// This end has said goodbye, and the game is told once that is through.
    Leaving(Box<Closing>),
    /// The game has been told. The server's goodbye may still need an ack.
    Over(Option<Box<Closing>>),
}

impl Phase {
    fn session(&mut self) -> Option<&mut Session> {
        match self {
            Self::Joining(greeting) => Some(&mut greeting.session),
            Self::Playing(play) => Some(&mut play.session),
            Self::Leaving(_) | Self::Over(_) => None,
        }
    }

    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self::Over(None))
    }
}

impl Client {
    /// A client that starts to join when it is first polled.
    pub fn new(config: &EndpointConfig) -> Result<Self, SettingError> {
        config.check()?;
        let mut receiver = Receiver::new(&config.inner_stream())?;
        receiver.keep_removed();
        Ok(Self {
            config: config.clone(),
            phase: Phase::Joining(Box::new(Greeting::new(config.stream.pick_nonce()))),
            receiver,
            inbox: Inbox::default(),
            mtu: config.stream.mtu,
            draft: neutral_command(&config.commands),
            view_delay: None,
            view_lag: 0,
            playback: None,
            now: Timestamp::ZERO,
            scratch: Vec::new(),
        })
    }

    fn play(&self) -> Option<&Play> {
        if let Phase::Playing(play) = &self.phase { Some(play) } else { None }
    }

    /// Whether it has joined, and has not left.
    pub fn is_connected(&self) -> bool {
        self.play().is_some()
    }

    /// Begins the next tick, if it is due. Call it until it returns false, and each time
    /// [set the command](Self::set_command) and step the world.
    ///
    /// Ticks run ahead of the server's, by just enough for commands to arrive in time. To keep that lead, they run
    /// up to 5% faster or slower than the tick rate. If commands arrive 200 ms late, the client runs the missing
    /// ticks at once, and if they arrive 500 ms early, it waits. It never runs more than 2 s ahead of the server's
    /// last known tick, and skips ticks that are overdue by more than 250 ms.
    pub fn tick(&mut self, now: Timestamp) -> bool {
        self.now = now.within_wire();
        let Phase::Playing(play) = &mut self.phase else { return false };
        let is_due = play.lead.advance(self.now, self.config.leeway());
        if is_due {
            play.own.close();
            // What is on the screen is where the last tick's playback went.
            let played = self.receiver.playback_delay().map(|delay| delay + self.config.tick_length());
            let delay = self.view_delay.or(played).unwrap_or_default();
            let view = self.receiver.to_remote(play.lead.time) - delay;
            // The step takes replicas one tick on, and a message is due on the tick that is nearest to its time.
            self.playback = Some(view + self.config.tick_length().mul_f32(1.5));
            let view =
                (view.as_micros() as f64 * SUBTICKS as f64 / self.config.period()).round() as i64 as u16;
            let memory = 2 * self.config.max_lead();
            play.own.issue(play.lead.tick, CommandRow { values: self.draft.clone(), view }, memory);
            play.own.set_view_lag(std::mem::take(&mut self.view_lag));
            self.inbox.release(play.session.incoming.delivered(), &mut self.receiver);
        }
        self.hand_over();
        is_due
    }

    pub(super) fn hand_over(&mut self) {
        let is_full = self.phase.session().is_some_and(|session| session.incoming.is_full());
        self.inbox.hand_over(self.now, self.playback, is_full && self.inbox.is_stuck());
    }

    /// The number of the present tick, which is the server's tick that its command is for.
    pub fn tick_number(&self) -> u64 {
        self.play().map_or(0, |play| play.lead.tick)
    }

    /// The time of the present tick, to correct replicas at.
    pub fn tick_time(&self) -> Timestamp {
        self.play().map_or(self.now, |play| play.lead.time)
    }

    /// How far `now` is from the present tick to the next, from 0 to 1, for drawing between ticks.
    pub fn tick_fraction(&self, now: Timestamp) -> f32 {
        self.play().map_or(1.0, |play| play.lead.fraction(now))
    }

    /// How fast ticks are running, as a multiple of the tick rate.
    pub fn tick_speed(&self) -> f64 {
        self.play().map_or(1.0, |play| play.lead.speed())
    }

    /// Sets a field of the command, from the present tick on. It keeps its value until it is set again.
    ///
    /// If this tick's command has already been sent or predicted, the value applies from the next tick.
    pub fn set_command<K: Lookup>(
        &mut self,
        key: K,
        value: <K::Type as FieldType>::Ref<'_>,
    ) -> Result<(), FieldError> {
        let (_, field) =
            Schema::resolve(Some(&self.config.commands), key).map_err(|fault| fault.of("command"))?;
        let value = field.store(K::Type::to_value(value)).map_err(|fault| fault.of("command"))?;
        self.draft.put(field, Some(value));
        if let Phase::Playing(play) = &mut self.phase {
            play.own.amend(field, value);
        }
        Ok(())
    }

    /// The present tick's command, as the server will get it.
    pub fn command(&self) -> Option<Command<'_>> {
        self.play()?.own.at(self.tick_number()).map(|found| self.view(found))
    }

    /// The command that drives an entity on the present tick. For another player's entity, it is that player's
    /// latest [forwarded](EndpointConfig::with_forwarded_commands) command.
    pub fn command_for(&self, entity: EntityId) -> Option<Command<'_>> {
        self.command_at(entity, self.tick_number())
    }

    pub(crate) fn command_at(&self, entity: EntityId, tick: u64) -> Option<Command<'_>> {
        let (play, holder) = (self.play()?, self.entity(entity)?.attributes().holder.as_ref()?);
        let found = if *holder == play.holder {
            play.own.at(tick)
        } else {
            play.others.at(holder.parse().ok()?, tick)
        };
        found.map(|found| self.view(found))
    }

    fn view<'a>(&'a self, found: Found<'a>) -> Command<'a> {
        Command::new(&self.config.commands, found.values, found.is_repeat)
    }

    /// Whether this client's commands drive an entity.
    pub fn controls(&self, entity: EntityId) -> bool {
        let holder = self.entity(entity).and_then(|entity| entity.attributes().holder.as_ref());
        self.play().is_some_and(|play| holder == Some(&play.holder))
    }

    /// Tells the client how far behind the server's clock the replicas are drawn at the start of a tick. It uses
    /// this to time [messages](Message::at_playback) and [shots](crate::endpoint::Server::view_time).
    ///
    /// The default, `None`, is where [interpolation](crate::correct::Interpolation) draws. The other correctors
    /// draw the present, which is zero. [`ClientBinding`](crate::bind::ClientBinding) sets this to suit its corrector.
    pub fn set_view_delay(&mut self, delay: Option<Duration>) {
        self.view_delay = delay;
    }

    /// Tells the server that the player was aiming at a frame drawn at this [fraction](Self::tick_fraction) of a
    /// tick. Call it along with the [`set_command`](Self::set_command) that fires a shot. Otherwise the server
    /// assumes that the player saw the last tick's poses.
    pub fn set_view_fraction(&mut self, fraction: f32) -> Result<(), SettingError> {
        SettingError::require((0.0..=1.0).contains(&fraction), "fraction", "from 0 to 1", fraction)?;
        let lag = ((1.0 - fraction) * SUBTICKS as f32).round() as u16;
        match &mut self.phase {
            Phase::Playing(play) if play.own.is_open() => play.own.set_view_lag(lag),
            _ => self.view_lag = lag,
        }
        Ok(())
    }

    /// Queues a message for the server. It may be called before the client has joined.
    pub fn send(&mut self, message: &Message) -> Result<(), MessageError> {
        let session = self.phase.session().ok_or(MessageError::NotConnected)?;
        let serial =
            message.entity.map(|id| serial_of(&self.receiver, id).ok_or(MessageError::UnknownEntity));
        let record = RecordKind::Message { serial: serial.transpose()?, time: None }.record(&message.bytes);
        session
            .outgoing
            .push(record, message.is_reliable)
            .map_err(|QueueFull| MessageError::QueueFull(Vec::new()))
    }

    /// The next event. Call it on each tick until it returns `None`.
    pub fn poll_event(&mut self) -> Option<ClientEvent> {
        let Queued { event, record_bytes } = self.inbox.pop()?;
        if let Some((session, bytes)) = self.phase.session().zip(record_bytes) {
            session.incoming.release(bytes);
        }
        Some(event)
    }

    /// The entity with this handle, unless it is gone.
    pub fn entity(&self, id: EntityId) -> Option<Entity<'_>> {
        self.receiver.entity(id)
    }

    /// The stream's receiver, which has the entities.
    pub fn receiver(&self) -> &Receiver {
        &self.receiver
    }

    /// The receiver, to [tick](Receiver::tick) it or to pass it to a [binding](crate::bind::StreamBinding). Send
    /// and receive packets only through the client.
    pub fn receiver_mut(&mut self) -> &mut Receiver {
        &mut self.receiver
    }

    /// How the link is doing. The counts are of whole datagrams.
    pub fn stats(&self) -> Stats {
        self.play().map_or(Stats::default(), |play| play.session.stats(self.receiver.stats()))
    }

    /// Changes the largest datagram to send, from 440 bytes up.
    pub fn set_mtu(&mut self, mtu: usize) -> Result<(), SettingError> {
        check_mtu(mtu).and_then(|()| self.config.check_commands(mtu)).map(|()| self.mtu = mtu)
    }

    /// Says goodbye to the server, after the reliable messages that are queued. Keep receiving and polling until
    /// [`ClientEvent::Left`]. If the goodbye never arrives, the server reports a timeout.
    pub fn leave(&mut self) {
        let session = match self.phase.take() {
            Phase::Joining(greeting) if !greeting.has_ticket() => {
                return self.end(&greeting.session, DisconnectReason::ClosedLocally);
            }
            Phase::Joining(greeting) => greeting.session,
            Phase::Playing(play) => play.session,
            other => return self.phase = other,
        };
        self.phase = Phase::Leaving(Box::new(Closing::say(session, self.mtu, self.now)));
    }

    /// Tells the game that the session is over, after every message that has arrived.
    pub(super) fn end(&mut self, session: &Session, reason: DisconnectReason) {
        self.inbox.hand_over(self.now, None, true);
        self.inbox.push(ClientEvent::Left { reason, undelivered: session.undelivered() });
    }

    pub(crate) fn config(&self) -> &EndpointConfig {
        &self.config
    }

    /// Keeps the present tick's command as it is.
    pub(crate) fn close_command(&mut self) {
        if let Phase::Playing(play) = &mut self.phase {
            play.own.close();
        }
    }

    /// The newest tick that the server is known to have run.
    pub(crate) fn server_tick(&self) -> u64 {
        self.play().map_or(0, |play| play.server_tick)
    }

    /// The tick that an entity's latest state and fields are of.
    pub(crate) fn state_tick(&self, entity: EntityId) -> Option<u64> {
        self.play()?.state_ticks.get(entity.index()).copied()
    }
}
