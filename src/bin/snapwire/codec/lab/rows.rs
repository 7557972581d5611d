//! States as the rival codecs hand them to bitcode, which stores each field of a row as one column.

use anyhow::{Result, bail};
use snapwire::{D2, D3, MoverNetState, NetState, RigidBodyNetState};

use super::fields::PARTS;
use super::script::Update;

/// Position, rotation and up to three velocities, each padded with zeros to fill a vector register.
pub type Groups<T> = [[T; 4]; 5];

/// The kinds of state, which also are the first byte of a packet. A tick takes one packet for each kind.
pub const BODY2: u8 = 0;
pub const BODY3: u8 = 1;
pub const MOVER2: u8 = 2;
pub const MOVER3: u8 = 3;
/// An entity without motion. It is sent only for the sake of its fields.
pub const BARE: u8 = 4;

/// Bits of a row's flags. A body is asleep, or a mover crouches.
pub const RESTING: u8 = 1;
const HAS_VELOCITY: u8 = 2;
/// The higher bits are free.
pub const FLAG_BITS: u8 = 2;

/// The part of [`Groups`] that a kind uses.
pub trait Row<T>: bitcode::Encode + bitcode::DecodeOwned + 'static {
    fn pack(groups: &Groups<T>) -> Self;
    fn unpack(&self) -> Groups<T>;
}

/// The part of one group that a kind uses.
pub trait Axes<T>: bitcode::Encode + bitcode::DecodeOwned + Copy + 'static {
    fn cut(group: [T; 4]) -> Self;
    fn pad(self) -> [T; 4];
}

impl<const N: usize> Axes<f32> for [f32; N] {
    #[inline(always)]
    fn cut(group: [f32; 4]) -> Self {
        cut(group)
    }

    #[inline(always)]
    fn pad(self) -> [f32; 4] {
        pad(self)
    }
}

/// bitcode makes a column as wide as its largest value, so small vectors get a column of their own.
#[derive(Clone, Copy, bitcode::Encode, bitcode::Decode)]
pub enum Integers<const N: usize> {
    Small([i8; N]),
    Large([i32; N]),
}

impl<const N: usize> Axes<i32> for Integers<N> {
    #[inline(always)]
    fn cut(group: [i32; 4]) -> Self {
        let (large, small) = (cut(group), cut(group).map(|value| value as i8));
        if small.map(i32::from) == large { Self::Small(small) } else { Self::Large(large) }
    }

    #[inline(always)]
    fn pad(self) -> [i32; 4] {
        match self {
            Self::Small(small) => pad(small.map(i32::from)),
            Self::Large(large) => pad(large),
        }
    }
}

macro_rules! row {
    ($($index:tt $axes:ident),*) => {
        impl<T: Copy + Default, $($axes: Axes<T>),*> Row<T> for ($($axes,)*) {
            #[inline]
            fn pack(groups: &Groups<T>) -> Self {
                ($($axes::cut(groups[$index]),)*)
            }

            #[inline]
            fn unpack(&self) -> Groups<T> {
                let mut groups = Groups::default();
                $(groups[$index] = self.$index.pad();)*
                groups
            }
        }
    };
}

impl<T: Copy + Default> Row<T> for () {
    fn pack(_: &Groups<T>) -> Self {}

    fn unpack(&self) -> Groups<T> {
        Groups::default()
    }
}

row!(0 P, 1 R);
row!(0 P, 1 R, 2 L, 3 A);
row!(0 P, 1 R, 2 F, 3 A, 4 V);

/// Rows by their vectors `V`, rotation `R` and angular velocity `A`.
pub type Pose<V, R> = (V, R);
pub type Body<V, R, A> = (V, R, V, A);
pub type Mover<V, R> = (V, R, V, V, V);

/// A packet, taken apart at its first byte.
pub struct Opened<'a> {
    pub kind: u8,
    /// The first byte's [`PARTS`].
    pub parts: u8,
    pub rest: &'a [u8],
}

/// The kinds to send for these updates.
#[inline]
pub fn kinds(updates: &[Update], has_fields: bool) -> impl Iterator<Item = u8> + use<> {
    let present =
        updates.iter().filter_map(|update| kind(&update.state)).fold(0, |set, kind| set | 1 << kind);
    let has_bare = has_fields && updates.iter().any(|update| matches!(update.state, NetState::Empty));
    let mut left: u8 = present | u8::from(has_bare) << BARE;
    std::iter::from_fn(move || {
        let lowest = left.trailing_zeros() as u8;
        left &= left.checked_sub(1)?;
        Some(lowest)
    })
}

#[inline]
pub fn open(packet: &[u8]) -> Result<Opened<'_>> {
    match packet {
        [first, rest @ ..] if first & !PARTS <= BARE => {
            Ok(Opened { kind: first & !PARTS, parts: first & PARTS, rest })
        }
        _ => bail!("the packet is of no known kind"),
    }
}

#[inline]
pub fn kind(state: &NetState) -> Option<u8> {
    match state {
        NetState::Body2(_) => Some(BODY2),
        NetState::Body3(_) => Some(BODY3),
        NetState::Mover2(_) => Some(MOVER2),
        NetState::Mover3(_) => Some(MOVER3),
        _ => None,
    }
}

/// A state's flags and numbers, if it is of the kind `KIND`.
#[inline(always)]
pub fn flatten<const KIND: u8>(state: &NetState) -> Option<(u8, Groups<f32>)> {
    let flags =
        |resting: bool, velocity: bool| u8::from(resting) * RESTING + u8::from(velocity) * HAS_VELOCITY;
    Some(match (KIND, state) {
        (BODY2, NetState::Body2(body)) => {
            let row = (body.position, [body.rotation], body.linear_velocity, [body.angular_velocity]);
            (flags(body.asleep, false), row.unpack())
        }
        (BODY3, NetState::Body3(body)) => {
            let row = (body.position, body.rotation, body.linear_velocity, body.angular_velocity);
            (flags(body.asleep, false), row.unpack())
        }
        (MOVER2, NetState::Mover2(mover)) => {
            let velocity = mover.velocity.unwrap_or_default();
            let row = (mover.position, [mover.rotation], mover.fall_velocity, mover.air_velocity, velocity);
            (flags(mover.crouching, mover.velocity.is_some()), row.unpack())
        }
        (MOVER3, NetState::Mover3(mover)) => {
            let velocity = mover.velocity.unwrap_or_default();
            let row = (mover.position, mover.rotation, mover.fall_velocity, mover.air_velocity, velocity);
            (flags(mover.crouching, mover.velocity.is_some()), row.unpack())
        }
        (BARE, NetState::Empty) => (0, Groups::default()),
        _ => return None,
    })
}

/// The inverse of [`flatten`].
#[inline(always)]
pub fn assemble<const KIND: u8>(flags: u8, groups: &Groups<f32>) -> NetState {
    let [position, rotation, first, second, third] = *groups;
    let (resting, has_velocity) = (flags & RESTING != 0, flags & HAS_VELOCITY != 0);
    macro_rules! mover {
        ($dim:ty, $rotation:expr) => {{
            let mut mover = MoverNetState::<$dim>::new(cut(position), $rotation);
            (mover.fall_velocity, mover.air_velocity) = (cut(first), cut(second));
            (mover.crouching, mover.velocity) = (resting, has_velocity.then(|| cut(third)));
            mover
        }};
    }
    match KIND {
        BODY2 => NetState::Body2(
            RigidBodyNetState::<D2>::new(cut(position), rotation[0])
                .with_velocities(cut(first), second[0])
                .with_asleep(resting),
        ),
        BODY3 => NetState::Body3(
            RigidBodyNetState::<D3>::new(cut(position), rotation)
                .with_velocities(cut(first), cut(second))
                .with_asleep(resting),
        ),
        MOVER2 => NetState::Mover2(mover!(D2, rotation[0])),
        MOVER3 => NetState::Mover3(mover!(D3, rotation)),
        _ => NetState::Empty,
    }
}

#[inline(always)]
fn cut<T: Copy, const N: usize>(group: [T; 4]) -> [T; N] {
    std::array::from_fn(|axis| group[axis])
}

#[inline(always)]
fn pad<T: Copy + Default, const N: usize>(values: [T; N]) -> [T; 4] {
    std::array::from_fn(|axis| values.get(axis).copied().unwrap_or_default())
}
