//! Holds the readers to the golden files. The tests of version 1 are here, and those of version 2 in `v2`.
//! Nothing depends on an encoder's choices.

#[path = "golden/code/make.rs"]
mod make;
#[path = "golden/code/motion.rs"]
mod motion;
#[path = "golden/code/scenes.rs"]
mod scenes;
#[path = "golden/code/v2/mod.rs"]
mod v2;
#[path = "golden/code/values.rs"]
mod values;

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use snapwire::recording::Reader;
use snapwire::{Config, PacketKind, Receiver, Recipient, Sender, Timestamp};

const RECORDINGS: [&str; 14] = [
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
    "json",
];

fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden").join(name)
}

fn lines(name: &str) -> Vec<Value> {
    fs::read_to_string(path(name)).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn decode(receiver: &mut Receiver, now: Timestamp, packet: &[u8]) -> Value {
    serde_json::from_str(&values::decode(receiver, now, packet)).unwrap()
}

fn bytes_of(packet: &Value) -> Vec<u8> {
    unhex(&packet["hex"])
}

fn unhex(text: &Value) -> Vec<u8> {
    let hex = text.as_str().unwrap();
    (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect()
}

fn golden_packet(kind: &str) -> (Vec<u8>, Value) {
    let packet = lines("packets-v1.jsonl").into_iter().find(|packet| packet["kind"] == kind).unwrap();
    (bytes_of(&packet), packet["fields"].clone())
}

/// Replays `STEM.snw`, and compares it with `STEM.jsonl`.
fn assert_replays(stem: &str) {
    let mut reader = Reader::new();
    reader.feed(&fs::read(path(&format!("{stem}.snw"))).unwrap());
    let config = reader.header().unwrap().unwrap().profile.map_or_else(Config::json, Config::binary);
    let mut receivers = HashMap::new();
    for (index, expected) in lines(&format!("{stem}.jsonl")).iter().enumerate() {
        let record = reader.next_record().unwrap().unwrap();
        let receiver =
            receivers.entry(record.stream).or_insert_with(|| Receiver::replaying(&config).unwrap());
        let decoded = decode(receiver, record.arrived_at, record.packet);
        assert_eq!(&decoded, expected, "{stem}, line {}", index + 1);
    }
    assert!(reader.next_record().unwrap().is_none(), "{stem} has more records than values");
    reader.finish().unwrap();
}

#[test]
fn every_recording_decodes_to_its_committed_values() {
    RECORDINGS.iter().for_each(|name| assert_replays(&format!("{name}-v1")));
}

/// A decoder with other codes reads other values, so these files are part of the formats.
#[test]
fn the_tables_of_prefix_codes_have_not_changed() {
    let sum = |text: &[u8]| (text.len(), crc32fast::hash(text));
    assert_eq!(sum(include_bytes!("../schema/code-lengths.txt")), (70_002, 0x3ab9_d450));
    assert_eq!(sum(include_bytes!("../schema/codes-v2.txt")), (83_181, 0x1fea_332a));
}

#[test]
fn the_packets_for_a_receiver_decode_to_their_committed_values() {
    let mut receiver = Receiver::replaying(&Config::default()).unwrap();
    for packet in lines("packets-v1.jsonl") {
        let bytes = bytes_of(&packet);
        match packet.get("values") {
            Some(values) => {
                assert_eq!(Recipient::of(&bytes), Recipient::Receiver);
                assert_eq!(&decode(&mut receiver, Timestamp::from_millis(0), &bytes), values);
            }
            None => assert_eq!(Recipient::of(&bytes), Recipient::Sender),
        }
    }
}

/// Overwrites `width` bits of a packet, from bit `at` on.
fn patch(packet: &mut [u8], at: usize, width: usize, value: u64) {
    assert!(value >> width == 0);
    for (bit, to) in (at..at + width).enumerate() {
        packet[to / 8] = packet[to / 8] & !(1 << (to % 8)) | ((value >> bit & 1) as u8) << (to % 8);
    }
}

#[test]
fn a_sender_obeys_the_golden_ack_and_reset() {
    let now = Timestamp::from_millis(1000);
    let mut sender = Sender::new("host", &Config::default()).unwrap();
    let peer = sender.add_peer().unwrap();
    sender.spawn("ball").unwrap();
    let (_, opening) = sender.poll_transmit(now).unwrap();
    assert!(sender.poll_transmit(now).is_none());

    // The nonce and the first sequence number are the sender's to choose.
    let mut receiver = Receiver::new(&Config::default()).unwrap();
    let sequence = receiver.receive(now, &opening).unwrap().sequence().unwrap();
    let (mut ack, mut reset) = (golden_packet("ack").0, golden_packet("reset").0);
    ack[1..5].copy_from_slice(&opening[2..6]);
    patch(&mut ack, 76, 12, sequence);
    patch(&mut reset, 41, 12, sequence);

    assert!(!sender.is_acknowledged(peer));
    sender.receive(peer, now, &ack).unwrap();
    assert!(sender.is_acknowledged(peer));

    sender.receive(peer, now, &reset).unwrap();
    let (_, reopening) = sender.poll_transmit(Timestamp::from_millis(2000)).unwrap();
    assert_eq!(reopening[..2], [1, 1]);
    assert_ne!(reopening[2..6], opening[2..6], "a new stream has a new nonce");
}

#[test]
fn the_golden_ping_gets_the_golden_pong() {
    let (pong, fields) = golden_packet("pong");
    let arrival = fields["arrival"].as_i64().unwrap();
    let departure = Timestamp::from_micros(arrival + fields["wait"].as_i64().unwrap());
    let mut sender = Sender::new("host", &Config::default()).unwrap();
    let peer = sender.add_peer().unwrap();
    sender.receive(peer, Timestamp::from_micros(arrival), &golden_packet("ping").0).unwrap();
    assert!(std::iter::from_fn(|| sender.poll_transmit(departure)).any(|(_, packet)| packet == pong));

    let mut receiver = Receiver::new(&Config::default()).unwrap();
    assert_eq!(receiver.receive(departure, &pong).unwrap().kind(), PacketKind::Pong);
}
