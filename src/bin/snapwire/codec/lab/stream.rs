//! The library's own sender and receiver, in any format.

use std::hint::black_box;

use anyhow::{Context, Result};
use snapwire::fields::{Key, Schema, Value};
use snapwire::{Config, EntityId, NetState, PeerId, Receiver, Sender, Timestamp};

use super::ends::{Codec, Decoder, Encoder, Subject, slot};
use super::script::{Change, Description, Tick};

pub struct Stream(pub Config);

pub struct Owner {
    sender: Sender,
    peer: PeerId,
    entities: Vec<Option<EntityId>>,
    /// One for each declared field.
    keys: Vec<Key<Value<'static>>>,
}

pub struct Follower {
    receiver: Receiver,
    has_fields: bool,
}

impl Codec for Stream {
    type Encoder = Owner;
    type Decoder = Follower;

    fn encoder(&self, owner: &str) -> Result<Owner> {
        // The link has no bottleneck, and every update of a trace has to go out however late the acks are.
        let mut sender = Sender::new(owner, &self.0.clone().with_congestion_control(false))?;
        let peer = sender.add_peer()?;
        let schema = self.0.fields().cloned().unwrap_or_else(Schema::new);
        let keys = schema.fields().iter().map(|field| schema.key(field.name())).collect::<Result<_, _>>()?;
        Ok(Owner { sender, peer, entities: Vec::new(), keys })
    }

    fn decoder(&self) -> Result<Follower> {
        Ok(Follower { receiver: Receiver::new(&self.0)?, has_fields: self.0.fields().is_some() })
    }
}

impl Owner {
    #[inline]
    fn id(&self, entity: u32) -> Result<EntityId> {
        self.entities.get(entity as usize).copied().flatten().context("an entity was used before it spawned")
    }

    fn describe(&mut self, entity: EntityId, description: &Description) -> Result<()> {
        if self.keys.is_empty() {
            return Ok(self.sender.set_attributes(entity, &description.attributes)?);
        }
        // Fields cannot stand beside data that is not an object, so they go before it comes, and come after it goes.
        let fields = || self.keys.iter().zip(&description.declared.values);
        for (&key, _) in fields().filter(|(_, value)| value.is_none()) {
            self.sender.unset_field(entity, key)?;
        }
        if let Some(attributes) = &description.undeclared {
            self.sender.set_attributes(entity, attributes)?;
        }
        for (&key, value) in fields() {
            if let Some(value) = value {
                self.sender.set_field(entity, key, value.get())?;
            }
        }
        Ok(())
    }
}

impl Encoder for Owner {
    fn send(&mut self, now: Timestamp, tick: &Tick, mut emit: impl FnMut(&[u8])) -> Result<()> {
        for change in &tick.changes {
            match change {
                Change::Spawn(entity, name) => {
                    *slot(&mut self.entities, *entity) = Some(self.sender.spawn(name)?)
                }
                Change::Describe(entity, description) => self.describe(self.id(*entity)?, description)?,
                Change::Despawn(entity) => self.sender.despawn(self.id(*entity)?)?,
            }
        }
        for update in &tick.updates {
            self.sender.set_state(self.id(update.entity)?, update.captured_at, update.state)?;
        }
        while let Some((_, packet)) = self.sender.poll_transmit(now) {
            emit(&packet);
        }
        Ok(())
    }

    fn receive(&mut self, now: Timestamp, feedback: &[u8]) -> Result<()> {
        Ok(self.sender.receive(self.peer, now, feedback)?)
    }

    fn is_settled(&self) -> bool {
        self.sender.is_acknowledged(self.peer)
    }
}

impl Decoder for Follower {
    fn receive(
        &mut self,
        now: Timestamp,
        packet: &[u8],
        mut each: impl FnMut(Subject, &NetState),
    ) -> Result<()> {
        let received = self.receiver.receive(now, packet)?;
        if let Some(refused) = received.refused().first() {
            return Err(refused.clone().into());
        }
        received.updated().for_each(|entity| each(Subject::Replica(entity), entity.state()));
        // The rivals' time includes making values of their fields, so this one's does too.
        if self.has_fields {
            received
                .updated()
                .flat_map(|entity| entity.fields().iter())
                .for_each(|(_, value)| _ = black_box(value));
        }
        Ok(())
    }

    fn send(&mut self, now: Timestamp, mut emit: impl FnMut(&[u8])) {
        while let Some(feedback) = self.receiver.poll_transmit(now) {
            emit(&feedback);
        }
    }
}
