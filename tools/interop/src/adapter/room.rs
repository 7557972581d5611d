//! One release's `Room`.

use std::iter::from_fn;

use super::api::room::{self, Event, RoomConfig, RoomError, Spawn};
use super::convert;
use crate::ends::{Action, Facts, Lifetime, Outgoing, Room, RoomEntity};
use crate::values::{Payload, Settings, State};

pub struct RoomAdapter {
    room: room::Room,
    settings: Settings,
}

impl RoomAdapter {
    pub fn new(name: &str, settings: Settings, relay: Option<&str>) -> Self {
        let stream = convert::config(&settings);
        let config = match relay {
            Some(relay) => RoomConfig::star(stream, relay),
            None => RoomConfig::mesh(stream),
        };
        Self { room: room::Room::new(name, &config).expect("valid settings"), settings }
    }
}

impl Room for RoomAdapter {
    fn add_peer(&mut self, name: &str) -> Result<(), String> {
        if self.room.find_peer(name).is_none() {
            self.room.add_peer(name).map_err(|error| error.to_string())?;
        }
        Ok(())
    }

    fn act(&mut self, tick: u32, name: &str, action: Action) -> Result<bool, String> {
        let room = &mut self.room;
        let id = room.find(name).map(|entity| entity.id()).ok_or_else(|| format!("the room has lost {name}"));
        let now = convert::time(&self.settings, tick);
        let result = match action {
            Action::Spawn(lifetime, state) => room.spawn(now, spawn(name, lifetime, state)).map(drop),
            Action::Remove => room.remove(id?),
            Action::Grab => room.grab(id?),
            Action::Release => room.release(id?),
            Action::Take => room.take(id?),
            Action::Lock(is_locked) => room.set_locked(id?, is_locked),
            Action::Move(state) => room.set_state(id?, now, convert::net_state(state)),
            Action::SetData(data) => room.set_data(id?, Some(convert::payload(data))),
        };
        match result {
            Ok(()) => Ok(true),
            Err(RoomError::NotOwner(_) | RoomError::Locked(_) | RoomError::Hidden(_)) => Ok(false),
            Err(error) => Err(error.to_string()),
        }
    }

    fn leave(&mut self) {
        self.room.leave();
    }

    fn has_left(&self) -> bool {
        self.room.has_left()
    }

    fn transmit(&mut self, tick: u32) -> Vec<Outgoing<String>> {
        let next = || {
            let (peer, packet) = self.room.poll_transmit(convert::time(&self.settings, tick))?;
            let to = self.room.peer_name(peer).expect("a packet is for an added peer").to_owned();
            Some(Outgoing { to, packet: packet.to_vec() })
        };
        from_fn(next).collect()
    }

    fn receive(&mut self, tick: u32, from: &str, packet: &[u8]) -> Result<(), String> {
        let peer = self.room.find_peer(from).ok_or("the peer was never added")?;
        let now = convert::time(&self.settings, tick);
        self.room.receive(peer, now, packet).map(drop).map_err(|error| error.to_string())
    }

    fn events(&mut self, tick: u32) -> Vec<String> {
        let next = || {
            let event = self.room.poll_event(convert::time(&self.settings, tick))?;
            let name_of = |id| self.room.entity(id).map(|entity| entity.name());
            Some(match event {
                Event::Spawned(id) => format!("Spawned({:?})", name_of(id)),
                Event::Removed { name, .. } => format!("Removed({name:?})"),
                Event::OwnerChanged(id) => format!("OwnerChanged({:?})", name_of(id)),
                Event::MakeKinematic(id) => format!("MakeKinematic({:?})", name_of(id)),
                Event::MakeDynamic(id) => format!("MakeDynamic({:?})", name_of(id)),
                Event::Show(id) => format!("Show({:?})", name_of(id)),
                other => format!("{other:?}"),
            })
        };
        from_fn(next).collect()
    }

    fn entities(&self) -> Vec<RoomEntity> {
        let mut entities: Vec<_> = self.room.entities().map(plain_entity).collect();
        entities.sort_by(|a, b| a.facts.name.cmp(&b.facts.name));
        entities
    }
}

fn spawn(name: &str, lifetime: Lifetime, state: State) -> Spawn {
    let state = convert::net_state(state);
    let description = convert::payload(Payload::Json(format!("{name:?}")));
    match lifetime {
        Lifetime::Scene => Spawn::scene(name, state),
        Lifetime::Persistent => Spawn::persistent(name, state).with_description(description),
        Lifetime::Transient => Spawn::transient(name, state).with_description(description),
    }
}

fn plain_entity(entity: room::Entity<'_>) -> RoomEntity {
    let facts = Facts {
        name: entity.name().to_owned(),
        owner: entity.owner().map(str::to_owned),
        epoch: entity.epoch(),
        is_held: entity.is_held(),
        is_locked: entity.is_locked(),
        is_persistent: entity.is_persistent(),
        data: entity.data().map(convert::plain_payload),
        description: entity.description().map(convert::plain_payload),
    };
    RoomEntity { facts, is_mine: entity.is_mine(), state: entity.state().as_ref().map(convert::plain_state) }
}
