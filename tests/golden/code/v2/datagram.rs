//! Takes apart the datagrams of one client and its server, as `schema/datagram.md` says.

use std::f64::consts::PI;

use serde_json::{Value, json};
use snapwire::fields::{Kind, Schema};

use super::bits::Walk;
use super::frames::{self, Frames};
use crate::values::hex;

/// The client's nonce and its ticket.
pub type Key = [u32; 2];

/// The check of a datagram of a session.
pub fn check([nonce, ticket]: Key, is_from_server: bool, number: u64, datagram: &[u8]) -> u32 {
    let direction = (2 * number + u64::from(is_from_server)).to_le_bytes();
    let covered = [&nonce.to_le_bytes()[..], &ticket.to_le_bytes(), &direction, &datagram[5..]].concat();
    crc32fast::hash(&covered) % (1 << 24)
}

#[derive(Default)]
pub struct Dissector {
    key: Key,
    commands: Schema,
    /// From the client, and from the server.
    frames: [Frames; 2],
}

impl Dissector {
    /// A datagram's parts, and its walk. It fails if the datagram's check is wrong.
    pub fn read<'a>(&mut self, is_from_server: bool, datagram: &'a [u8]) -> (Value, Walk<'a>) {
        let mut walk = Walk::new(datagram);
        if datagram[0] < 0x80 {
            let parts = self.handshake(&mut walk);
            assert_eq!(walk.word("CRC-32", 32), crc32fast::hash(&datagram[..datagram.len() - 4]));
            return (parts, walk);
        }
        let (low, _) = (walk.u("number: low bits", 7), walk.flag("one"));
        let number = low | walk.u("number: next bits", 8) << 7;
        let mut parts = json!({"kind": "session", "number": number});
        assert_eq!(walk.word("check", 24), check(self.key, is_from_server, number, datagram));
        match is_from_server {
            true => self.server_parts(&mut walk, &mut parts),
            false => self.client_parts(&mut walk, &mut parts),
        }
        let frames = &mut self.frames[usize::from(is_from_server)];
        if walk.flag("an ack of frames follows") {
            parts["frame_ack"] = frames::ack(&mut walk);
        }
        if walk.flag("a frame follows") {
            parts["frame"] = frames.read(&mut walk);
        }
        frames.records.drain(..).for_each(|it| push(&mut parts["records"], record(it.0, &it.1)));
        let mut lengths = Vec::new();
        while walk.flag("a length follows") {
            lengths.push(walk.number("length", 4) as usize);
        }
        walk.padding();
        lengths.extend(Some(walk.bytes_left() - lengths.iter().sum::<usize>()).filter(|&rest| rest > 0));
        for length in lengths {
            push(&mut parts["packets"], hex(&walk.run("packet", length)).into());
        }
        (parts, walk)
    }

    fn handshake(&mut self, walk: &mut Walk) -> Value {
        let text =
            |walk: &mut Walk, label| String::from_utf8(walk.run(label, walk.bytes_left() - 4)).unwrap();
        let is_hello = walk.word("first byte", 8) == 0x0e;
        let second = walk.u(if is_hello { "version" } else { "kind of answer" }, 8);
        let nonce = walk.word("client's nonce", 32);
        if is_hello {
            let (ticket, terms) = (walk.word("ticket", 32), text(walk, "terms"));
            self.commands = serde_json::from_str::<Terms>(&terms).unwrap().commands;
            json!({"kind": "hello", "version": second, "nonce": nonce, "ticket": ticket, "terms": terms})
        } else if second == 0 {
            self.key = [nonce, walk.word("ticket", 32)];
            json!({"kind": "ticket", "nonce": nonce, "ticket": self.key[1], "player": walk.u("player number", 32)})
        } else {
            json!({"kind": "refusal", "nonce": nonce, "reason": text(walk, "reason")})
        }
    }

    fn client_parts(&self, walk: &mut Walk, parts: &mut Value) {
        if walk.flag("an ack of the stream follows") {
            parts["ack"] = json!({"highest": walk.u("highest packet", 16), "bitmap": frames::bitmap(walk)});
        }
        if walk.flag("commands follow") {
            let tick = walk.u("first tick", 12);
            parts["commands"] = self.run(walk, tick, true);
        }
    }

    fn server_parts(&self, walk: &mut Walk, parts: &mut Value) {
        parts["tick"] = walk.count("tick", 16).into();
        if walk.flag("a report follows") {
            parts["report"] = json!({"buffered": walk.count("buffered", 2)});
            if walk.flag("an earliness follows") {
                parts["report"]["earliness"] =
                    json!([walk.signed("ticks ahead", 3), walk.signed("subticks", 7)]);
            }
        }
        if walk.flag("a fence follows") {
            parts["fence"] = walk.count("fence", 7).into();
        }
        while walk.flag("forwarded commands follow") {
            let (player, bytes) = (walk.number("player number", 3), walk.bytes("run"));
            let mut inner = Walk::new(&bytes);
            let tick = inner.count("first tick", 16);
            let mut run = self.run(&mut inner, tick, false);
            run["player"] = player.into();
            push(&mut parts["forwarded"], run);
        }
    }

    fn run(&self, walk: &mut Walk, first_tick: u64, has_views: bool) -> Value {
        let fields = self.commands.fields();
        let mut command: Vec<Value> = fields.iter().map(|field| neutral(field.kind())).collect();
        let (mut run, mut view) = (json!({"first_tick": first_tick}), 0);
        for index in 0..=walk.number("commands less one", 2) {
            if has_views {
                view = match index {
                    0 => walk.u("view", 16) as i64,
                    _ => (view + 16 + walk.signed("change of view", 0)).rem_euclid(1 << 16),
                };
                push(&mut run["views"], view.into());
            }
            if walk.flag("any field changes") {
                for (field, value) in fields.iter().zip(&mut command) {
                    if walk.flag(&format!("{} changes", field.name())) {
                        *value = changed(walk, field.name(), field.kind(), value);
                    }
                }
            }
            push(&mut run["values"], command.clone().into());
        }
        run
    }
}

#[derive(serde::Deserialize)]
struct Terms {
    commands: Schema,
}

/// Appends to an array, which may not exist yet.
pub fn push(array: &mut Value, item: Value) {
    match array.as_array_mut() {
        Some(array) => array.push(item),
        None => *array = json!([item]),
    }
}

fn neutral(kind: Kind) -> Value {
    match kind {
        Kind::Bool => json!(false),
        Kind::Integer { min, max } => json!(0.clamp(min, max)),
        Kind::Float { .. } | Kind::Angle { .. } => json!(0),
        Kind::Vector2 { .. } => json!([0, 0]),
        Kind::Vector3 { .. } => json!([0, 0, 0]),
        Kind::Bytes => json!({"hex": ""}),
        _ => json!(""),
    }
}

/// Numbers stay in steps.
fn changed(walk: &mut Walk, name: &str, kind: Kind, before: &Value) -> Value {
    let mut sum = |before: &Value, order| before.as_i64().unwrap() + walk.signed(name, order);
    match kind {
        Kind::Bool => json!(*before == false),
        Kind::Integer { min, max } => {
            json!(sum(before, (64 - (max - min).leading_zeros()).saturating_sub(5).min(6)))
        }
        Kind::Float { .. } => json!(sum(before, 3)),
        Kind::Angle { step } => {
            let most = (PI / step).round() as i64;
            json!((sum(before, 3) + most).rem_euclid(2 * most + 1) - most)
        }
        Kind::Vector2 { .. } | Kind::Vector3 { .. } => {
            before.as_array().unwrap().iter().map(|before| sum(before, 3)).collect()
        }
        Kind::Bytes => json!({"hex": hex(&walk.bytes(name))}),
        _ => json!(String::from_utf8(walk.bytes(name)).unwrap()),
    }
}

fn record(is_reliable: bool, bytes: &[u8]) -> Value {
    let mut walk = Walk::new(bytes);
    let mut record = match walk.u("kind", 2) {
        0 => {
            let (has_serial, has_time) = (walk.flag("has a serial number"), walk.flag("has a time"));
            let serial = has_serial.then(|| walk.count("serial number", 10));
            json!({"kind": "message", "serial": serial, "time": has_time.then(|| walk.signed("time", 20))})
        }
        1 => json!({"kind": "unseen", "serial": walk.count("serial number", 10)}),
        _ => json!({"kind": "goodbye"}),
    };
    walk.padding();
    record["reliable"] = is_reliable.into();
    record["hex"] = hex(&walk.run("bytes", walk.bytes_left())).into();
    record
}
