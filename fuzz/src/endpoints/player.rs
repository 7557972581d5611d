//! A client, and what its events have to be like.

use std::collections::HashSet;

use snapwire::endpoint::{Client, ClientEvent, Command, EndpointConfig};
use snapwire::fields::Schema;
use snapwire::{Bytes, EntityId, Message, Timestamp};

use crate::fields;
use crate::imprint::Imprint;

/// No end has this much to send at once, unless it would never stop.
pub const MAX_BURST: usize = 2000;

pub struct Player {
    pub client: Client,
    /// How many reliable messages it has sent and read.
    pub sent: u32,
    pub read: u32,
    present: HashSet<EntityId>,
    has_left: bool,
}

/// All of a command.
pub fn describe(command: Command, schema: &Schema) -> Imprint {
    schema.fields().iter().map(|field| (field.name(), command.get(field.name()).unwrap())).collect()
}

impl Player {
    pub fn new(config: &EndpointConfig) -> Self {
        Self {
            client: Client::new(config).unwrap(),
            sent: 0,
            read: 0,
            present: HashSet::new(),
            has_left: false,
        }
    }

    /// Runs the ticks that are due, and shows each one's command to `note`.
    pub fn tick(&mut self, now: Timestamp, schema: &Schema, mut note: impl FnMut(u64, Command)) {
        for count in 0.. {
            assert!(count < MAX_BURST, "a client does not stop ticking");
            if !self.client.tick(now) {
                return;
            }
            let tick = self.client.tick_number();
            if let Some(field) = schema.fields().get(tick as usize % (schema.fields().len() + 1)) {
                // A value that is out of range is refused.
                _ = fields::with_value(field, (tick % 251) as u8, |it| {
                    self.client.set_command(field.name(), it)
                });
            }
            note(tick, self.client.command().expect("each tick has a command"));
            assert!(
                (0.0..=1.0).contains(&self.client.tick_fraction(now))
                    && (0.9..1.1).contains(&self.client.tick_speed())
            );
            for &entity in &self.present {
                self.client.command_for(entity).map(|command| describe(command, schema));
            }
        }
    }

    /// Checks the order of the events, which holds even for a hostile server, and gives the messages.
    pub fn read_events(&mut self, is_honest: bool) -> Vec<Message> {
        let events: Vec<_> = std::iter::from_fn(|| self.client.poll_event()).collect();
        let mut messages = Vec::new();
        for event in events {
            assert!(!self.has_left, "{event:?} came after the end");
            match event {
                ClientEvent::Spawned(id) => assert!(self.present.insert(id)),
                ClientEvent::Fields { id, .. } => assert!(self.present.contains(&id)),
                ClientEvent::Removed { id, .. } => assert!(self.present.remove(&id)),
                ClientEvent::Left { .. } => self.has_left = true,
                ClientEvent::Message(message) => {
                    let is_here = |id| self.present.contains(&id) && self.client.entity(id).is_some();
                    assert!(
                        message.entity().is_none_or(is_here),
                        "a message is about an entity that is not here"
                    );
                    messages.push(message);
                }
                _ => {}
            }
        }
        if is_honest && !self.has_left {
            let has_its_entity = |it: &Message| it.entity().is_some() == (it.as_bytes().get(4) == Some(&1));
            assert!(messages.iter().all(has_its_entity), "a message has lost its entity");
        }
        messages
    }

    pub fn transmit(&mut self, now: Timestamp, mtu: usize) -> Vec<Bytes> {
        let datagrams: Vec<_> =
            std::iter::from_fn(|| self.client.poll_transmit(now)).take(MAX_BURST).collect();
        assert!(datagrams.len() < MAX_BURST, "a client does not stop sending");
        assert!(datagrams.iter().all(|datagram| datagram.len() <= mtu));
        datagrams
    }

    pub fn any_entity(&self, number: u8) -> Option<EntityId> {
        self.client.receiver().entities().nth(usize::from(number % 8)).map(|entity| entity.id())
    }
}
