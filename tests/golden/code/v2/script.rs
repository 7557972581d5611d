//! Writes a recording bit by bit as `schema/` says, for what a sender does rarely or never.

use std::collections::HashMap;

use snapwire::recording::{Header, Record, Writer};
use snapwire::{Config, Profile, Receiver, Timestamp, VelocityPrecision};

use super::bits::{lengths_at, pack};
use super::packets::check;
use crate::make::{SENDER_NONCE, create};
use crate::values;

#[derive(Clone, Default)]
pub struct Bits(Vec<bool>);

/// Bits that are spelt out, in the order of the stream.
pub fn bits(digits: &str) -> Bits {
    Bits(digits.bytes().map(|digit| digit == b'1').collect())
}

pub fn fold(value: i64) -> u64 {
    (value << 1 ^ value >> 63) as u64
}

impl Bits {
    pub fn then(mut self, other: &Self) -> Self {
        self.0.extend(&other.0);
        self
    }

    pub fn u(mut self, value: u64, width: u32) -> Self {
        self.0.extend((0..width).map(|bit| value >> bit & 1 == 1));
        self
    }

    pub fn flag(self, is_set: bool) -> Self {
        self.u(is_set.into(), 1)
    }

    pub fn number(self, value: u64, order: u32) -> Self {
        let width = (value + (1 << order)).ilog2();
        self.u(0, width - order).flag(true).u(value + (1 << order), width)
    }

    pub fn signed(self, value: i64, order: u32) -> Self {
        self.number(fold(value), order)
    }

    pub fn rice(self, value: u64, order: u32) -> Self {
        match value >> order {
            zeros @ 0..4 => self.u(0, zeros as u32).flag(true).u(value, order),
            _ => self.u(0, 4).number(value - (4 << order), order + 1),
        }
    }

    pub fn raw(self, bytes: &[u8]) -> Self {
        bytes.iter().fold(self, |bits, &byte| bits.u(byte.into(), 8))
    }

    pub fn name(self, name: &str) -> Self {
        self.number(name.len() as u64, 2).raw(name.as_bytes())
    }

    /// Its length as `number(order)`, and then the part.
    fn measured(self, part: &Self, order: u32) -> Self {
        self.number(part.0.len() as u64, order).then(part)
    }

    /// A symbol in the code that family 0 has at a place.
    fn symbol(mut self, place: u64, symbol: u64) -> Self {
        let lengths = lengths_at(0, place);
        let word = if lengths[symbol as usize] == b'0' { 432 } else { symbol as usize };
        let length = lengths[word];
        let before =
            (0..433).filter(|&other| lengths[other] != b'0' && (lengths[other], other) < (length, word));
        let code: u64 = before.map(|other| 1 << (length - lengths[other])).sum();
        self.0.extend((0..length - b'0').rev().map(|bit| code >> bit & 1 == 1));
        if word == 432 { self.u(symbol, 9) } else { self }
    }
}

/// A body in chart 0, in steps.
#[derive(Clone, Copy, Default)]
pub struct Body {
    pub is_flat: bool,
    pub p: [i64; 3],
    pub r: [i64; 3],
    pub v: [i64; 3],
    pub w: [i64; 3],
}

/// A motion whose residuals are all zero.
#[derive(Clone, Copy, Default)]
pub struct Motion {
    pub hint: u64,
    pub mode: u64,
    pub still: u64,
    pub timing: u64,
    pub surprise: u64,
}

impl Motion {
    /// It goes on as before. Its baseline has this speed, along a horizontal axis.
    pub fn steady(speed: u64) -> Self {
        Self {
            hint: 4 * u64::from((u64::BITS - speed.leading_zeros()).div_ceil(2).min(7)),
            ..Self::default()
        }
    }
}

#[derive(Clone, Copy, Default)]
pub enum State {
    #[default]
    Empty,
    Full(Body),
    Moved(Motion),
}

/// An update. All but a motion introduce their entity.
#[derive(Clone, Default)]
pub struct Entry {
    pub number: u64,
    pub state: State,
    pub distance: Option<u64>,
    /// What its mark adds to the current time.
    pub delay: Option<i64>,
    /// The transfer in slot 0 that becomes its data.
    pub reference: Option<u64>,
    /// A change of its fields, from the flag of its form on.
    pub change: Option<Bits>,
}

pub fn empty(number: u64) -> Entry {
    Entry { number, ..Entry::default() }
}

pub fn full(number: u64, body: Body) -> Entry {
    Entry { state: State::Full(body), ..empty(number) }
}

pub fn moved(number: u64, motion: Motion) -> Entry {
    Entry { state: State::Moved(motion), ..empty(number) }
}

/// Every kind has family 0, and up is y.
#[derive(Clone, Copy, Default)]
pub struct Parameters {
    pub revision: i64,
    /// What is added to a gravity of 9,810 steps.
    pub heavier: i64,
    pub lead: i64,
    pub timestep: i64,
    /// Whether a 3D body has code 0 for `S3`.
    pub has_code_0: bool,
}

#[derive(Clone, Default)]
pub struct Packet {
    pub parameters: Option<Parameters>,
    /// Without these bits, the entries are listed from nothing, as in a packet without a cast.
    pub roster: Option<Bits>,
    pub entries: Vec<Entry>,
    pub parcel: Option<Bits>,
    pub tuning: Option<Bits>,
}

pub fn packet(entries: impl IntoIterator<Item = Entry>) -> Packet {
    Packet { entries: entries.into_iter().collect(), ..Packet::default() }
}

impl Packet {
    pub fn with(self, parameters: Parameters) -> Self {
        Self { parameters: Some(parameters), ..self }
    }

    pub fn listed_as(self, roster: Bits) -> Self {
        Self { roster: Some(roster), ..self }
    }
}

/// A packet's time, `P`, `T` and `J`.
type Anchor = [i64; 4];

pub struct Script {
    pub nonce: u32,
    has_velocities: bool,
    has_fields: bool,
    names: Vec<String>,
    anchors: HashMap<u64, Anchor>,
    packets: Vec<Vec<u8>>,
}

impl Script {
    /// Begins with an opening packet that has no entities, with the sequence 1 and the time 0.
    pub fn new(has_velocities: bool, schema: Option<Bits>) -> Self {
        let (names, anchors, packets) = Default::default();
        let has_fields = schema.is_some();
        let mut script = Self { nonce: SENDER_NONCE, has_velocities, has_fields, names, anchors, packets };
        let pose = bits("").u(0.001_f64.to_bits(), 64);
        let velocity =
            if has_velocities { bits("").u(2, 8).u(0.01_f64.to_bits(), 64) } else { bits("").u(0, 8) };
        let header =
            bits("").number(1, 12).signed(0, 20).then(&pose).then(&pose).then(&velocity).then(&velocity);
        let header = header.name("host").then(&schema.unwrap_or(bits("1")));
        script.add(&[&[1, 2], &SENDER_NONCE.to_le_bytes()[..]].concat(), 1, header, &packet([]));
        script
    }

    /// Names the next entity number. Any other entity is named after its number.
    pub fn entity(&mut self, name: &str) -> u64 {
        self.names.push(name.into());
        self.names.len() as u64 - 1
    }

    pub fn long(&mut self, sequence: u64, horizon: Option<u64>, time: i64, packet: &Packet) {
        let distance = horizon.map_or(0, |horizon| sequence - horizon);
        let header = bits("").number(sequence, 12).signed(time, 20).number(distance, 6);
        self.anchors.insert(sequence, [time, 1, 0, 0]);
        self.add(&[&[7], &self.nonce.to_le_bytes()[..]].concat(), sequence, header, packet);
    }

    /// Its time is `miss` later than its anchor leads a reader to expect.
    pub fn short(&mut self, sequence: u64, anchor: u64, miss: i64, packet: &Packet) {
        let ([time, p, t, j], ahead) = (self.anchors[&anchor], (sequence - anchor) as i64);
        let header = bits("").signed(ahead - p, 0).signed(miss, (j / 4 + 1).ilog2());
        let elapsed = (2 * t * ahead + p) / (2 * p) + miss;
        let jitter = j - (j + 3) / 4 + miss.abs().min(j + 8).min(4096);
        self.anchors.insert(sequence, [time + elapsed, ahead, elapsed.clamp(0, 65_535), jitter]);
        self.add(&[0x80 | anchor as u8], sequence, header, packet);
    }

    /// `start` is what comes before the check, and `header` what comes after it.
    fn add(&mut self, start: &[u8], sequence: u64, header: Bits, packet: &Packet) {
        let covered = pack(&header.then(&self.body(packet)).0);
        let check = check(self.nonce, sequence, start[0], &covered).to_le_bytes();
        self.packets.push([start, &check[..2], &covered].concat());
    }

    fn body(&self, Packet { parameters, roster, entries, parcel, tuning }: &Packet) -> Bits {
        let mut out = bits("0").flag(parameters.is_some()).flag(true).flag(parcel.is_some());
        if let Some(Parameters { revision, heavier, lead, timestep, has_code_0 }) = *parameters {
            let numbers = [revision, 0, -9810 - heavier, 0, lead, timestep, 0];
            out = numbers.into_iter().fold(out, |out, number| out.signed(number, 2)).u(0, 16);
            out = if has_code_0 { out.number(1, 0).number(506, 2).u(0, 7) } else { out.number(0, 0) };
        }
        out = out.then(&roster.clone().unwrap_or_else(|| listed(entries))).then(&self.marks(entries));
        if let Some(parcel) = parcel {
            out = out.number(0, 2).measured(parcel, 6).flag(false);
        }
        out = out.then(&self.motions(entries, parameters.is_some_and(|it| it.has_code_0)));
        if self.has_fields { out.then(&fields(entries, tuning.as_ref())) } else { out }
    }

    fn marks(&self, entries: &[Entry]) -> Bits {
        let (mut out, mut next, mut position, mut widths) = (bits(""), 0, [0; 3], [[0; 3]; 4]);
        for (index, entry) in entries.iter().enumerate() {
            let is_full = !matches!(entry.state, State::Moved(_));
            let mask = 2 * u64::from(entry.distance.is_some())
                + 4 * u64::from(entry.delay.is_some())
                + 17 * u64::from(entry.reference.is_some())
                + 40 * u64::from(is_full);
            if mask == 0 {
                continue;
            }
            out = out.flag(true).number((index - next) as u64, 0).flag(false).u(mask, 6);
            next = index + 1;
            out = entry.distance.into_iter().fold(out, |out, distance| out.number(distance, 1));
            out = entry.delay.into_iter().fold(out, |out, delay| out.signed(delay, 8));
            if is_full {
                let name = self.names.get(entry.number as usize).cloned();
                out =
                    out.flag(false).number(0, 0).name(&name.unwrap_or(entry.number.to_string())).number(0, 0);
            }
            if let Some(transfer) = entry.reference {
                out = out.u(0, 9).flag(true).u(0, 6).number(transfer, 6).flag(false);
            }
            match entry.state {
                State::Moved(_) => {}
                State::Empty => (out, position) = (out.flag(false).u(4, 13), [0; 3]),
                State::Full(Body { is_flat, p, r, v, w }) => {
                    let stride = [0, 1, 2].map(|axis| p[axis] - position[axis]);
                    (out, position) = (out.flag(false).u(is_flat.into(), 13), p);
                    let sent = if self.has_velocities { 4 } else { 2 };
                    for (vector, widths) in [stride, r, v, w].into_iter().zip(&mut widths).take(sent) {
                        out = out.flag(false);
                        for (folded, last) in vector.map(|axis| fold(axis) + 1).into_iter().zip(widths) {
                            let width = i64::from(folded.ilog2());
                            out =
                                out.signed(width - std::mem::replace(last, width), 1).u(folded, width as u32);
                        }
                    }
                }
            }
        }
        out.flag(false)
    }

    fn motions(&self, entries: &[Entry], has_code_0: bool) -> Bits {
        let write = |entry: &Entry| {
            let State::Moved(Motion { hint, mode, still, timing, surprise }) = entry.state else {
                return None;
            };
            let head = mode + 4 * still + 8 * timing + 80 * surprise;
            let out = bits("").symbol(if self.has_velocities { hint } else { 0 }, head);
            let out = out.symbol(32 * (1 + mode) + hint, 0).symbol(168 + 169 * still, 0);
            Some(match (self.has_velocities, has_code_0) {
                (false, _) => out,
                (true, false) => out.symbol(506, 0).symbol(675, 0),
                (true, true) => out.symbol(675, 0),
            })
        };
        let motions: Vec<_> = entries.iter().filter_map(write).collect();
        let every = |step, first| motions.iter().skip(first).step_by(step).fold(bits(""), Bits::then);
        if motions.len() < 24 { every(1, 0) } else { bits("").measured(&every(2, 0), 12).then(&every(2, 1)) }
    }

    /// Writes the recording, and the values that the crate's receiver reads from it.
    pub fn save(self, stem: &str) {
        let velocity = VelocityPrecision::Omitted;
        let poses = Profile::new(0.001, 0.001, velocity, velocity).unwrap();
        let config = Config::binary_v2(if self.has_velocities { Profile::default() } else { poses });
        let (mut recording, mut text) = (Vec::new(), String::new());
        let mut writer = Writer::new(&Header::new(config.profile()), &mut recording);
        let mut receiver = Receiver::replaying(&config).unwrap();
        for (packet, arrival) in self.packets.iter().zip((0..).map(Timestamp::from_millis)) {
            writer.write(&Record::new(arrival, 7, packet), &mut recording).unwrap();
            text += &(values::decode(&mut receiver, arrival, packet) + "\n");
        }
        writer.finish(&mut recording);
        create(&format!("{stem}.jsonl"), text.as_bytes());
        create(&format!("{stem}.snw"), &recording);
    }
}

/// A roster that builds on nothing.
fn listed(entries: &[Entry]) -> Bits {
    let runs: Vec<_> = entries.chunk_by(|a, b| a.number + 1 == b.number).collect();
    let (mut out, mut next) = (bits("0").number(0, 1).number(runs.len() as u64, 1), 0);
    if !runs.is_empty() {
        out = out.number(0, 2);
    }
    for run in runs {
        out = out.number(run[0].number - next, 0).number(run.len() as u64 - 1, 0);
        next = run[0].number + run.len() as u64 + 1;
    }
    out
}

/// Every change may have a form.
fn fields(entries: &[Entry], tuning: Option<&Bits>) -> Bits {
    let mut out = tuning.into_iter().fold(bits("1").number(1, 0).flag(tuning.is_some()), Bits::then);
    for run in entries.split_inclusive(|entry| entry.change.is_some()) {
        out = match &run[run.len() - 1].change {
            Some(change) => out.rice(run.len() as u64 - 1, 0).then(change),
            None => out.rice(run.len() as u64, 0),
        };
    }
    out
}
