//! One packet of each kind that version 2 adds.

use std::iter::from_fn;

use serde_json::{Value, json};
use snapwire::fields::Value as FieldValue;
use snapwire::{
    Bytes, Config, D3, PacketError, PacketKind, PeerId, Profile, ReceiveError, Receiver, Recipient,
    RigidBodyNetState, Sender, Timestamp,
};

use super::bits::{Walk, pack};
use super::lines;
use crate::make::{RECEIVER_NONCE, SENDER_NONCE, start};
use crate::values::hex;
use crate::{bytes_of, decode, patch};

fn config() -> Config {
    let schema = serde_json::from_str(r#"{"health":{"int":[0,100]}}"#).unwrap();
    Config::binary_v2(Profile::default()).with_fields(schema).with_nonce(RECEIVER_NONCE)
}

pub fn golden(kind: &str) -> Value {
    lines("packets").into_iter().find(|packet| packet["kind"] == kind).unwrap()
}

/// The whole check of a state packet. `covered` is what follows the header's check.
pub fn check(nonce: u32, sequence: u64, first_byte: u8, covered: &[u8]) -> u32 {
    const K: u64 = 0x9e37_79b9_7f4a_7c15;
    let x = ((u64::from(nonce) << 32) ^ (sequence >> 16)).wrapping_mul(K);
    let y = (x ^ (x >> 32)).wrapping_mul(K);
    let seed =
        sequence.wrapping_mul((nonce | 1).into()).wrapping_add((y >> 32) + 256 * u64::from(first_byte));
    seed as u32 ^ crc32fast::hash(covered)
}

/// A packet that no sender writes: it introduces "later" without a state, and has two sections of unknown kinds.
fn with_unknown_sections(nonce: u32, sequence: u64, time: u64) -> Vec<u8> {
    let u = |value: u64, width: u32| (0..width).map(|bit| value >> bit & 1 == 1).collect::<Vec<_>>();
    let number = |value: u64, order: u32| {
        let width = (value + (1 << order)).ilog2();
        [u(1 << (width - order), width - order + 1), u(value + (1 << order), width)].concat()
    };
    let name = b"later".iter().flat_map(|&byte| u(byte.into(), 8)).collect();
    let header = [number(sequence, 12), number(2 * time, 20), number(0, 6), u(0b1100, 4)];
    let roster = [u(0, 1), number(0, 1), number(1, 1), number(0, 2), number(1, 0), number(0, 0)];
    let mark = [u(1, 1), number(0, 0), u(1, 1), u(0, 1), number(0, 0), number(5, 2), name, number(0, 0)];
    let empty_state = [u(0, 1), u(4, 13), u(0, 1)];
    let sections = [number(9, 2), number(11, 6), u(0x5a5, 11), u(1, 1), number(1, 2), number(0, 6), u(0, 1)];
    let fields = [u(0, 1), u(0b10, 2)];
    let body = pack(&[&header[..], &roster, &mark, &empty_state, &sections, &fields].concat().concat());
    [&[7], &nonce.to_le_bytes()[..], &check(nonce, sequence, 7, &body).to_le_bytes()[..2], &body].concat()
}

/// Each packet has the fields that follow from how it was brought about.
pub fn make() -> Vec<Value> {
    let (mut sender, peer) = start(&config(), SENDER_NONCE);
    let [mut receiver, mut stranger] = [(); 2].map(|()| Receiver::new(&config()).unwrap());
    let ball = sender.spawn("ball").unwrap();
    let send = |sender: &mut Sender, millis, [x, speed, angle]: [f32; 3], health| {
        let state = RigidBodyNetState::<D3>::new([x, 2.0, 0.0], glam::Quat::from_rotation_z(angle).into());
        let now = Timestamp::from_millis(millis);
        sender.set_state(ball, now, state.with_velocities([speed, 0.0, 0.0], [0.0, 0.0, 2.0])).unwrap();
        sender.set_field(ball, "health", FieldValue::Integer(health)).unwrap();
        (now, from_fn(|| sender.poll_transmit(now)).map(|(_, packet)| packet).collect::<Vec<_>>())
    };
    let replies = |receiver: &mut Receiver, now| from_fn(|| receiver.poll_transmit(now)).collect::<Vec<_>>();
    let pick =
        |packets: &[Bytes], start: &[u8]| packets.iter().find(|it| it.starts_with(start)).unwrap().clone();
    let mut lines = Vec::new();
    let mut add = |kind: &str, packet: &[u8], fields: Value, values: Option<Value>| {
        let mut line = json!({"kind": kind, "hex": hex(packet), "fields": fields});
        values.into_iter().for_each(|values| line["values"] = values);
        lines.push(line);
    };

    let (now, sent) = send(&mut sender, 1000, [1.0, 3.0, 0.0], 100);
    let opening = pick(&sent, &[1]);
    let (nonce, values) = (nonce_of(&opening), decode(&mut receiver, now, &opening));
    let first = values["sequence"].as_u64().unwrap();
    add("opening", &opening, json!({"nonce": nonce, "sender": "host", "time": 4000}), Some(values));
    let answers = replies(&mut receiver, now);
    let (ack, ping) = (pick(&answers, &[8, 3]), pick(&answers, &[8, 5]));
    let fields =
        json!({"stream": nonce, "receiver": RECEIVER_NONCE, "tag": ack[10] % 8, "received": [first]});
    add("ack", &ack, fields, None);
    sender.receive(peer, now, &ack).unwrap();

    let (now, sent) = send(&mut sender, 1050, [1.153, 3.05, 0.1], 93);
    add(
        "short",
        &sent[0],
        json!({"horizon": first, "time": 4200}),
        Some(decode(&mut receiver, now, &sent[0])),
    );
    stranger.receive(now, &sent[0]).unwrap();
    let (tag, sequence) = echo(&sent[0]);
    add(
        "reset",
        &pick(&replies(&mut stranger, now), &[4]),
        json!({"stream": tag, "sequence": sequence}),
        None,
    );

    sender.receive(peer, now, &ping).unwrap();
    add("ping", &ping, json!({"id": ping[2]}), None);
    let (now, sent) = send(&mut sender, 1100, [1.3, 3.0, 0.2], 93);
    let (pong, fields) = (pick(&sent, &[11]), json!({"id": ping[2], "arrival": 1_050_000, "wait": 50_000}));
    add("pong", &pong, fields, Some(decode(&mut receiver, now, &pong)));

    let mut later = (23..200).map(|tick| send(&mut sender, 50 * tick, [0.15 * tick as f32, 3.0, 0.0], 93));
    let (now, long) = later.find(|(_, sent)| sent[0][0] == 7).unwrap();
    let (time, values) = (now.as_micros() as u64 / 250, decode(&mut receiver, now, &long[0]));
    let last = values["sequence"].as_u64().unwrap();
    add("long", &long[0], json!({"nonce": nonce, "horizon": first, "time": time}), Some(values));
    // Their sequence numbers climb past 2^16, whose higher bits go into the check in another way.
    for sequence in [1, 2, 3].map(|leaps| last + 30_000 * leaps) {
        let packet = with_unknown_sections(nonce, sequence, time);
        let fields = json!({"nonce": nonce, "horizon": null, "time": time});
        add("unknown sections", &packet, fields, Some(decode(&mut receiver, now, &packet)));
    }

    stranger.receive(now, &[&[1, 3], &opening[2..]].concat()).unwrap_err();
    add(
        "versions",
        &pick(&replies(&mut stranger, now), &[12]),
        json!({"stream": nonce, "versions": [1, 2]}),
        None,
    );
    lines
}

fn nonce_of(opening: &[u8]) -> u32 {
    u32::from_le_bytes(opening[2..6].try_into().unwrap())
}

/// The stream and the sequence of a reset that answers this short packet.
fn echo(short: &[u8]) -> (u64, u64) {
    let mut walk = Walk::new(short);
    let (low, tag, _) = (walk.u("a", 4), walk.u("tag", 3), walk.flag("one"));
    (tag, low + 16 * walk.u("b", 16))
}

#[test]
fn the_packets_for_a_receiver_decode_to_their_committed_values() {
    let mut receiver = Receiver::replaying(&config()).unwrap();
    for packet in lines("packets") {
        let bytes = bytes_of(&packet);
        match packet.get("values") {
            Some(values) => assert_eq!(&decode(&mut receiver, Timestamp::ZERO, &bytes), values),
            None => assert_eq!(Recipient::of(&bytes), Recipient::Sender),
        }
    }
}

/// A sender that has obeyed the golden ack, with its peer and the nonce of its stream.
fn acknowledged_sender(now: Timestamp) -> (Sender, PeerId, u32) {
    let (mut sender, peer) = start(&config(), 1);
    sender.spawn("ball").unwrap();
    let (_, opening) = sender.poll_transmit(now).unwrap();
    assert!(sender.poll_transmit(now).is_none());

    // The nonce and the first sequence number are the sender's to choose.
    let sequence = Receiver::new(&config()).unwrap().receive(now, &opening).unwrap().sequence().unwrap();
    let mut ack = bytes_of(&golden("ack"));
    ack[2..6].copy_from_slice(&opening[2..6]);
    patch(&mut ack, 84, 12, sequence);
    assert_eq!(sender.receive(peer, now, &ack), Err(PacketError::Damaged.into()));
    let (covered, seal) = ack.split_last_chunk_mut().unwrap();
    *seal = (crc32fast::hash(covered) as u16).to_le_bytes();

    assert!(!sender.is_acknowledged(peer));
    sender.receive(peer, now, &ack).unwrap();
    assert!(sender.is_acknowledged(peer));
    (sender, peer, nonce_of(&opening))
}

#[test]
fn a_sender_obeys_the_golden_ack_and_the_reset_of_a_receiver_without_a_stream() {
    let (now, later) = (Timestamp::from_millis(1000), Timestamp::from_millis(1050));
    let (mut sender, peer, nonce) = acknowledged_sender(now);
    let answer = |short: &[u8]| {
        let mut stranger = Receiver::new(&config()).unwrap();
        stranger.receive(later, short).unwrap();
        stranger.poll_transmit(later).unwrap()
    };
    assert_eq!(answer(&bytes_of(&golden("short"))), bytes_of(&golden("reset")));

    sender.spawn("bat").unwrap();
    let short: Vec<_> = from_fn(|| sender.poll_transmit(later)).collect();
    sender.receive(peer, later, &answer(&short[0].1)).unwrap();
    let (_, reopening) = sender.poll_transmit(Timestamp::from_millis(2000)).unwrap();
    assert_eq!(reopening[..2], [1, 2]);
    assert_ne!(nonce_of(&reopening), nonce, "a new stream has a new nonce");
}

#[test]
fn the_golden_ping_gets_the_golden_pong() {
    let (pong, fields) = (bytes_of(&golden("pong")), golden("pong")["fields"].clone());
    let arrival = fields["arrival"].as_i64().unwrap();
    let departure = Timestamp::from_micros(arrival + fields["wait"].as_i64().unwrap());
    let (mut sender, peer) = start(&config(), 1);
    sender.receive(peer, Timestamp::from_micros(arrival), &bytes_of(&golden("ping"))).unwrap();
    assert!(from_fn(|| sender.poll_transmit(departure)).any(|(_, packet)| packet == pong));

    let mut receiver = Receiver::new(&config()).unwrap();
    receiver.receive(departure, &bytes_of(&golden("opening"))).unwrap();
    assert_eq!(receiver.receive(departure, &pong).unwrap().kind(), PacketKind::Pong);
}

#[test]
fn a_sender_takes_the_golden_versions_and_a_receiver_still_names_them() {
    let (now, versions) = (Timestamp::ZERO, bytes_of(&golden("versions")));
    let (mut sender, peer, _) = acknowledged_sender(now);
    sender.receive(peer, now, &versions).unwrap();

    let (mut receiver, mut opening) = (Receiver::new(&config()).unwrap(), bytes_of(&golden("opening")));
    opening[1] = 60;
    assert_eq!(receiver.receive(now, &opening).err(), Some(ReceiveError::Binary(PacketError::Version(60))));
    let answer = receiver.poll_transmit(now).unwrap();
    assert_eq!(answer[..5], versions[..5]);
    // A later release may name more.
    let [today, then] = [&answer[5..], &versions[5..]].map(|bytes| Walk::new(bytes).number("versions", 3));
    assert_eq!((today & then, then), (0b110, 0b110));
}
