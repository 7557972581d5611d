//! What happens in the recordings of version 2. Those that version 1 has too are in `crate::scenes`.

use std::time::Duration;

use snapwire::fields::{Schema, Value};
use snapwire::link::Conditions;
use snapwire::{Config, Interest, Payload, Profile, VelocityPrecision};

use crate::make::Studio;
use crate::motion::Actor;
use crate::motion::Kind::{Body2, Body3, Mover2, Mover3};
use crate::scenes::{TICK, advance, cast, delayed, fly, parked, set};

pub const NAMES: [&str; 21] = [
    "default",
    "half",
    "pose",
    "fine",
    "fine-pose",
    "no-spin",
    "spin-only",
    "jitter",
    "crowd",
    "lifecycle",
    "lossy",
    "stragglers",
    "silence",
    "x-up",
    "z-up",
    "waking",
    "rosters",
    "jumbo",
    "payloads",
    "fields",
    "lossy-fields",
];

pub fn play(name: &str) -> Studio {
    let config = Config::binary_v2(Profile::default());
    let clean = |config| Studio::new(config, &Conditions::default());
    let lossy =
        delayed().with_loss(0.2).with_duplication(0.1).with_reordering(0.2, Duration::from_millis(45));
    let halves = Profile::new(0.001, 0.001, VelocityPrecision::Half, VelocityPrecision::Half).unwrap();
    match name {
        "x-up" => tilted(clean(config), 0),
        "z-up" => tilted(clean(Config::binary_v2(halves)), 2),
        "waking" => waking(clean(config)),
        "rosters" => rosters(Studio::new(config, &delayed())),
        "jumbo" => jumbo(clean(config.with_mtu(4000))),
        "payloads" => payloads(Studio::new(config.with_mtu(400), &lossy)),
        "fields" => fields(clean(config.with_fields(schema())), 3, 46),
        "lossy-fields" => fields(Studio::new(config.with_fields(schema()), &lossy), 2, 70),
        _ => crate::scenes::play(name, Config::binary_v2),
    }
}

/// Every kind of field, and every way to write a step.
pub fn schema() -> Schema {
    let text = r#"{"alive":"bool","stick":{"int":[-127,127]},"rank":{"int":[3,9007199254740991]},"fuel":0.01,
        "yaw":{"angle":0.02},"drift":{"vec2":0.3333333333333333},"aim":{"vec3":0.001},"label":"text",
        "token":"bytes","target":"entity","gold":50,"ammo":{"holder_only":{"int":[0,30]}}}"#;
    serde_json::from_str(text).unwrap()
}

/// Gravity is along another axis than y, and spins die down.
fn tilted(studio: Studio, up: usize) -> Studio {
    let mut actors = cast(&[Body3, Body3, Body2, Body3, Mover3, Mover2], 20);
    for actor in &mut actors {
        (actor.up, actor.damping) = (up, 1.5);
        actor.position[up] = 3.0;
    }
    fly(studio, actors, 36, 0)
}

/// Bodies that have long been at rest begin to move between two packets.
fn waking(mut studio: Studio) -> Studio {
    for tick in 0..12_u8 {
        for index in 0..6_u8 {
            let seconds = 0.2 * f32::from(tick) - 0.6 - 0.23 * f32::from(index);
            let moving = parked(4.0 * seconds).with_asleep(false).with_velocities([4.0, 0.0, 0.0], [0.0; 3]);
            set(&mut studio, &format!("w{index}"), if seconds > 0.0 { moving } else { parked(0.0) });
        }
        studio.tick(200_000);
    }
    studio
}

/// The set of moving bodies changes in every way, and at last the receiver loses sight of some.
fn rosters(mut studio: Studio) -> Studio {
    (0..80_u8).for_each(|index| set(&mut studio, &format!("r{index}"), parked(index.into())));
    for tick in 0..32_u8 {
        let is_moving = |index: &u8| match tick {
            4..12 => {
                index.is_multiple_of(5) && (2 * tick - 8..84 - tick).contains(index) && index % 7 != tick % 7
            }
            14..28 => (40..45).contains(index) && !(index + tick / 2).is_multiple_of(3),
            _ => false,
        };
        for index in (0..80).filter(is_moving) {
            set(&mut studio, &format!("r{index}"), parked(f32::from(index) + 0.01 * f32::from(tick)));
        }
        if tick == 28 {
            studio.sender.set_interest(studio.peer, Some(Interest::new([0.0; 3], 60.0))).unwrap();
        }
        studio.tick(if tick == 13 { 2_100_000 } else { 3 * TICK });
    }
    studio
}

/// Packets of over 1,500 bytes, with full states and then with two runs of motions.
fn jumbo(mut studio: Studio) -> Studio {
    let mut actors = cast(&[Body3, Body2, Mover3].repeat(9), 300);
    for tick in 0..4 {
        advance(&mut studio, &mut actors, 0.02);
        if tick % 2 == 0 {
            let sign = studio.sender.spawn(&format!("sign{tick}")).unwrap();
            studio.sender.set_data(sign, Some(noise(1450, tick))).unwrap();
        }
        studio.tick(TICK);
    }
    studio
}

fn noise(length: usize, seed: u64) -> Payload {
    let mut random = fastrand::Rng::with_seed(seed);
    Payload::from_bytes((0..length).map(|_| random.u8(..)).collect::<Vec<_>>()).unwrap()
}

/// Data and a description that no packet holds. The second data takes over a slot.
fn payloads(mut studio: Studio) -> Studio {
    let (map, mut actors) = (studio.sender.spawn("map").unwrap(), cast(&[Body2], 5));
    let mut attributes = studio.sender.attributes(map).unwrap().clone();
    attributes.description = Some(Payload::from_json(&(100..230).collect::<Vec<_>>()).unwrap());
    attributes.data = Some(noise(700, 1));
    studio.sender.set_attributes(map, &attributes).unwrap();
    for tick in 0..70 {
        if tick == 35 {
            studio.sender.set_data(map, Some(noise(450, 2))).unwrap();
        }
        if tick % 3 == 0 {
            advance(&mut studio, &mut actors, 0.06);
        }
        studio.tick(2 * TICK);
    }
    studio
}

/// It lasts long enough for a tuning. The first entity is held by the receiver for a while.
fn fields(mut studio: Studio, count: i64, ticks: i64) -> Studio {
    let mut actor = Actor::new(Body2, 9);
    for tick in 0..ticks {
        actor.step(0.02);
        set(&mut studio, "ball", actor.state());
        for index in 0..count {
            let (sender, name) = (&mut studio.sender, format!("p{index}"));
            if index == 1 && tick == 24 {
                sender.despawn(sender.find(&name).unwrap()).unwrap();
            }
            let id = sender.find(&name).unwrap_or_else(|| sender.spawn(&name).unwrap());
            if index == 0 && tick % 16 == 4 {
                sender.set_holder(id, (tick % 32 == 4).then_some("ann")).unwrap();
            }
            if tick % 19 == 15 + index {
                sender.unset_field(id, "aim").unwrap();
                sender.unset_field(id, "stick").unwrap();
            } else if (tick + index) % 7 != 6 {
                set_fields(tick + 5 * index, |name, value| sender.set_field(id, name, value).unwrap());
            }
        }
        studio.tick(TICK);
    }
    studio
}

/// Sets some fields of [`schema`] on every tick, and others rarely.
pub fn set_fields(tick: i64, mut set: impl FnMut(&str, Value)) {
    let time = tick as f64;
    set("stick", Value::Integer([127, -127, 0, 127, -127, tick][tick as usize % 6]));
    set("fuel", Value::Float(80.0 - 0.37 * time));
    set("yaw", Value::Float(0.9 * time));
    set("alive", Value::Bool(tick % 4 < 2));
    set("ammo", Value::Integer(30 - tick / 3));
    match tick % 12 {
        0 => set("aim", Value::Vector3([0.01 * time, -1.0, 0.5])),
        1 => set("rank", Value::Integer(3 + (tick << 40))),
        2 | 3 => set("drift", Value::Vector2([time, -2.0])),
        4 => set("label", Value::Text(&format!("é{tick}"))),
        5 => set("token", Value::Bytes(&[0, 255, tick as u8])),
        6 => set("target", Value::Text(if tick < 12 { "ball" } else { "" })),
        7 => set("gold", Value::Float(-100.0 * time)),
        _ => {}
    }
}
