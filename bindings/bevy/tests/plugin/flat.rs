//! A short game in 2D, in pixels.

use avian2d::prelude::*;
use bevy::prelude::*;
use bevy_snapwire::prelude::*;
use bevy_snapwire::snapwire::{Config, Profile};

use crate::accuracy::{Sightings, error_at_rest, record_truth};
use crate::network::{Network, SERVER, usual_link};

const METRE: f32 = 100.0;
/// Each client draws on a layer that is far outside its radius of interest.
const LAYER: f32 = 5000.0;

#[derive(Component, Clone, Debug, Default, PartialEq)]
struct Steps(u32);

#[derive(Clone, Default)]
struct Walk(f32);

fn app() -> App {
    let stream = Config::binary_v2(Profile::default()).scaled(METRE).unwrap();
    let plugin = SnapwirePlugin::new_2d(EndpointConfig::new(stream).with_send_rate(20.0));
    let mut app = App::new();
    app.add_plugins((
        MinimalPlugins,
        TransformPlugin,
        PhysicsPlugins::default().with_length_unit(METRE),
        plugin,
    ))
    .insert_resource(Gravity(Vec2::NEG_Y * 9.81 * METRE))
    .add_field(Codec::member("count", Kind::Integer { min: 0, max: 9999 }, |it: &mut Steps| &mut it.0))
    .add_command(Codec::member("speed", Kind::Float { step: 1.0 }, |it: &mut Walk| &mut it.0))
    .add_observer(|added: On<Add, Replicated>, mut places: Query<&mut Transform>, mut commands: Commands| {
        places.get_mut(added.entity).unwrap().translation.z = LAYER;
        commands.entity(added.entity).insert((RigidBody::Dynamic, Collider::rectangle(60.0, 60.0)));
    })
    .add_systems(
        FixedUpdate,
        |players: Query<(&PlayerCommand<Walk>, &mut LinearVelocity, &mut Steps)>| {
            for (walk, mut velocity, mut steps) in players.into_iter().filter(|(walk, ..)| walk.0 != 0.0) {
                velocity.x = walk.0;
                steps.0 += 1;
            }
        },
    );
    app.world_mut().spawn((
        RigidBody::Static,
        Collider::rectangle(9000.0, 100.0),
        Transform::from_xyz(0.0, -50.0, 0.0),
    ));
    app
}

#[test]
fn crates_tumble_and_a_player_walks_in_2d() {
    for (seed, frame_rate) in [(1, 30), (2, 60), (3, 144)] {
        let mut apps = vec![app(), app()];
        apps[SERVER].add_plugins(record_truth);
        let mut network = Network::new(apps, &usual_link(), frame_rate, seed);
        network.run(1.5);
        let peer = network.peer(1);
        let server = network.world(SERVER);
        server.entity_mut(peer).insert(InterestRadius(30.0 * METRE));
        let parts = (Replicated, ControlledBy(peer), Steps(0), LockedAxes::ROTATION_LOCKED);
        let player = server.spawn((Transform::from_xyz(-400.0, 30.0, 0.0), parts)).id();
        let crates: Vec<_> = (0..10_u8)
            .map(f32::from)
            .map(|place| {
                let at = Transform::from_xyz(120.0 * place, 300.0 + 20.0 * place, 0.0);
                server
                    .spawn((at.with_rotation(Quat::from_rotation_z(place)), AngularVelocity(2.0), Replicated))
                    .id()
            })
            .collect();

        let mut sightings = Sightings::default();
        for (walk, seconds) in [(0.0, 0.5), (200.0, 1.5), (0.0, 4.0)] {
            network.world(1).insert_resource(LocalCommand(Walk(walk)));
            network.watch(seconds, |network, place| {
                sightings.note::<Sleeping>(network, place, |body| !body.contains::<Steps>());
            });
        }
        let accuracy = sightings.judge(&network, METRE);
        let position = |body: EntityRef| body.get::<Position>().unwrap().extend(LAYER);
        let at_rest = error_at_rest::<Sleeping>(&mut network, 1, position) / METRE;
        println!(
            "2D at {frame_rate} frames a second: moving crates {:.2} cm off, at rest {:.2} cm off at most",
            100.0 * accuracy.mean_error,
            100.0 * at_rest
        );
        assert!(accuracy.samples > 5 * frame_rate as usize, "{accuracy:?}");
        assert!(accuracy.mean_error <= 0.015 && accuracy.frozen == 0 && at_rest <= 0.05, "{accuracy:?}");

        let steps = network.world(SERVER).get::<Steps>(player).cloned();
        assert!(steps.as_ref().is_some_and(|steps| steps.0 > 80));
        assert_eq!(network.replica(1, player).get(), steps.as_ref());
        for original in crates {
            let turn = network.world(SERVER).get::<Transform>(original).unwrap().rotation;
            assert!(
                network.replica(1, original).get::<Transform>().unwrap().rotation.angle_between(turn) < 0.05
            );
        }
        network.assert_no_errors();
    }
}

#[test]
fn a_body_of_a_3d_server_is_an_error_on_a_2d_client() {
    let mut apps = vec![App::new(), App::new()];
    let config = EndpointConfig::default;
    for app in &mut apps {
        app.add_plugins((MinimalPlugins, TransformPlugin));
    }
    apps[SERVER].add_plugins((avian3d::PhysicsPlugins::default(), SnapwirePlugin::new_3d(config())));
    apps[1].add_plugins((PhysicsPlugins::default(), SnapwirePlugin::new_2d(config())));
    let mut network = Network::new(apps, &usual_link(), 60, 1);
    let ball = network.world(SERVER).spawn((Replicated, avian3d::prelude::RigidBody::Kinematic)).id();
    network.run(2.0);
    let error = network.only_error(1);
    assert_eq!(error, "Replica could not be read: the server's body is 3D, but this app's physics is 2D");
    assert_eq!(network.find_replica(1, ball), None);
}
