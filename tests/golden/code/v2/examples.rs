//! The worked examples in `schema/` are golden packets, which the other tests hold the crate's readers to.

use std::fs;

use glam::{IVec3, Vec3};
use serde_json::Value;

use super::bits::{Walk, unfold};
use super::datagram::Dissector;
use super::frames::Frames;
use super::packets::{check, golden};
use super::{games, lines, room_packet, rooms};
use crate::{bytes_of, path};

/// The scale of the rotation lattice in the default profile.
const N: f32 = 3313.0;

#[track_caller]
fn assert_shown(page: &str, examples: &[String]) {
    let text = fs::read_to_string(path("../../schema").join(page)).unwrap();
    let missing: Vec<_> = examples.iter().filter(|&example| !text.contains(example)).cloned().collect();
    assert!(missing.is_empty(), "schema/{page} lacks:\n-----\n{}-----\n", missing.join("-----\n"));
}

/// The vectors of a 3D body.
#[derive(Clone, Copy)]
struct Body {
    p: IVec3,
    r: IVec3,
    v: IVec3,
    w: IVec3,
}

impl Body {
    /// Fails unless the crate decodes the packet to this body, with this health.
    #[track_caller]
    fn assert_decoded(self, health: i64, packet: &Value) {
        let update = &packet["values"]["updates"][0];
        let floats: Vec<Vec<f32>> = serde_json::from_value(update[3].clone()).unwrap();
        let steps = |row: usize, step: f32| (Vec3::from_slice(&floats[row]) / step).round().as_ivec3();
        let decoded = [steps(0, 0.001), steps(1, (1.0 + floats[1][3]) / N), steps(2, 0.01), steps(3, 0.01)];
        assert_eq!([self.p, self.r, self.v, self.w], decoded);
        assert_eq!(update[4]["fields"]["health"], health);
    }
}

fn flags(walk: &mut Walk, labels: &[&str]) {
    labels.iter().for_each(|label| _ = walk.flag(label));
}

/// Returns the example, the stream's nonce and the body.
fn opening() -> (String, u32, Body) {
    let (packet, bytes) = (golden("opening"), bytes_of(&golden("opening")));
    let walk = &mut Walk::new(&bytes);
    walk.u("first byte", 8);
    walk.u("version", 8);
    let (nonce, stored) = (walk.word("nonce", 32), walk.word("check", 16));
    assert_eq!(stored, check(nonce, walk.number("sequence", 12), 1, &bytes[8..]) % (1 << 16));
    walk.signed("time", 20);
    walk.f64("position step");
    walk.f64("rotation step");
    for which in ["linear", "angular"] {
        walk.u(&format!("{which} velocity"), 8);
        walk.f64(&format!("{which} step"));
    }
    walk.bytes("sender");
    walk.number("schema: fields", 0);
    walk.bytes("field's name");
    walk.flag("holder only");
    walk.u("kind", 4);
    walk.signed("least", 0);
    walk.signed("greatest", 6);
    flags(walk, &["contents: nothing optional", "has parameters", "has marks", "has sections"]);
    walk.flag("roster: the anchor's");
    for (label, order) in [("d", 1), ("runs", 1), ("k", 2), ("gap", 0), ("length less one", 0)] {
        walk.number(&format!("roster: {label}"), order);
    }
    walk.flag("a mark follows");
    walk.number("entries passed over", 0);
    flags(walk, &["same mask", "successor"]);
    walk.number("shared bytes", 0);
    walk.bytes("name");
    walk.number("incarnation", 0);
    walk.flag("same flags");
    let [p, r, v, w] = ["p", "r", "v", "w"].map(|vector| {
        if walk.flag(&format!("{vector}: same stride")) {
            return IVec3::ZERO;
        }
        IVec3::from(["x", "y", "z"].map(|axis| {
            let width = walk.signed(&format!("{vector}.{axis}: change of width"), 1) as u32;
            unfold((1 << width) + walk.u(&format!("{vector}.{axis}"), width) - 1) as i32
        }))
    });
    flags(walk, &["a mark follows", "fields: a preamble follows"]);
    walk.number("n", 0);
    walk.flag("a tuning follows");
    walk.rice("gap", 0);
    flags(walk, &["a form follows", "has a baseline", "health is set"]);
    let (body, health) = (Body { p, r, v, w }, unfold(walk.rice("health", 3)));
    walk.padding();
    body.assert_decoded(health, &packet);
    (walk.example(), nonce, body)
}

fn ack() -> String {
    let bytes = bytes_of(&golden("ack"));
    let mut walk = Walk::new(&bytes);
    walk.u("first byte", 8);
    walk.u("the ack's first byte", 8);
    walk.word("stream nonce", 32);
    walk.word("receiver nonce", 32);
    walk.u("tag", 3);
    walk.number("highest", 12);
    walk.bytes("bitmap");
    walk.padding();
    assert_eq!(walk.word("seal", 16), crc32fast::hash(&bytes[..bytes.len() - 2]) % (1 << 16));
    walk.example()
}

/// The lengths of a 3D residual's axes, and whether the horizontal ones share theirs.
fn lengths(symbol: u64) -> ([u64; 3], bool) {
    let (class, vertical) = (symbol / 18, symbol % 18);
    if class < 9 {
        ([class / 3, class % 3, vertical], false)
    } else {
        ([class - 6, class - 6, vertical], true)
    }
}

fn level(symbol: u64) -> u64 {
    let ([x, y, z], coarse) =
        (lengths(symbol).0, |length| if length < 7 { length } else { (length + 7) / 2 });
    13 * coarse(x.max(y)) + coarse(z)
}

/// Up is z, so the axes come in the order x, y, z.
fn residual(walk: &mut Walk, name: &str, symbol: u64) -> IVec3 {
    let (lengths, is_shared) = lengths(symbol);
    IVec3::from([0, 1, 2].map(|axis| {
        let (label, length) = (format!("{name}.{}", ["x", "y", "z"][axis]), lengths[axis] as u32);
        let has_top_bit = is_shared && axis < 2;
        let folded =
            if has_top_bit { walk.u(&label, length + 1) } else { (1 << length) + walk.u(&label, length) };
        unfold(folded - 1) as i32
    }))
}

/// Returns the example, and the table of its prediction.
fn short(nonce: u32, baseline: Body) -> [String; 2] {
    let (packet, bytes) = (golden("short"), bytes_of(&golden("short")));
    let walk = &mut Walk::new(&bytes);
    let (anchor, _, stored) = (walk.u("a", 7), walk.flag("one"), walk.word("check", 16));
    let sequence = anchor + 1 + walk.signed("change of P", 0) as u64;
    assert_eq!(stored, check(nonce, sequence, bytes[0], &bytes[3..]) % (1 << 16));
    let elapsed = walk.signed("m", 0);
    flags(walk, &["contents: nothing optional", "has parameters", "has marks", "has sections"]);
    walk.signed("revision", 2);
    for label in ["gravity x", "gravity y", "gravity z", "lead", "timestep", "damping"] {
        assert_eq!(walk.signed(label, 2), 0, "the prediction below leaves it out");
    }
    let [family, ..] = [0, 1, 2, 3].map(|kind| walk.u(&format!("family of kind {kind}"), 4));
    walk.number("exceptions", 0);
    flags(walk, &["roster: a bitmap of the cast", "roster: the anchor's"]);
    let hint = 4 * u64::from((baseline.v.x.ilog2() + 1).div_ceil(2));
    assert_eq!(walk.symbol("H", family, hint), 0, "the prediction below is for this head");
    let first = walk.symbol("S1", family, 32 + hint);
    let second = walk.symbol("S2", family, 168 + level(first));
    let (third, fourth) =
        (walk.symbol("S3", family, 506 + level(first)), walk.symbol("S4", family, 675 + level(second)));
    let [v, w, p, r] =
        [("Rv", first), ("Rw", second), ("Rp", third), ("Rr", fourth)].map(|it| residual(walk, it.0, it.1));
    walk.flag("fields: a preamble follows");
    walk.rice("gap", 0);
    walk.flag("another field is altered");
    let health = 100 + unfold(walk.rice("health", 3) + 1);
    walk.padding();
    let (body, table) = predict(baseline, Body { p, r, v, w }, elapsed);
    body.assert_decoded(health, &packet);
    [walk.example(), table]
}

/// Follows `schema/motion-v2.md` for a head of 0, parameters of 0, and a baseline that is not turned.
fn predict(from: Body, residuals: Body, elapsed: i64) -> (Body, String) {
    assert_eq!(from.r, IVec3::ZERO);
    let nearest = |vector: Vec3| {
        IVec3::from(
            vector.to_array().map(|x| (x + 12_582_912.0).to_bits() as i32 - 12_582_912_f32.to_bits() as i32),
        )
    };
    let (e, travel, turn) = (elapsed as f32 * 0.00025, (0.01_f64 / 0.001) as f32, (0.01_f64 / 2.0) as f32);
    let (v, w) = (from.v + residuals.v, from.w + residuals.w);
    let [early, late] = [from.v, v].map(|rate| rate.as_vec3() * (0.5 * e * travel));
    let [a, b] = [from.w, w].map(|rate| rate.as_vec3() * (0.5 * e * turn));
    let h = a + b + b.cross(a) * (2.0 / 3.0);
    let s = h.dot(h);
    // The baseline lifts to (0.5, 0, 0, 0), so the product halves each component.
    let (qw, qu) = ((1.0 - 0.4 * s) * 0.5, h * (1.0 - s * (1.0 / 15.0)) * 0.5);
    let length = (qw * qw + qu.dot(qu)).sqrt();
    let point = qu * (N / (qw + length));
    let body =
        Body { p: from.p + nearest(early + late) + residuals.p, r: nearest(point) + residuals.r, v, w };
    let mut table = String::from("| Quantity | Value | Bits of the float |\n|---|---|---|\n");
    for (name, value) in [
        ("`e`", e),
        ("`TRAVEL`", travel),
        ("x of `early(v0, TRAVEL)`", early.x),
        ("x of `late(v, TRAVEL)`", late.x),
        ("Their sum", (early + late).x),
        ("`TURN`", turn),
        ("z of `early(w0, TURN)`", a.z),
        ("z of `late(w, TURN)`", b.z),
        ("z of `h`", h.z),
        ("`s`", s),
        ("`q.w`", qw),
        ("z of `q.u`", qu.z),
        ("`length(q)`", length),
        ("z of the rotation, before `nearest`", point.z),
    ] {
        table += &format!("| {name} | {value} | `{:#010x}` |\n", value.to_bits());
    }
    let [p, r, v, w] =
        [body.p, body.r, body.v, body.w].map(|it| format!("{:?}", <(i32, i32, i32)>::from(it)));
    (body, table + &format!("\nSo `v` is {v}, `p` is {p}, `w` is {w} and `r` is {r}.\n"))
}

#[test]
fn the_packets_of_a_stream_are_shown_as_they_are() {
    let (opening, nonce, body) = opening();
    let [short, prediction] = short(nonce, body);
    assert_shown("examples-v2.md", &[opening, ack(), short, prediction]);
}

#[test]
fn the_datagrams_of_a_session_are_shown_as_they_are() {
    let mut dissector = Dissector::default();
    let read = |line: &Value| {
        let bytes = bytes_of(line);
        let (parts, walk) = dissector.read(line["from"] == "server", &bytes);
        (parts, walk.example())
    };
    let all: Vec<_> = lines(games::EXAMPLE.name).iter().map(read).collect();
    let wanted: [fn(&Value) -> bool; 6] = [
        |parts| parts["kind"] == "hello",
        |parts| parts["kind"] == "ticket",
        |parts| parts["kind"] == "hello" && parts["ticket"] != 0,
        |parts| parts["commands"]["values"][1].is_array(),
        |parts| parts["frame"].is_object(),
        |parts| parts["frame_ack"].is_object(),
    ];
    let first = |is_wanted: fn(&Value) -> bool| all.iter().find(|it| is_wanted(&it.0)).unwrap().1.clone();
    assert_shown("examples-v2.md", &wanted.map(first));
}

#[test]
fn a_message_in_a_room_is_shown_as_it_is() {
    let all = lines(rooms::STAR.name);
    let examples = ["frame", "frame_ack"].map(|part| {
        let bytes = bytes_of(all.iter().find(|line| line["parts"][part].is_object()).unwrap());
        room_packet::read(&bytes, &mut Frames::default()).walk.example()
    });
    assert_shown("examples-v2.md", &examples);
}
