//! Commands, and the replays that run the game's own `FixedUpdate`.

use avian3d::prelude::*;
use bevy::prelude::*;
use bevy_snapwire::prelude::*;
use serde::{Deserialize, Serialize};

use crate::network::{Network, SERVER};
use crate::sandbox::{Fuel, Parked, Score, Shape, Thrust, app, app_with, config, join, joined, steady_link};

#[derive(Resource, Default)]
struct Ticks(Vec<NetTick>);

struct Flight {
    network: Network,
    craft: Entity,
}

impl Flight {
    fn new() -> Self {
        let mut network = joined(1);
        let note = |tick: Res<NetTick>, time: Res<Time>, mut ticks: ResMut<Ticks>| {
            assert_eq!(time.delta(), config().tick_length());
            ticks.0.push(*tick);
        };
        network.ends[1].app.init_resource::<Ticks>().add_systems(FixedUpdate, note);
        let parts = (ControlledBy(network.peer(1)), Fuel(10.0), Score(0), Parked, SleepingDisabled);
        let craft = network.spawn(Shape::Ball, [0.0, 5.0, 0.0], parts);
        network.run(0.3);
        network.replica(1, craft).insert(SleepingDisabled);
        network.run(1.0);
        let mut flight = Self { network, craft };
        flight.take_replays();
        flight
    }

    /// How many ticks have been run again. The others have to come one after another.
    fn take_replays(&mut self) -> usize {
        let ticks = std::mem::take(&mut self.network.world(1).resource_mut::<Ticks>().0);
        let (replays, fresh): (Vec<_>, Vec<NetTick>) = ticks.into_iter().partition(|tick| tick.is_replay);
        assert!(fresh.windows(2).all(|pair| pair[1].number == pair[0].number + 1));
        replays.len()
    }

    /// The server's, and the client's.
    fn fuel(&mut self) -> [f32; 2] {
        let server = self.network.original(self.craft).get::<Fuel>().unwrap().0;
        [server, self.network.replica(1, self.craft).get::<Fuel>().unwrap().0]
    }
}

#[test]
fn a_player_answers_at_once_and_a_right_prediction_is_not_replayed() {
    let mut flight = Flight::new();
    let craft = flight.craft;
    flight.network.steer(1, Vec3::X * 3.0);
    flight.network.run(0.04);
    assert!(flight.network.drawn(1, craft).x > 0.0 && flight.network.position(craft).x == 0.0);
    assert!(
        !flight.network.replica(1, craft).contains::<Parked>()
            && flight.network.original(craft).contains::<Parked>()
    );

    // Each tick burns less than the field's step, and that adds up on both ends.
    flight.network.run(2.0);
    flight.network.steer(1, Vec3::ZERO);
    flight.network.run(0.5);
    let [truth, predicted] = flight.fuel();
    assert!(truth < 7.1 && (truth - predicted).abs() < 1e-3, "{truth} and {predicted}");
    assert!(!flight.network.replica(1, craft).contains::<Parked>());
    assert_eq!(flight.take_replays(), 0);
}

#[test]
fn a_field_that_only_the_server_changes_arrives_without_a_replay() {
    let mut flight = Flight::new();
    flight.network.original(flight.craft).insert(Score(9));
    flight.network.run(0.5);
    assert_eq!(flight.network.replica(1, flight.craft).get(), Some(&Score(9)));
    assert_eq!(flight.take_replays(), 0);
}

#[test]
fn what_the_client_could_not_foresee_is_replayed() {
    let mut flight = Flight::new();
    let craft = flight.craft;
    flight.network.steer(1, Vec3::X * 3.0);
    flight.network.run(0.5);
    flight.network.original(craft).insert((Fuel(50.0), Position::from_xyz(1.0, 5.0, 0.5)));
    let path = flight.network.path(1, craft, 1.0);
    assert!(path.windows(2).all(|pair| (pair[1].z - pair[0].z).abs() < 0.25), "the jump is hidden: {path:?}");
    assert!((5..30).contains(&flight.take_replays()));

    flight.network.steer(1, Vec3::NEG_Y);
    flight.network.run(0.1);
    flight.network.steer(1, Vec3::ZERO);
    flight.network.run(0.5);
    let [truth, predicted] = flight.fuel();
    assert!(truth < 49.0 && (truth - predicted).abs() < 0.1, "{truth} and {predicted}");
    assert!(flight.network.drawn(1, craft).xz().distance(flight.network.position(craft).xz()) < 0.01);
}

#[test]
fn an_entity_that_is_let_go_gets_no_more_commands() {
    let mut flight = Flight::new();
    let craft = flight.craft;
    flight.network.steer(1, Vec3::X);
    flight.network.run(0.5);
    flight.network.original(craft).remove::<ControlledBy>();
    flight.network.run(0.5);
    assert!(!flight.network.original(craft).contains::<PlayerCommand<Thrust>>());
    let replica = flight.network.replica(1, craft);
    assert!(!replica.contains::<PlayerCommand<Thrust>>() && !replica.contains::<Predicted>());
    let [truth, shown] = flight.fuel();
    assert!((truth - shown).abs() <= 0.051, "{truth} and {shown}");
}

#[test]
fn a_resting_replica_can_be_predicted() {
    let mut network = joined(1);
    let block = network.spawn(Shape::Block, [0.0, 0.5, 0.0], ());
    network.run(4.0);
    let simulated = |network: &mut Network| {
        let world = network.world(1);
        world.query_filtered::<(), (With<Shape>, Simulated)>().iter(world).count()
    };
    assert_eq!(simulated(&mut network), 0);
    network.replica(1, block).insert(Follow::Predict);
    network.run(0.1);
    assert_eq!(simulated(&mut network), 1);
}

#[test]
fn the_server_knows_where_a_player_saw_its_target() {
    #[derive(Resource, Default)]
    struct Aims(Vec<(Vec3, Vec3)>);

    let client = app_with(SnapwirePlugin::new_3d(config()).with_follow(Follow::Interpolation(default())));
    let mut network = join(vec![app(), client], 144);
    let peer = network.peer(1);
    let target = network.spawn(Shape::Ball, [0.0, 5.0, 0.0], LinearVelocity(Vec3::X * 10.0));
    network.world(SERVER).spawn(ControlledBy(peer));
    network.run(1.5);

    // The command says where the last frame drew the target.
    let aim = |target: Single<&Transform, With<Shape>>, mut aim: ResMut<LocalCommand<Thrust>>| {
        aim.0.0 = target.translation
    };
    let judge = move |aim: Single<&PlayerCommand<Thrust>>, server: Res<NetServer>, mut aims: ResMut<Aims>| {
        aims.0.push((aim.0, server.seen_by(peer, target).unwrap().translation));
    };
    network.ends[1].app.add_systems(PreUpdate, aim);
    network.run(0.5);
    network.ends[SERVER].app.init_resource::<Aims>().add_systems(FixedUpdate, judge);
    network.run(1.0);
    let aims = network.world(SERVER).remove_resource::<Aims>().unwrap().0;
    let worst = aims.iter().map(|(aimed, seen)| aimed.distance(*seen)).fold(0.0, f32::max);
    assert!(worst < 0.05, "{worst}");
    assert!(network.position(target).x - aims.last().unwrap().0.x > 1.5, "the target is long gone by then");
}

#[test]
fn a_serde_command_is_mapped_and_becomes_its_default_when_the_player_falls_silent() {
    #[derive(Component, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
    struct Order {
        #[entities]
        target: Option<Entity>,
        #[serde(skip)]
        cry: String,
    }

    let mut apps = vec![app(), app()];
    for app in &mut apps {
        app.add_command(Codec::serde().and("cry", Kind::Text, |it: &mut Order| &mut it.cry));
    }
    let mut network = join(apps, 60);
    network.world(1).spawn_batch((0..7).map(|_| Name::default()));
    let peer = network.peer(1);
    let player = network.spawn(Shape::Ball, [0.0, 5.0, 0.0], ControlledBy(peer));
    network.run(0.5);
    let order = |target| Order { target, cry: "charge".into() };
    let replica = network.find_replica(1, player);
    network.world(1).insert_resource(LocalCommand(order(replica)));
    network.run(0.5);
    let read = |entity: EntityWorldMut| {
        entity.get::<PlayerCommand<Order>>().map(|command| ((**command).clone(), command.is_repeat()))
    };
    assert_eq!(read(network.original(player)), Some((order(Some(player)), false)));
    assert_eq!(read(network.replica(1, player)), Some((order(replica), false)));

    network.set_link(1, &steady_link().with_loss(1.0));
    network.run(1.5);
    assert_eq!(read(network.original(player)), Some((Order::default(), true)));
    network.assert_no_errors();
}
