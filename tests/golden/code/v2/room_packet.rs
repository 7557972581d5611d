//! Takes apart a room's packets of messages, as `schema/room-messages.md` says.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::{Value, json};

use super::bits::{Walk, bits_of, pack};
use super::datagram::push;
use super::frames::{self, Frames};
use crate::values::hex;

const JSON_START: &[u8] = br#"{"t":"sw-messages","data":""#;
const JSON_END: &[u8] = br#""}"#;

/// The binary form of a packet of messages, or nothing for a packet of a stream.
pub fn binary(packet: &[u8]) -> Option<Vec<u8>> {
    match packet.strip_prefix(JSON_START) {
        Some(rest) => Some(BASE64.decode(rest.strip_suffix(JSON_END).unwrap()).unwrap()),
        None => (packet[0] == 0x7f).then(|| packet.to_vec()),
    }
}

pub struct Dissected<'a> {
    pub parts: Value,
    pub walk: Walk<'a>,
    /// Where the bits of the ack and of the frame are.
    spans: [Range<usize>; 2],
}

/// It fails if the packet's check is wrong.
pub fn read<'a>(packet: &'a [u8], frames: &mut Frames) -> Dissected<'a> {
    let mut walk = Walk::new(packet);
    walk.word("first byte", 8);
    let mut parts = json!({"channel": walk.word("channel id", 32)});
    let [has_escort, has_ack, has_frame] =
        ["an escort follows", "an ack follows", "a frame follows"].map(|label| walk.flag(label));
    if has_escort {
        parts["escort"] = hex(&walk.bytes("escort")).into();
    }
    let ack_start = walk.at;
    if has_ack {
        parts["frame_ack"] = frames::ack(&mut walk);
    }
    let frame_start = walk.at;
    if has_frame {
        parts["frame"] = frames.read(&mut walk);
    }
    let spans = [ack_start..frame_start, frame_start..walk.at];
    frames.records.drain(..).for_each(|it| push(&mut parts["records"], record(it.0, &it.1)));
    walk.padding();
    assert_eq!(walk.word("check", 32), crc32fast::hash(&packet[..packet.len() - 4]));
    Dissected { parts, walk, spans }
}

/// A packet with another channel id, and without its escort. Its frame keeps every bit, and so does its ack if
/// that stays.
pub fn moved(packet: &[u8], channel: u32, keeps_ack: bool) -> Vec<u8> {
    let bytes = binary(packet).unwrap();
    let ([ack, frame], old) = (read(&bytes, &mut Frames::default()).spans, bits_of(&bytes));
    let (ack, frame) = (if keeps_ack { &old[ack] } else { &[] }, &old[frame]);
    let flags = [false, !ack.is_empty(), !frame.is_empty()];
    let mut moved = [&[0x7f], &channel.to_le_bytes()[..], &pack(&[&flags, ack, frame].concat())].concat();
    moved.extend(crc32fast::hash(&moved).to_le_bytes());
    if packet[0] == 0x7f { moved } else { [JSON_START, BASE64.encode(moved).as_bytes(), JSON_END].concat() }
}

fn record(is_reliable: bool, bytes: &[u8]) -> Value {
    let name = |walk: &mut Walk| {
        let length = walk.u("length", 8) as usize;
        String::from_utf8(walk.run("name", length)).unwrap()
    };
    let walk = &mut Walk::new(bytes);
    let mut record = match walk.u("first byte", 8) {
        16 => json!({"kind": "settled", "count": walk.u("count", 64)}),
        17 => {
            json!({"kind": "failed", "reason": walk.u("reason", 8), "number": walk.u("number", 64), "peer": name(walk)})
        }
        first => json!({
            "kind": "message",
            "route": first % 4,
            "peer": (first % 4 == 1).then(|| name(walk)),
            "entity": (first & 4 != 0).then(|| json!([walk.u("birth", 32), name(walk)])),
            "time": (first & 8 != 0).then(|| walk.u("time", 64) as i64),
            "hex": hex(&walk.run("bytes", walk.bytes_left())),
        }),
    };
    record["reliable"] = is_reliable.into();
    record
}
