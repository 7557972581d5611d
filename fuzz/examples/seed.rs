//! Writes each target's first inputs to `fuzz/corpus`, so that they always match today's formats.

use std::io::{self, Read};
use std::path::Path;
use std::{fs, iter};

use flate2::Compression;
use flate2::read::GzEncoder;
use serde::Serialize;
use snapwire::recording::Header;
use snapwire::room::{Room, RoomConfig, Spawn};
use snapwire::{Attributes, Config, NetState, Payload, Profile, Timestamp};
use snapwire_fuzz::{Sample, fields, recording, states, values};

/// The fields of `fields::schema`, and other data.
const DATA: &str = r#"{"health":80,"f0":80,"f1":true,"f3":1.5,"f4":{"x":1,"y":2},"f6":"\u00e9","f7":"AP8="}"#;
const HALF: &str = r#"{"position":0.002,"rotation":0.005,"linear_velocity":"f16","angular_velocity":null}"#;
const POSE: &str = r#"{"position":0.002,"rotation":0.004,"linear_velocity":null,"angular_velocity":null}"#;

fn main() -> io::Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    for target in ["acks", "binary_packets", "endpoints", "exchange", "room"] {
        let mut script = |bytes: usize| iter::repeat_with(|| random.u8(..)).take(bytes).collect();
        write(target, (1..=48).map(|number| script(20 * number)))?;
        write(&format!("{target}/short"), (1..=48).map(script))?;
    }

    let Sample { forth, back, .. } = Sample::new(&Config::json(), 4);
    let others: [&[u8]; 2] =
        [br#"{"t":"sw-reset"}"#, br#"{ "t" : "chat", "text": ["\u00e9\ud83d\ude00", -1.5e3, null] }"#];
    let messages = forth.iter().chain(&back).map(|packet| packet.to_vec()).chain(others.map(Vec::from));
    let with_fields = Sample::new(&Config::json().with_fields(fields::schema(9)), 4).forth.join(&b'\n');
    let trace = forth.join(&b'\n');
    write("json_messages", messages.chain([trace.clone(), [b" ", &with_fields[..]].concat()]))?;

    let configs = [
        Config::default(),
        Config::binary(serde_json::from_str(HALF)?),
        Config::json(),
        Config::binary_v2(Profile::default()).with_fields(fields::schema(9)),
        Config::binary_v2(serde_json::from_str(HALF)?),
        Config::binary_v2(serde_json::from_str(POSE)?),
    ];
    let recordings = configs.map(|config| {
        let records = (0..).zip(Sample::new(&config, 8).forth);
        let records = records.map(|(tick, packet)| (Timestamp::from_millis(50 * tick), 0, packet.to_vec()));
        recording::write(&Header::new(config.profile()), &records.collect::<Vec<_>>())
    });
    write("command_files", command_files(&trace, &recordings)?)?;
    write("recordings", recordings)?;
    write("values", plain_values()?)?;
    write("saved_rooms", [saved_room()])
}

fn command_files(trace: &[u8], recordings: &[Vec<u8>]) -> io::Result<Vec<Vec<u8>>> {
    let short = r#"{"t":"state","items":[{"id":"é}","owner":"a","epoch":0,"seq":1,"ts":5,"s":{}}]}"#;
    let traces =
        [trace.to_vec(), format!("[{short},\r\n{short}]").into(), format!("{short}\r{short}").into()];
    let fields = serde_json::to_string(&fields::schema(9))?;
    let profiles = [HALF.into(), format!(r#"{{"fields":{fields},{}"#, &POSE[1..]).into_bytes()];
    let mut inputs = Vec::new();
    for (reader, files) in (0..).zip([&traces[..], &profiles, recordings]) {
        for file in files {
            let mut compressed = Vec::new();
            GzEncoder::new(&file[..], Compression::default()).read_to_end(&mut compressed)?;
            let ways = [(0, file), (0b11011, file), (0, &compressed)];
            inputs.extend(ways.map(|(saving, file)| [&[reader, saving], &file[..]].concat()));
        }
    }
    Ok(inputs)
}

/// Every value goes to every reader, and the fuzzer keeps those that get anywhere.
fn plain_values() -> io::Result<Vec<Vec<u8>>> {
    fn forms(value: impl Serialize) -> [Vec<u8>; 2] {
        [serde_json::to_vec(&value).unwrap(), postcard::to_allocvec(&value).unwrap()]
    }
    let mut attributes = Attributes::new("ann");
    (attributes.holder, attributes.data) = (Some("bob".into()), Payload::from_json_text(DATA).ok());
    attributes.input = Payload::from_bytes(&b"jump"[..]).ok();
    let schema = serde_json::to_string(&fields::schema(15))?;
    let fixed: values::Fixed = (1, Some(-5), [1, 2, 300], true, Ok('é'));
    let mut bodies = vec![HALF.into(), DATA.into(), b"0.5".into(), bitcode::encode(&fixed)];
    bodies.extend([format!("\n{DATA}\n{{}}"), format!("{schema}\n{DATA}"), schema].map(String::into_bytes));
    bodies
        .extend([forms(&attributes), forms(&attributes.data), forms(&attributes.input), forms(5u8)].concat());
    for state in states(1.5) {
        bodies.extend(forms(state));
        bodies.extend(match state {
            NetState::Body2(body) => forms(body),
            NetState::Body3(body) => forms(body),
            NetState::Mover2(mover) => forms(mover),
            NetState::Mover3(mover) => forms(mover),
            _ => continue,
        });
    }
    let inputs =
        values::CHOICES.flat_map(|reader| bodies.iter().map(move |body| [&[reader], &body[..]].concat()));
    Ok(inputs.collect())
}

fn saved_room() -> Vec<u8> {
    let (mut room, now) = (Room::new("ann", &RoomConfig::default()).unwrap(), Timestamp::ZERO);
    let data = Payload::from_json_text(DATA).unwrap();
    let spawns = ["a", "b", "c", "d", "e"].into_iter().zip(states(1.5));
    let spawns = spawns.map(|(name, state)| Spawn::persistent(name, state).with_data(data.clone()));
    let ids: Vec<_> = spawns.map(|spawn| room.spawn(now, spawn).unwrap()).collect();
    room.attach(ids[0], now, ids[3], states(0.5)[0]).unwrap();
    room.remove(ids[2]).unwrap();
    room.save()
}

fn write(target: &str, inputs: impl IntoIterator<Item = Vec<u8>>) -> io::Result<()> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(target);
    fs::create_dir_all(&folder)?;
    (0..).zip(inputs).try_for_each(|(number, input)| fs::write(folder.join(format!("seed-{number}")), input))
}

// This is built with the targets' coverage counters, which saves building the library a second time. The counters
// announce themselves to these two functions, which libFuzzer has in a target.

#[unsafe(no_mangle)]
extern "C" fn __sanitizer_cov_8bit_counters_init(_start: *mut u8, _end: *mut u8) {}

#[unsafe(no_mangle)]
extern "C" fn __sanitizer_cov_pcs_init(_start: *const usize, _end: *const usize) {}
