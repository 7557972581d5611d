//! One release's `Sender` and `Receiver`.

use std::iter::from_fn;

use super::{api, convert};
use crate::ends::{Edit, Event, Outgoing, Received, Receiver, Replica, Sender};
use crate::values::{Settings, TICK};

pub struct SenderAdapter {
    sender: api::Sender,
    peers: Vec<api::PeerId>,
    settings: Settings,
}

impl SenderAdapter {
    pub fn new(settings: Settings, peers: usize) -> Self {
        let mut sender = api::Sender::new("host", &convert::config(&settings)).expect("valid settings");
        let peers = (0..peers).map(|_| sender.add_peer().expect("a few peers fit")).collect();
        Self { sender, peers, settings }
    }
}

impl Sender for SenderAdapter {
    fn edit(&mut self, tick: u32, name: &str, edit: Edit) -> Result<(), String> {
        let sender = &mut self.sender;
        let id = sender.find(name).ok_or_else(|| format!("the sender has lost {name}"));
        let now = convert::time(&self.settings, tick);
        let result = match edit {
            Edit::Spawn => sender.spawn(name).map(drop),
            Edit::Despawn => sender.despawn(id?),
            Edit::State(state) => sender.set_state(id?, now, convert::net_state(state)),
            Edit::Attributes(attributes) => sender.set_attributes(id?, &convert::attributes(attributes)),
            Edit::Priority(priority) => sender.set_priority(id?, priority),
            Edit::Relevance { peer, is_relevant } => sender.set_relevant(self.peers[peer], id?, is_relevant),
        };
        result.map_err(|error| error.to_string())
    }

    fn transmit(&mut self, tick: u32) -> Vec<Outgoing<usize>> {
        from_fn(|| self.sender.poll_transmit(convert::time(&self.settings, tick)))
            .map(|(peer, packet)| Outgoing { to: peer.index(), packet: packet.to_vec() })
            .collect()
    }

    fn receive(&mut self, tick: u32, peer: usize, packet: &[u8]) -> Result<(), String> {
        let now = convert::time(&self.settings, tick);
        self.sender.receive(self.peers[peer], now, packet).map_err(|error| error.to_string())
    }

    fn is_acknowledged(&self) -> bool {
        self.peers.iter().all(|&peer| self.sender.is_acknowledged(peer))
    }
}

pub struct ReceiverAdapter {
    receiver: api::Receiver,
    settings: Settings,
}

impl ReceiverAdapter {
    pub fn new(settings: Settings) -> Self {
        Self { receiver: api::Receiver::new(&convert::config(&settings)).expect("valid settings"), settings }
    }
}

impl Receiver for ReceiverAdapter {
    fn receive(&mut self, tick: u32, packet: &[u8]) -> Result<Received, String> {
        let now = convert::time(&self.settings, tick);
        let received = self.receiver.receive(now, packet).map_err(|error| error.to_string())?;
        let name_of = |id: &api::EntityId| {
            let entity = received.updated().find(|entity| entity.id() == *id);
            entity.expect("a spawn or an input comes with an update").name().to_owned()
        };
        let events = received.events().iter().map(|event| match event {
            api::Event::Spawned(id) => Event::Spawned(name_of(id)),
            api::Event::Removed { name, .. } => Event::Removed(name.clone()),
            api::Event::Input { id, input, .. } => {
                Event::Input { name: name_of(id), input: input.as_ref().map(convert::plain_payload) }
            }
            api::Event::Restarted => Event::Restarted,
            other => panic!("{other:?} is not an event of the first release"),
        });
        Ok(Received {
            events: events.collect(),
            updated: received.updated().map(replica).collect(),
            refused_items: received.refused().iter().map(ToString::to_string).collect(),
        })
    }

    fn transmit(&mut self, tick: u32) -> Vec<Vec<u8>> {
        from_fn(|| Some(self.receiver.poll_transmit(convert::time(&self.settings, tick))?.to_vec())).collect()
    }

    fn replicas(&self) -> Vec<Replica> {
        self.receiver.entities().map(replica).collect()
    }
}

fn replica(entity: api::Entity<'_>) -> Replica {
    Replica {
        name: entity.name().to_owned(),
        state: convert::plain_state(entity.state()),
        attributes: convert::plain_attributes(entity.attributes()),
        captured: (entity.captured_at().as_micros() / TICK.as_micros() as i64) as usize,
    }
}
