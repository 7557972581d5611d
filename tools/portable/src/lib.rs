//! Runs fixed streams, sessions and rooms, and describes every tick. `scripts/check_portable.sh` compares platforms by that.

mod digest;
mod fields;
mod rooms;
mod sessions;
mod world;

use std::ffi::{CString, c_char};
use std::time::Duration;

use snapwire::VelocityPrecision::{Half, Omitted, Step};
use snapwire::link::{Conditions, Link};
use snapwire::{Config, Format, Profile, Receiver, Sender, Timestamp};

use crate::digest::Digest;
use crate::world::World;

const TICK: Duration = Duration::from_micros(16_667);
const TICKS: u32 = 180;

/// One line for each tick of each case, with digests of the packets both ways and of what was decoded.
pub fn transcript() -> String {
    let profile =
        |position, rotation, linear, angular| Profile::new(position, rotation, linear, angular).unwrap();
    let profiles = [
        ("default", Profile::default()),
        ("fine", profile(1e-5, 1e-6, Step(1e-4), Step(1e-4))),
        ("coarse", profile(0.3, 0.1, Step(0.7), Half)),
        ("half", profile(0.002, 0.005, Half, Half)),
        ("pose", profile(0.002, 0.004, Omitted, Omitted)),
        ("spinless", profile(0.002, 0.004, Step(0.01), Omitted)),
    ];
    let mut formats = vec![
        ("json".to_owned(), Config::json()),
        ("json-rounded".to_owned(), Config::json().with_rounding(profile(0.001, 0.001, Half, Step(0.01)))),
    ];
    for (name, profile) in profiles {
        formats.push((format!("v1-{name}"), Config::binary(profile)));
        formats.push((format!("v2-{name}"), Config::binary_v2(profile).with_fields(fields::schema())));
    }
    let clean = Conditions::default().with_delay(3 * TICK);
    let lossy =
        clean.clone().with_loss(0.2).with_jitter(TICK).with_duplication(0.05).with_reordering(0.1, 4 * TICK);
    let mut text = String::new();
    for (format, config) in formats {
        let cases = [
            ("clean", config.clone(), &clean),
            ("loss", config.clone().with_send_rate(20.0), &lossy),
            ("budget", config.clone().with_budget(6000), &lossy),
            ("tolerance", config.clone().with_tolerance(0.02, 0.02), &clean),
            ("all", config.with_tolerance(0.01, 0.05).with_budget(9000), &lossy),
        ];
        for (case, config, conditions) in cases {
            run(&format!("{format}/{case}"), &config.with_nonce(7), conditions, &mut text);
        }
    }
    let stream = Config::binary_v2(Profile::default()).with_fields(fields::schema());
    for (case, conditions) in [("clean", &clean), ("loss", &lossy)] {
        sessions::run(&format!("session/{case}"), &stream, conditions, &mut text);
        let budgeted = stream.clone().with_send_rate(20.0).with_budget(12_000);
        sessions::run(&format!("session-budget/{case}"), &budgeted, conditions, &mut text);
        for (format, stream) in [("json", Config::json()), ("v1", Config::default()), ("v2", stream.clone())]
        {
            rooms::run(&format!("room-{format}/{case}"), &stream, conditions, &mut text);
        }
    }
    text
}

fn time_of(tick: u32) -> Timestamp {
    Timestamp::from_millis(1_800_000_000_000) + TICK * tick
}

/// The transcript for a WebAssembly host, ended by a zero byte. A module has no other way to export it.
#[unsafe(no_mangle)]
pub extern "C" fn transcript_text() -> *const c_char {
    CString::new(transcript()).unwrap().into_raw()
}

fn run(case: &str, config: &Config, conditions: &Conditions, text: &mut String) {
    let (mut sender, mut receiver) = (Sender::new("host", config).unwrap(), Receiver::new(config).unwrap());
    let [mut down, mut up] = [1, 2].map(|seed| Link::new(conditions, seed).unwrap());
    let (peer, mut world) =
        (sender.add_peer().unwrap(), World::new(&mut sender, config.format() == Format::BinaryV2));
    for tick in 0..TICKS {
        let (now, mut digest) = (time_of(tick), Digest::default());
        while let Some((_, packet)) = up.poll(now) {
            sender.receive(peer, now, &packet).unwrap();
        }
        while let Some((_, packet)) = down.poll(now) {
            receiver.receive(now, &packet).unwrap();
        }
        // From half-way on, capture times stray from the fixed step, which a sender has to find out.
        let stray = Duration::from_micros(u64::from(tick * 7919 % 15_000 * (2 * tick / TICKS)));
        world.step(&mut sender, now - stray, TICK.as_secs_f32());
        let states = std::iter::from_fn(|| Some((true, sender.poll_transmit(now)?.1)));
        for (is_down, packet) in
            states.chain(std::iter::from_fn(|| Some((false, receiver.poll_transmit(now)?))))
        {
            digest.sent(&packet);
            if is_down { &mut down } else { &mut up }.send(now, packet);
        }
        for (entity, context) in receiver.tick(now, TICK) {
            digest.decoded((entity.name(), entity.state(), entity.attributes(), context));
            for (name, value) in entity.fields().iter() {
                digest.decoded((name, value, entity.fields().drawn(name)));
            }
        }
        digest.write_line(case, tick, text);
    }
    assert!(receiver.entities().count() > world::COUNT / 4, "{case} delivered too little to show anything");
    let has_fields = receiver.entities().any(|entity| entity.fields().iter().next().is_some());
    assert_eq!(has_fields, config.fields().is_some(), "whether {case} delivered fields");
}
