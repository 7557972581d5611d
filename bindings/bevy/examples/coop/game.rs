//! The rules, which every end runs. Crates drop into a yard, where two players shove them about and shoot.

use avian3d::prelude::*;
use bevy::prelude::*;
use bevy_snapwire::prelude::*;
use serde::{Deserialize, Serialize};

pub const CRATES: u32 = 50;
const WALKING_SPEED: f32 = 2.0;
const SHOT_SPEED: f32 = 12.0;
const SHOT_DAMAGE: u8 = 10;
const SHUT_DOOR: Vec3 = Vec3::new(0.0, 1.02, -6.0);

#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Thing {
    Crate,
    Player,
    Door { is_open: bool },
    Shot,
}

#[derive(Component, Clone, Debug, Default, PartialEq)]
pub struct Health(pub u8);

#[derive(Clone, Default)]
pub struct Input {
    pub walk: Vec2,
    /// Each press raises it, so that a lost packet loses no shot.
    pub shots: u16,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chat(pub String);

/// How many shots a player has fired.
#[derive(Component, Default)]
struct Gun(u16);

#[derive(Component)]
struct Fuse(Timer);

pub fn app() -> App {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, TransformPlugin, PhysicsPlugins::default(), crate::net::plugin))
        .add_observer(give_body)
        .add_observer(line_up)
        .add_systems(Startup, lay_floor)
        .add_systems(FixedUpdate, walk)
        .add_systems(FixedUpdate, (drop_crates, work_door, shoot, hit).chain().after(walk).run_if(is_server));
    app
}

fn thing(thing: Thing, at: Vec3) -> impl Bundle {
    (thing, Transform::from_translation(at), Replicated)
}

pub fn player() -> impl Bundle {
    (thing(Thing::Player, Vec3::new(0.0, 1.0, 8.0)), Health(100), Gun::default())
}

/// Each new player starts behind the one before, rather than on top of it.
fn line_up(added: On<Add, Gun>, mut players: Query<&mut Transform, With<Gun>>) -> Result {
    let others = players.iter().count() - 1;
    players.get_mut(added.entity)?.translation.z += others as f32;
    Ok(())
}

/// A game that draws would add its meshes here too.
fn give_body(added: On<Add, Thing>, things: Query<&Thing>, mut commands: Commands) -> Result {
    let mut entity = commands.entity(added.entity);
    match things.get(added.entity)? {
        Thing::Crate => entity.insert((RigidBody::Dynamic, Collider::cuboid(0.6, 0.6, 0.6))),
        Thing::Player => {
            entity.insert((RigidBody::Dynamic, Collider::capsule(0.4, 0.8), LockedAxes::ROTATION_LOCKED))
        }
        Thing::Door { .. } => entity.insert((RigidBody::Kinematic, Collider::cuboid(3.0, 2.0, 0.3))),
        Thing::Shot => {
            entity.insert((RigidBody::Dynamic, Collider::sphere(0.15), CollidingEntities::default()))
        }
    };
    Ok(())
}

fn lay_floor(mut commands: Commands) {
    commands.spawn((
        RigidBody::Static,
        Collider::cuboid(100.0, 1.0, 100.0),
        Transform::from_xyz(0.0, -0.5, 0.0),
    ));
}

fn walk(players: Query<(&PlayerCommand<Input>, &mut LinearVelocity)>) {
    for (input, mut velocity) in players {
        // A player that stands still is left alone, so that it can sleep.
        if input.walk != Vec2::ZERO {
            let walk = WALKING_SPEED * input.walk.clamp_length_max(1.0);
            velocity.0 = Vec3::new(walk.x, velocity.y, walk.y);
        }
    }
}

/// Ten a second, in two layers, and the door with the first.
fn drop_crates(mut commands: Commands, mut dropped: Local<u32>, time: Res<Time>) {
    if *dropped == 0 {
        commands.spawn(thing(Thing::Door { is_open: false }, SHUT_DOOR));
    }
    if *dropped < CRATES && time.elapsed_secs() >= 0.1 * *dropped as f32 {
        let [column, row] = [*dropped % 5, *dropped / 5 % 5].map(|place| 2.0 * (place as f32 - 2.0));
        let wobble = 0.1 * (*dropped as f32).sin();
        commands.spawn(thing(Thing::Crate, Vec3::new(column + wobble, 5.0, row - wobble)));
        *dropped += 1;
    }
}

/// It slides aside while a player is near.
fn work_door(mut things: Query<(&mut Thing, &Position, &mut LinearVelocity)>) {
    let is_open = things.iter().any(|(thing, at, _)| *thing == Thing::Player && at.distance(SHUT_DOOR) < 5.0);
    for (mut thing, at, mut velocity) in
        things.iter_mut().filter(|(thing, ..)| matches!(**thing, Thing::Door { .. }))
    {
        thing.set_if_neq(Thing::Door { is_open });
        let way = if is_open { 3.0 } else { 0.0 } - at.x;
        velocity.set_if_neq(LinearVelocity(if way.abs() > 0.05 {
            1.5 * way.signum() * Vec3::X
        } else {
            Vec3::ZERO
        }));
    }
}

fn shoot(mut commands: Commands, players: Query<(&PlayerCommand<Input>, &Position, &mut Gun)>) {
    for (input, at, mut gun) in players {
        if input.shots > gun.0 {
            gun.0 = input.shots;
            let aim = Vec3::new(input.walk.x, 0.0, input.walk.y).normalize_or(Vec3::NEG_Z);
            let fuse = Fuse(Timer::from_seconds(1.5, TimerMode::Once));
            commands.spawn((thing(Thing::Shot, at.0 + 0.8 * aim), LinearVelocity(SHOT_SPEED * aim), fuse));
        }
    }
}

fn hit(
    mut commands: Commands,
    shots: Query<(Entity, &CollidingEntities, &mut Fuse)>,
    mut players: Query<&mut Health>,
    time: Res<Time>,
) {
    for (shot, touched, mut fuse) in shots {
        let victim = touched.iter().copied().find(|&other| players.contains(other));
        if let Some(mut health) = victim.and_then(|victim| players.get_mut(victim).ok()) {
            health.0 = health.0.saturating_sub(SHOT_DAMAGE);
        }
        if fuse.0.tick(time.delta()).is_finished() || victim.is_some() {
            commands.entity(shot).despawn();
        }
    }
}
