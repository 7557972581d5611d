//! The values that scripts are made of. Any bytes are a script, and few bytes make a likely value.

use std::fmt::Debug;
use std::sync::OnceLock;
use std::time::Duration;

use arbitrary::{Arbitrary, Unstructured};
use snapwire::limits::MAX_PAYLOAD_BYTES;
use snapwire::{AxisLocks, Bytes, D2, D3, Dim, MoverNetState, NetState, Payload, RigidBodyNetState};

use crate::forger::Forger;

/// Keeps a run short, so that a timeout means that some step was slow.
const MAX_STEPS: usize = 200;
/// The least number that [`payload`] makes a large one of.
pub const FIRST_LARGE: u8 = 208;

/// Reads a setup, and then steps until the input ends.
pub fn read<'a, Setup: Arbitrary<'a> + Debug, Step: Arbitrary<'a> + Debug>(
    input: &'a [u8],
) -> Option<(Setup, Vec<Step>)> {
    let mut input = Unstructured::new(input);
    let setup = input.arbitrary().ok()?;
    let steps = std::iter::from_fn(|| if input.is_empty() { None } else { input.arbitrary().ok() });
    let script = (setup, steps.take(MAX_STEPS).collect::<Vec<_>>());
    if std::env::var_os("SHOW_SCRIPT").is_some() {
        eprintln!("{:?}", script.0);
        script.1.iter().for_each(|step| eprintln!("{step:?}"));
    }
    Some(script)
}

pub fn pick<T: Clone>(choices: &[T], number: u8) -> T {
    choices[usize::from(number) % choices.len()].clone()
}

/// The longest run outlasts both a receiver's baselines and a room's timeout.
pub fn ticks(number: u8) -> u8 {
    pick(&[1, 1, 2, 2, 3, 4, 6, 10, 40], number)
}

pub fn pause(number: u8) -> Duration {
    Duration::from_micros(pick(
        &[16_667, 16_667, 50_000, 0, 130, 1000, 250_000, 1_100_000, 9_000_000],
        number,
    ))
}

#[derive(Clone, Copy, Debug)]
pub struct Number(f32);

impl<'a> Arbitrary<'a> for Number {
    fn arbitrary(input: &mut Unstructured<'a>) -> arbitrary::Result<Self> {
        Ok(Self(match input.arbitrary::<u8>()? {
            0..64 => 0.0,
            64..160 => f32::from(input.arbitrary::<i8>()?) / 16.0,
            160..240 => f32::from(input.arbitrary::<i16>()?) / 97.0,
            240..250 => input.arbitrary::<i32>()? as f32 / 1000.0,
            _ => input.arbitrary()?,
        }))
    }
}

#[derive(Arbitrary, Clone, Copy, Debug)]
pub struct State {
    kind: u8,
    switches: u8,
    rotation: [i8; 4],
    vectors: [[Number; 3]; 3],
}

impl State {
    pub fn build(self) -> NetState {
        let space = self.vectors.map(|vector| vector.map(|number| number.0));
        let plane = space.map(|[x, y, _]| [x, y]);
        let length = self.rotation.iter().map(|&part| f32::from(part).powi(2)).sum::<f32>().sqrt();
        let turn =
            if length == 0.0 { D3::IDENTITY } else { self.rotation.map(|part| f32::from(part) / length) };
        match self.kind % 8 {
            0..3 => self.body::<D3>(space, turn, space[2]),
            3..5 => self.body::<D2>(plane, space[0][2], space[2][2]),
            5 => self.mover::<D3>(space, turn),
            6 => self.mover::<D2>(plane, space[0][2]),
            _ => NetState::Empty,
        }
    }

    fn bit(self, bit: u8) -> bool {
        self.switches >> bit & 1 == 1
    }

    fn body<D: Dim>(self, vectors: [D::Vector; 3], rotation: D::Rotation, spin: D::Angular) -> NetState {
        let mut body = RigidBodyNetState::<D>::new(vectors[0], rotation).with_velocities(vectors[1], spin);
        (body.asleep, body.kinematic) = (self.bit(0), self.bit(1));
        body.locks = AxisLocks::new([2, 3, 4].map(|bit| self.bit(bit)), [5, 6, 7].map(|bit| self.bit(bit)));
        body.into()
    }

    fn mover<D: Dim>(self, [position, fall, air]: [D::Vector; 3], rotation: D::Rotation) -> NetState {
        let mut mover = MoverNetState::<D>::new(position, rotation);
        (mover.fall_velocity, mover.air_velocity, mover.crouching) = (fall, air, self.bit(0));
        mover.velocity = self.bit(1).then_some(if self.bit(2) { fall } else { air });
        mover.into()
    }
}

/// Moves a state on as physics would, which is what the codec's predictors are made for.
pub fn advance(state: &mut NetState, dt: f32) {
    fn fly<const N: usize>(position: &mut [f32; N], velocity: &mut [f32; N], dt: f32) {
        velocity[1] -= 9.81 * dt;
        position.iter_mut().zip(velocity).for_each(|(axis, speed)| *axis += *speed * dt);
    }
    match state {
        NetState::Body2(body) if !body.asleep => {
            fly(&mut body.position, &mut body.linear_velocity, dt);
            body.rotation += body.angular_velocity * dt;
        }
        NetState::Body3(body) if !body.asleep => {
            fly(&mut body.position, &mut body.linear_velocity, dt);
            let ([x, y, z, w], half) = (body.rotation, body.angular_velocity[2] * dt / 2.0);
            let turned = [x - half * y, y + half * x, z + half * w, w - half * z];
            body.rotation = turned.map(|part| part / half.hypot(1.0));
        }
        NetState::Mover2(mover) => fly(&mut mover.position, &mut mover.fall_velocity, dt),
        NetState::Mover3(mover) => fly(&mut mover.position, &mut mover.fall_velocity, dt),
        _ => {}
    }
}

/// From [`FIRST_LARGE`] on it needs fragments, which only version 2 has.
pub fn payload(number: u8) -> Option<Payload> {
    if number >= FIRST_LARGE {
        let digits = digits(number);
        return match number % 2 {
            0 => Payload::from_bytes(digits.to_owned()).ok(),
            _ => Payload::from_json_text(&format!(r#"{{"map":"{}"}}"#, &digits[10..])).ok(),
        };
    }
    match number % 4 {
        0 => None,
        1 => Payload::from_json_text(&format!(r#"{{"health":{number},"tag":"é\n"}}"#)).ok(),
        2 => Payload::from_json(&[number]).ok(),
        _ => Payload::from_bytes(vec![number; usize::from(number / 4).pow(2) / 3]).ok(),
    }
}

/// No two stretches are alike, so a fragment in the wrong place shows.
fn digits(first: u8) -> &'static str {
    static DIGITS: [OnceLock<String>; 256] = [const { OnceLock::new() }; 256];
    DIGITS[usize::from(first)].get_or_init(|| {
        let counting = (usize::from(first)..).flat_map(|count| count.to_string().into_bytes());
        counting.take(pick(&[1300, 2500, 6000, MAX_PAYLOAD_BYTES], first / 2)).map(char::from).collect()
    })
}

/// A packet made from a real one, so that it gets past the header often enough.
#[derive(Arbitrary, Debug)]
pub struct Damage {
    wound: Wound,
    check: u8,
}

impl Damage {
    /// Most packets of version 2 get the check that fits their new bytes.
    pub fn apply(&self, packet: &[u8], forger: &Forger) -> Vec<u8> {
        let packet = self.wound.apply(packet);
        if self.check % 8 == 7 { packet } else { forger.mended(&packet) }
    }
}

#[derive(Arbitrary, Debug)]
pub enum Wound {
    Flip(Vec<(u16, u8)>),
    FlipOne(u16),
    /// Keeps this many bytes and adds others. Keeping none forges a whole packet.
    Tail(u8, Vec<u8>),
    Truncate(u16),
    Insert(u16, u64, u8),
    Repeat(u16, u8, u8),
}

impl Wound {
    pub fn apply(&self, packet: &[u8]) -> Vec<u8> {
        let mut packet = packet.to_vec();
        let length = packet.len();
        let place = |at: u16| usize::from(at) % length.max(1);
        let mut flip =
            |at: u16, mask: u8| packet.get_mut(place(at)).into_iter().for_each(|byte| *byte ^= mask);
        match *self {
            Self::Flip(ref flips) => flips.iter().for_each(|&(at, mask)| flip(at, mask)),
            Self::FlipOne(bit) => flip(bit / 8, 1 << (bit % 8)),
            Self::Tail(kept, ref tail) => drop(packet.splice(place(kept.into()).., tail.iter().copied())),
            Self::Truncate(at) => packet.truncate(place(at)),
            Self::Insert(at, bytes, count) => {
                let inserted = bytes.to_le_bytes().into_iter().take(usize::from(count % 8) + 1);
                packet.splice(place(at)..place(at), inserted);
            }
            Self::Repeat(at, span, count) => {
                let part =
                    packet[place(at)..length.min(place(at) + usize::from(span % 16))].repeat(count.into());
                packet.splice(place(at)..place(at), part);
            }
        }
        packet
    }
}

/// What the network does with the packets on their way to one peer.
#[derive(Arbitrary, Clone, Copy, Debug)]
pub enum Fate {
    DeliverAll,
    LoseAll,
    Deliver(u8),
    Lose(u8),
    Duplicate(u8),
    /// Keeps a packet back until `Release`.
    Hold(u8),
    Release,
}

#[derive(Default)]
pub struct Wire {
    pub flying: Vec<Bytes>,
    held: Vec<Bytes>,
}

impl Wire {
    /// Returns the packets that arrive.
    pub fn suffer(&mut self, fate: Fate) -> Vec<Bytes> {
        let count = self.flying.len();
        let place = |number: u8| usize::from(number) % count;
        match fate {
            Fate::DeliverAll => return std::mem::take(&mut self.flying),
            Fate::Release => return std::mem::take(&mut self.held),
            _ if count == 0 => {}
            Fate::LoseAll => self.flying.clear(),
            Fate::Deliver(number) => return vec![self.flying.remove(place(number))],
            Fate::Lose(number) => drop(self.flying.remove(place(number))),
            Fate::Duplicate(number) => self.flying.push(self.flying[place(number)].clone()),
            Fate::Hold(number) => self.held.push(self.flying.remove(place(number))),
        }
        Vec::new()
    }
}
