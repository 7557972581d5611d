//! Writes each target's first inputs to `fuzz/corpus`, so that they always match today's formats.

use std::path::Path;
use std::{fs, io};

use snapwire::recording::Header;
use snapwire::room::{Room, RoomConfig, Spawn};
use snapwire::{Config, Payload, Profile, Timestamp};
use snapwire_fuzz::{Sample, fields, recording, states};

fn main() -> io::Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    for target in ["acks", "binary_packets", "endpoints", "exchange", "room"] {
        let script = |number: usize| std::iter::repeat_with(|| random.u8(..)).take(20 * number).collect();
        write(target, (1..=48).map(script))?;
    }

    let Sample { forth, back, .. } = Sample::new(&Config::json(), 4);
    let others: [&[u8]; 2] =
        [br#"{"t":"sw-reset"}"#, br#"{ "t" : "chat", "text": ["\u00e9\ud83d\ude00", -1.5e3, null] }"#];
    let messages = forth.iter().chain(&back).map(|packet| packet.to_vec()).chain(others.map(Vec::from));
    write("json_messages", messages.chain([forth.join(&b'\n')]))?;

    let half = r#"{"position":0.002,"rotation":0.005,"linear_velocity":"f16","angular_velocity":null}"#;
    let pose = r#"{"position":0.002,"rotation":0.004,"linear_velocity":null,"angular_velocity":null}"#;
    let configs = [
        Config::default(),
        Config::binary(serde_json::from_str(half)?),
        Config::json(),
        Config::binary_v2(Profile::default()).with_fields(fields::schema(9)),
        Config::binary_v2(serde_json::from_str(half)?),
        Config::binary_v2(serde_json::from_str(pose)?),
    ];
    let recordings = configs.map(|config| {
        let records = (0..).zip(Sample::new(&config, 8).forth);
        let records = records.map(|(tick, packet)| (Timestamp::from_millis(50 * tick), 0, packet.to_vec()));
        recording::write(&Header::new(config.profile()), &records.collect::<Vec<_>>())
    });
    write("recordings", recordings)?;
    write("saved_rooms", [saved_room()])
}

fn saved_room() -> Vec<u8> {
    let (mut room, now) = (Room::new("ann", &RoomConfig::default()).unwrap(), Timestamp::ZERO);
    let data =
        Payload::from_json_text(r#"{"health":80,"f0":80,"f3":1.5,"f4":{"x":1,"y":2},"f7":"AP8="}"#).unwrap();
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
