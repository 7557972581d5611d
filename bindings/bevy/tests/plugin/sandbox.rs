//! A small game with one of everything, for the tests of single features.

use avian3d::prelude::*;
use bevy::ecs::entity::MapEntities;
use bevy::prelude::*;
use bevy_snapwire::prelude::*;
use bevy_snapwire::snapwire::link::Conditions;
use serde::{Deserialize, Serialize};

use crate::network::{Network, SERVER, log, ms};

/// The floor's top is at zero, and a block or a ball is one metre across.
#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Shape {
    Block,
    /// It floats, and nothing slows it.
    Ball,
    /// It is kinematic.
    Slab,
    /// It is static.
    Wall,
}

#[derive(Component, Clone, Debug, Default, PartialEq)]
pub struct Score(pub u8);

/// Each tick of thrust burns a quarter of its step.
#[derive(Component, Clone, Debug, Default, PartialEq)]
pub struct Fuel(pub f32);

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Secret(pub String);

/// The rules remove it on the first thrust.
#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parked;

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Target(#[entities] pub Entity);

#[derive(Clone, Debug, Default)]
pub struct Thrust(pub Vec3);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Note(pub u32);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, MapEntities)]
pub struct Point(#[entities] pub Entity);

pub fn config() -> EndpointConfig {
    EndpointConfig::default().with_send_rate(20.0)
}

pub fn app() -> App {
    app_with(SnapwirePlugin::new_3d(config()))
}

pub fn app_with(plugin: SnapwirePlugin) -> App {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, TransformPlugin, PhysicsPlugins::default(), plugin))
        .add_field(Codec::<Shape>::serde())
        .add_field(Codec::member("points", Kind::Integer { min: 0, max: 100 }, |it: &mut Score| &mut it.0))
        .add_field(Codec::member("litres", Kind::Float { step: 0.1 }, |it: &mut Fuel| &mut it.0))
        .add_field(Codec::<Secret>::serde().controller_only())
        .add_field(Codec::<Parked>::serde())
        .add_field(Codec::<Target>::serde())
        .add_command(Codec::member("way", Kind::Vector3 { step: 0.01 }, |it: &mut Thrust| &mut it.0))
        .add_net_message::<Note>()
        .add_mapped_net_message::<Point>()
        .add_plugins((log::<FromServer<Note>>, log::<FromClient<Note>>, log::<FromClient<Point>>))
        .add_plugins((log::<PeerJoined>, log::<PeerLeft>, log::<Connected>, log::<Disconnected>))
        .add_observer(give_body)
        .add_systems(FixedUpdate, thrust);
    let floor = (RigidBody::Static, Collider::cuboid(400.0, 1.0, 400.0), Transform::from_xyz(0.0, -0.5, 0.0));
    app.world_mut().spawn(floor);
    app
}

fn give_body(added: On<Add, Replicated>, shapes: Query<&Shape>, mut commands: Commands) {
    let Ok(shape) = shapes.get(added.entity) else { return };
    let (mut entity, cube) = (commands.entity(added.entity), Collider::cuboid(1.0, 1.0, 1.0));
    match shape {
        Shape::Block => entity.insert((RigidBody::Dynamic, cube)),
        Shape::Ball => entity.insert((RigidBody::Dynamic, Collider::sphere(0.5), GravityScale(0.0))),
        Shape::Slab => entity.insert((RigidBody::Kinematic, cube)),
        Shape::Wall => entity.insert((RigidBody::Static, cube)),
    };
}

type Craft<'a> = (Entity, &'a PlayerCommand<Thrust>, &'a mut LinearVelocity, Option<&'a mut Fuel>);

fn thrust(crafts: Query<Craft>, mut commands: Commands) {
    for (craft, thrust, mut velocity, fuel) in crafts {
        if thrust.0 != Vec3::ZERO {
            velocity.0 = thrust.0;
            fuel.into_iter().for_each(|mut fuel| fuel.0 -= 0.025);
            commands.entity(craft).remove::<Parked>();
        }
    }
}

pub fn steady_link() -> Conditions {
    Conditions::default().with_delay(ms(50))
}

/// A server and its clients at 60 frames a second, once all have joined.
pub fn joined(clients: usize) -> Network {
    join((0..=clients).map(|_| app()).collect(), 60)
}

pub fn join(apps: Vec<App>, frame_rate: u32) -> Network {
    let mut network = Network::new(apps, &steady_link(), frame_rate, 1);
    network.run(1.0);
    network
}

impl Network {
    pub fn spawn(&mut self, shape: Shape, at: [f32; 3], more: impl Bundle) -> Entity {
        self.world(SERVER).spawn((shape, Transform::from_translation(at.into()), Replicated, more)).id()
    }

    pub fn original(&mut self, entity: Entity) -> EntityWorldMut<'_> {
        self.world(SERVER).entity_mut(entity)
    }

    pub fn steer(&mut self, player: usize, thrust: Vec3) {
        self.world(player).insert_resource(LocalCommand(Thrust(thrust)));
    }

    /// Where the server has a body.
    pub fn position(&mut self, original: Entity) -> Vec3 {
        self.original(original).get::<Position>().unwrap().0
    }

    /// Where a client draws it.
    #[track_caller]
    pub fn drawn(&mut self, client: usize, original: Entity) -> Vec3 {
        self.replica(client, original).get::<Transform>().unwrap().translation
    }

    /// Where a client draws it on each of its frames that has a replica.
    pub fn path(&mut self, client: usize, original: Entity, seconds: f32) -> Vec<Vec3> {
        let mut path = Vec::new();
        self.watch(seconds, |network, place| {
            if place == client && network.find_replica(client, original).is_some() {
                path.push(network.drawn(client, original));
            }
        });
        path
    }

    #[track_caller]
    pub fn assert_in_place(&mut self, client: usize, original: Entity, within: f32) {
        let (drawn, truth) = (self.drawn(client, original), self.position(original));
        assert!(drawn.distance(truth) <= within, "it is drawn at {drawn}, but is at {truth}");
    }

    /// The text of the one error that an app has had, however often.
    #[track_caller]
    pub fn only_error(&mut self, place: usize) -> String {
        let mut errors = self.take::<NetError>(place);
        errors.dedup();
        assert_eq!(errors.len(), 1, "{errors:?}");
        errors[0].to_string()
    }
}
