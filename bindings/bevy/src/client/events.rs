//! Applies the server's news to the world.

use bevy::ecs::entity_disabling::Disabled;
use bevy::ecs::query::Allow;
use bevy::prelude::*;
use snapwire::endpoint::{ClientEvent, DisconnectReason};
use snapwire::{D2, D3, EntityId, Stats};

use super::fields::Load;
use super::messages;
use super::resource::{NetClient, Phase};
use crate::error::NetError;
use crate::markers::{Gone, LocallyControlled, Replica, Replicated, put};
use crate::protocol::entity_named;
use crate::role;
use crate::settings::Settings;

/// A Bevy message on a client: the server has let it in.
#[derive(Message, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Connected;

/// A Bevy message on a client: its session is over, or never began. The replicas are gone by the end of the frame.
#[derive(Message, Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Disconnected {
    /// Why.
    pub reason: DisconnectReason,
    /// How many reliable messages to the server are not known to have arrived.
    pub undelivered: usize,
}

/// It exists while a client is connected.
#[derive(Resource, Clone, Debug, Default)]
#[non_exhaustive]
pub struct Connection {
    /// How the link is doing.
    pub stats: Stats,
}

impl NetClient {
    pub(super) fn handle_events(&mut self, world: &mut World) {
        let events: Vec<_> = std::iter::from_fn(|| self.endpoint.poll_event()).collect();
        // Entities that arrive together may refer to each other, so all exist before any gets its fields.
        let mut is_map_new = false;
        for event in &events {
            if let ClientEvent::Spawned(id) = *event {
                self.spawn(world, id);
                is_map_new = true;
            }
        }
        for event in events {
            match event {
                ClientEvent::Joined => {
                    world.write_message(Connected);
                }
                ClientEvent::Spawned(id) => self.introduce(world, id),
                ClientEvent::Fields { id, .. } => self.load_fields(world, id),
                ClientEvent::Message(message) => messages::deliver(world, &self.rules.replicas, &message),
                ClientEvent::Removed { id, .. } => {
                    self.remove(world, id);
                    is_map_new = true;
                }
                ClientEvent::Left { reason, undelivered, .. } => {
                    self.end(world, Disconnected { reason, undelivered: undelivered.len() });
                }
                _ => {}
            }
        }
        if is_map_new {
            for id in std::mem::take(&mut self.referrers) {
                self.load_fields(world, id);
            }
        }
    }

    fn spawn(&mut self, world: &mut World, id: EntityId) {
        let Some(entity) = self.endpoint.entity(id).filter(|_| self.phase == Phase::Active) else { return };
        let Some(server_entity) = entity_named(entity.name()) else {
            let reason = format!("the server's {:?} is not a Bevy entity", entity.name());
            return NetError::unreadable::<Replica>(None, reason).report(world);
        };
        let is_planar = world.resource::<Settings>().is_planar;
        let is_foreign =
            if is_planar { entity.body::<D3>().is_some() } else { entity.body::<D2>().is_some() };
        if is_foreign {
            let (ours, theirs) = if is_planar { (2, 3) } else { (3, 2) };
            let reason = format!("the server's body is {theirs}D, but this app's physics is {ours}D");
            return NetError::unreadable::<Replica>(None, reason).report(world);
        }
        let replica = world.spawn(Transform::default()).id();
        self.bodies.show_latest(world, replica, entity);
        self.rules.replicas.insert(id, server_entity, replica);
        put(world, replica, Some(Replica { id, server_entity }));
    }

    fn introduce(&mut self, world: &mut World, id: EntityId) {
        let Some(replica) = self.rules.replica(id) else { return };
        self.mark_control(world, id, replica);
        self.load_fields(world, id);
        put(world, replica, Some(Replicated));
    }

    pub(super) fn mark_control(&self, world: &mut World, id: EntityId, replica: Entity) {
        let is_controlled = self.endpoint.controls(id);
        if is_controlled != world.get::<LocallyControlled>(replica).is_some() {
            put(world, replica, is_controlled.then_some(LocallyControlled));
        }
    }

    fn load_fields(&mut self, world: &mut World, id: EntityId) {
        let Some((replica, entity)) = self.rules.replica(id).zip(self.endpoint.entity(id)) else { return };
        // A predicted entity gets its fields on each step. It may have come to hold entities by the time that ends.
        if self.rules.predicted.contains_key(&id) {
            self.referrers.insert(id);
            return;
        }
        let to_local = &mut |server_entity| {
            self.referrers.insert(id);
            self.rules.replicas.to_local(server_entity)
        };
        for field in &self.rules.fields.0 {
            field.load(world, replica, &|key| entity.fields().get(key), to_local, Load::Overwrite);
        }
    }

    fn remove(&mut self, world: &mut World, id: EntityId) {
        if let Some(replica) = self.rules.replicas.remove(id).filter(|_| !self.bodies.follows(id)) {
            put(world, replica, Some(Gone));
        }
    }

    fn end(&mut self, world: &mut World, disconnected: Disconnected) {
        if std::mem::replace(&mut self.phase, Phase::Over) == Phase::Active {
            role::go_offline(world);
            self.remove_all(world);
        }
        world.write_message(disconnected);
    }

    pub(super) fn remove_all(&mut self, world: &mut World) {
        self.rules.replicas = default();
        let replicas: Vec<_> =
            world.query_filtered::<Entity, (With<Replica>, Allow<Disabled>)>().iter(world).collect();
        replicas.into_iter().for_each(|replica| put(world, replica, Some(Gone)));
    }
}
