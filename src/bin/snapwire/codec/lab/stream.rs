//! The library's own sender and receiver, in either format.

use anyhow::{Context, Result};
use snapwire::{Config, EntityId, NetState, PeerId, Receiver, Sender, Timestamp};

use super::ends::{Codec, Decoder, Encoder, Label, slot};
use super::script::{Change, Update};

pub struct Stream(pub Config);

pub struct Owner {
    sender: Sender,
    peer: PeerId,
    entities: Vec<Option<EntityId>>,
}

impl Codec for Stream {
    type Encoder = Owner;
    type Decoder = Receiver;

    fn encoder(&self, owner: &str) -> Result<Owner> {
        // The link has no bottleneck, and every update of a trace has to go out however late the acks are.
        let mut sender = Sender::new(owner, &self.0.clone().with_congestion_control(false))?;
        let peer = sender.add_peer()?;
        Ok(Owner { sender, peer, entities: Vec::new() })
    }

    fn decoder(&self) -> Result<Receiver> {
        Ok(Receiver::new(&self.0)?)
    }
}

impl Owner {
    #[inline]
    fn id(&self, entity: u32) -> Result<EntityId> {
        self.entities.get(entity as usize).copied().flatten().context("an entity was used before it spawned")
    }
}

impl Encoder for Owner {
    fn send(
        &mut self,
        now: Timestamp,
        changes: &[Change],
        updates: &[Update],
        mut emit: impl FnMut(&[u8]),
    ) -> Result<()> {
        for change in changes {
            match change {
                Change::Spawn(entity, name) => {
                    *slot(&mut self.entities, *entity) = Some(self.sender.spawn(name)?)
                }
                Change::Describe(entity, attributes) => {
                    self.sender.set_attributes(self.id(*entity)?, attributes)?
                }
                Change::Despawn(entity) => self.sender.despawn(self.id(*entity)?)?,
            }
        }
        for update in updates {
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

impl Decoder for Receiver {
    fn receive(
        &mut self,
        now: Timestamp,
        packet: &[u8],
        mut each: impl FnMut(Label, &NetState),
    ) -> Result<()> {
        let received = Receiver::receive(self, now, packet)?;
        if let Some(refused) = received.refused().first() {
            return Err(refused.clone().into());
        }
        received.updated().for_each(|entity| each(Label::Name(entity.name()), entity.state()));
        Ok(())
    }

    fn send(&mut self, now: Timestamp, mut emit: impl FnMut(&[u8])) {
        while let Some(feedback) = self.poll_transmit(now) {
            emit(&feedback);
        }
    }
}
