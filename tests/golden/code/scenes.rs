//! What happens in each golden recording.

use std::time::Duration;

use snapwire::VelocityPrecision::{Half, Omitted, Step};
use snapwire::json::{Message, Reader};
use snapwire::link::Conditions;
use snapwire::{Attributes, AxisLocks, Config, D3, NetState, Payload, Profile, RigidBodyNetState};

use crate::make::Studio;
use crate::motion::Actor;
use crate::motion::Kind::{self, Body2, Body3, Mover2, Mover3};

pub const TICK: u64 = 20_000;

/// `format` is the version of the binary format to record in.
pub fn play(name: &str, format: fn(Profile) -> Config) -> Studio {
    let default = format(Profile::default());
    let binary = |position, rotation, linear, angular| {
        format(Profile::new(position, rotation, linear, angular).unwrap())
    };
    let clean = |config| Studio::new(config, &Conditions::default());
    let many = [Body3, Body3, Body2, Body3, Body2, Body2, Mover3, Mover2];
    let one_of_each = |seed| cast(&[Body3, Body2, Mover3, Mover2], seed);
    match name {
        "default" => fly(clean(default), cast(&many, 70), 70, 0),
        "half" => fly(clean(binary(0.002, 0.005, Half, Half)), one_of_each(40), 40, 0),
        "pose" => fly(clean(binary(0.001, 0.001, Omitted, Omitted)), cast(&many[1..], 50), 50, 0),
        "fine" => fly(clean(binary(1e-5, 1e-5, Step(1e-4), Step(1e-4))), one_of_each(30), 30, 0),
        "fine-pose" => fly(clean(binary(1e-5, 1e-5, Omitted, Omitted)), cast(&many[1..], 50), 40, 99),
        "no-spin" => fly(clean(binary(0.01, 0.02, Step(0.05), Omitted)), one_of_each(25), 25, 0),
        "spin-only" => fly(clean(binary(0.01, 0.002, Omitted, Step(0.02))), one_of_each(25), 25, 0),
        "jitter" => {
            // Only fast and smooth motion shows the sender that its clock strays.
            let mut shells = cast(&many[..6], 1);
            shells.iter_mut().for_each(|shell| shell.velocity += glam::vec3(40.0, 20.0, 0.0));
            fly(clean(default), shells, 36, 9000)
        }
        "crowd" => crowd(default),
        "lifecycle" => lifecycle(Studio::new(default, &delayed())),
        "lossy" => lossy(default),
        "stragglers" => stragglers(default),
        "silence" => silence(default),
        "json" => fly(clean(Config::json()), one_of_each(4), 6, 0),
        other => panic!("there is no scene {other}"),
    }
}

pub fn delayed() -> Conditions {
    Conditions::default().with_delay(Duration::from_millis(15))
}

pub fn cast(kinds: &[Kind], seed: u64) -> Vec<Actor> {
    kinds.iter().zip(seed..).map(|(&kind, seed)| Actor::new(kind, seed)).collect()
}

/// Spawns the entity if need be.
pub fn set(studio: &mut Studio, name: &str, state: impl Into<NetState>) {
    let entity = studio.sender.find(name).unwrap_or_else(|| studio.sender.spawn(name).unwrap());
    studio.sender.set_state(entity, studio.now, state).unwrap();
}

pub fn advance(studio: &mut Studio, actors: &mut [Actor], seconds: f32) {
    for (index, actor) in actors.iter_mut().enumerate() {
        actor.step(seconds);
        set(studio, &format!("a{}", index + 8), actor.state());
    }
}

/// The physics takes even steps, whatever the clock's `jitter` in microseconds.
pub fn fly(mut studio: Studio, mut actors: Vec<Actor>, ticks: u64, jitter: u64) -> Studio {
    let mut random = fastrand::Rng::with_seed(1);
    let mut late = 0;
    for tick in 0..ticks {
        if tick == ticks - 5 {
            actors[0].position.x += 25.0;
        }
        advance(&mut studio, &mut actors, 0.02);
        let was_late = std::mem::replace(&mut late, random.u64(..=2 * jitter));
        studio.tick(TICK + late - was_late);
    }
    studio
}

/// Too many bodies for one packet, which leap about so that nothing predicts them.
fn crowd(config: Config) -> Studio {
    let mut studio = Studio::new(config.with_mtu(400), &Conditions::default());
    for (tick, first) in (0..).zip([0, 0, 0, 55, 0]) {
        for index in first..60 {
            set(&mut studio, &format!("b{index}"), Actor::new(Body3, 100 * tick + index).state());
        }
        studio.tick(TICK);
    }
    studio
}

pub fn parked(x: f32) -> RigidBodyNetState<D3> {
    RigidBodyNetState::new([x, 0.5, 0.0], [0.0, 0.0, 0.0, 1.0]).with_asleep(true)
}

fn every_attribute() -> Attributes {
    let text = r#"{"t":"state","items":[],"bare":[{"id":"a","owner":"zoë","epoch":-1,"seq":1,"ts":0,
        "pp":"ann","parent":"crate-8","tp":70000,"i":{"jump":true},"data":{"bytes":"AP8Q"},
        "desc":{"json":["box",0.5]},"room":{"json":{"v":1}}}]}"#;
    let mut reader = Reader::new();
    let Message::State(message) = reader.read(text.as_bytes()).unwrap() else { unreachable!() };
    message.items()[0].attributes.clone()
}

fn lifecycle(mut studio: Studio) -> Studio {
    let mut hero = Actor::new(Mover3, 3);
    for tick in 0..44_u8 {
        let find = |studio: &Studio, name| studio.sender.find(name).unwrap();
        let x = f32::from(tick);
        match tick {
            0 => {
                (7..22).for_each(|index| set(&mut studio, &format!("crate-{index}"), parked(index as f32)));
                for name in ["score", "score1", "scores", "é9", "é10"] {
                    studio.sender.spawn(name).unwrap();
                }
            }
            4 | 14 => studio.sender.set_attributes(find(&studio, "score"), &every_attribute()).unwrap(),
            8 => studio.sender.set_attributes(find(&studio, "score"), &Attributes::new("host")).unwrap(),
            9 | 10 => set(&mut studio, "crate-12", parked(x).with_asleep(tick == 10)),
            11 => ["crate-9", "crate-20"].iter().for_each(|name| {
                studio.sender.despawn(find(&studio, name)).unwrap();
            }),
            12 => set(&mut studio, "crate-9", parked(x)),
            16 => {
                let mut lift = parked(x).with_asleep(false);
                (lift.kinematic, lift.locks) =
                    (true, AxisLocks::new([true, false, true], [false, true, true]));
                set(&mut studio, "crate-15", lift);
            }
            18 => set(&mut studio, "crate-8", NetState::Empty),
            22 => set(&mut studio, "crate-8", parked(x)),
            24 => (0..4).for_each(|index| set(&mut studio, &format!("late{index}"), parked(x))),
            28 => studio.sender.teleport(find(&studio, "crate-17")).unwrap(),
            30..36 => {
                let (entity, earlier) = (find(&studio, "crate-10"), studio.now - Duration::from_millis(7));
                studio.sender.set_state(entity, earlier, parked(x).with_asleep(false)).unwrap();
            }
            _ => {}
        }
        hero.kind = [Mover3, Body3, Body2, Mover2, Mover3, Body2][usize::from(tick / 8)];
        hero.step(0.02);
        set(&mut studio, "hero", hero.state());
        if (5..12).contains(&tick) {
            let input = (tick != 8).then(|| Payload::from_bytes(vec![tick]).unwrap());
            studio.sender.set_input(find(&studio, "hero"), input).unwrap();
        }
        studio.tick(TICK);
    }
    studio
}

fn lossy(config: Config) -> Studio {
    let conditions =
        delayed().with_loss(0.25).with_duplication(0.15).with_reordering(0.25, Duration::from_millis(45));
    let mut studio = Studio::new(config.with_mtu(400), &conditions);
    let mut actors = cast(&[Body3, Body2, Mover3, Body3, Mover2], 11);
    for tick in 0..120_u8 {
        if tick == 95 {
            studio.restart_sender();
        }
        // A baseline is named when an entity's packet is lost and a later one without it is not.
        for (index, actor) in (8..).zip(&mut actors) {
            actor.step(0.02);
            if (tick + index) % 3 == 0 {
                set(&mut studio, &format!("a{index}"), actor.state());
            }
        }
        if (20..26).contains(&tick) {
            let input = Payload::from_json(&tick).unwrap();
            studio.sender.set_input(studio.sender.find("a10").unwrap(), Some(input)).unwrap();
        }
        for name in ["sign-a", "sign-b", "sign-c"] {
            if tick == 12 {
                let sign = studio.sender.spawn(name).unwrap();
                studio.sender.set_data(sign, Some(Payload::from_bytes(vec![tick; 70]).unwrap())).unwrap();
            } else if tick == 30 {
                studio.sender.despawn(studio.sender.find(name).unwrap()).unwrap();
            }
        }
        studio.tick(TICK);
    }
    studio
}

/// The acks stop for long enough that baselines and anchors run out.
fn stragglers(config: Config) -> Studio {
    let conditions = delayed().with_reordering(0.3, Duration::from_millis(600));
    let mut studio = Studio::new(config, &conditions);
    let mut actors = cast(&[Body2], 5);
    for _ in 0..70 {
        advance(&mut studio, &mut actors, 0.02);
        studio.tick(TICK);
    }
    studio
}

fn silence(config: Config) -> Studio {
    let mut studio = Studio::new(config, &Conditions::default());
    let mut actors = cast(&[Body2], 5);
    for tick in 0..90 {
        if tick == 5 || tick == 80 {
            studio.up.set_conditions(&Conditions::default().with_loss(f32::from(tick == 5))).unwrap();
        }
        advance(&mut studio, &mut actors, 0.05);
        studio.tick(50_000);
    }
    studio
}
