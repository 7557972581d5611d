//! States and poses cross as rows of numbers in wasm memory, since a call for each property would take longer than
//! coding them does. `src/boundary/row-layout.ts` has the same layout.

use std::cell::{Cell, RefCell};

use snapwire::correct::Pose;
use snapwire::{AxisLocks, D2, D3, Dim, EntityId, MoverNetState, NetState, RigidBodyNetState};
use wasm_bindgen::prelude::wasm_bindgen;

use super::argument::id_number;

const NO_STATE: u32 = 0;
const BODY_2: u32 = 1;
const BODY_3: u32 = 2;
const MOVER_2: u32 = 3;
const MOVER_3: u32 = 4;

const ASLEEP: u32 = 1;
const KINEMATIC: u32 = 2;
/// Three bits for translation follow from here, and three for rotation.
const FIRST_LOCK: u32 = 4;
const LOCKS: u32 = 63 * FIRST_LOCK;
const CROUCHING: u32 = 1;
const HAS_VELOCITY: u32 = 2;
const SNAP: u32 = 1 << 8;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Row {
    pub id: f64,
    /// A capture time or an age, in milliseconds.
    time: f64,
    kind: u32,
    flags: u32,
    position: [f32; 3],
    rotation: [f32; 4],
    /// A body's linear and angular velocities, or a mover's fall, air and real ones.
    velocities: [[f32; 3]; 3],
}

const BATCH_ROWS: usize = 64;

thread_local! {
    static GIVEN: Cell<Row> = const { Cell::new(Row::EMPTY) };
    static BATCH: RefCell<[Row; BATCH_ROWS]> = const { RefCell::new([Row::EMPTY; BATCH_ROWS]) };
    static PUBLISHED: RefCell<Vec<Row>> = const { RefCell::new(Vec::new()) };
}

/// Where JavaScript writes a row. It never moves.
#[wasm_bindgen]
pub fn given_address() -> *mut Row {
    GIVEN.with(Cell::as_ptr)
}

/// The row that JavaScript has just written.
pub fn given() -> Row {
    GIVEN.get()
}

/// Where JavaScript writes many rows for one call. It never moves.
#[wasm_bindgen]
pub fn batch_address() -> *mut Row {
    BATCH.with_borrow_mut(|rows| rows.as_mut_ptr())
}

pub fn with_batch<R>(count: usize, read: impl FnOnce(&[Row]) -> R) -> R {
    BATCH.with_borrow(|rows| read(&rows[..count]))
}

/// Where the published rows are. Any call may move them.
#[wasm_bindgen]
pub fn published_address() -> *const Row {
    PUBLISHED.with_borrow(|rows| rows.as_ptr())
}

/// Leaves rows for JavaScript to read before its next call, and counts them.
pub fn publish(new_rows: impl IntoIterator<Item = Row>) -> usize {
    PUBLISHED.with_borrow_mut(|rows| {
        rows.clear();
        rows.extend(new_rows);
        rows.len()
    })
}

pub fn publish_poses<D: Space>(poses: impl IntoIterator<Item = (EntityId, Pose<D>)>) -> usize {
    publish(poses.into_iter().map(|(id, pose)| Row::of_pose(pose).with_id(id)))
}

/// Returns whether there is one.
pub fn publish_pose<D: Space>(pose: Option<Pose<D>>) -> bool {
    publish(pose.map(Row::of_pose)) > 0
}

impl Row {
    pub const EMPTY: Self = Self {
        id: 0.0,
        time: 0.0,
        kind: NO_STATE,
        flags: 0,
        position: [0.0; 3],
        rotation: [0.0; 4],
        velocities: [[0.0; 3]; 3],
    };

    pub fn of_state(state: &NetState) -> Self {
        match state {
            NetState::Body2(body) => Self::of_body(body),
            NetState::Body3(body) => Self::of_body(body),
            NetState::Mover2(mover) => Self::of_mover(mover),
            NetState::Mover3(mover) => Self::of_mover(mover),
            _ => Self::EMPTY,
        }
    }

    pub fn of_pose<D: Space>(pose: Pose<D>) -> Self {
        Self::of_body(&RigidBodyNetState::<D>::new(pose.position, pose.rotation))
    }

    fn of_body<D: Space>(body: &RigidBodyNetState<D>) -> Self {
        let locks = body.locks.translation().into_iter().chain(body.locks.rotation());
        let locks = locks.zip(0..).map(|(is_locked, axis)| flag(is_locked, FIRST_LOCK << axis)).sum::<u32>();
        Self {
            kind: D::BODY,
            flags: flag(body.asleep, ASLEEP) | flag(body.kinematic, KINEMATIC) | locks,
            position: body.position.padded(),
            rotation: body.rotation.padded(),
            velocities: [body.linear_velocity.padded(), body.angular_velocity.padded(), [0.0; 3]],
            ..Self::EMPTY
        }
    }

    fn of_mover<D: Space>(mover: &MoverNetState<D>) -> Self {
        let velocities = [mover.fall_velocity, mover.air_velocity, mover.velocity.unwrap_or_default()];
        Self {
            kind: D::MOVER,
            flags: flag(mover.crouching, CROUCHING) | flag(mover.velocity.is_some(), HAS_VELOCITY),
            position: mover.position.padded(),
            rotation: mover.rotation.padded(),
            velocities: velocities.map(Numbers::padded),
            ..Self::EMPTY
        }
    }

    pub fn with_id(self, id: EntityId) -> Self {
        Self { id: id_number(id.to_bits()), ..self }
    }

    pub fn with_time(self, time: f64) -> Self {
        Self { time, ..self }
    }

    pub fn with_snap(self, snap: bool) -> Self {
        Self { flags: self.flags | flag(snap, SNAP), ..self }
    }

    /// The usual state, which is inlined so that its numbers stay in registers.
    #[inline(always)]
    pub fn body_3d(&self) -> Option<RigidBodyNetState<D3>> {
        if self.kind == BODY_3 { Some(self.body()) } else { None }
    }

    pub fn state(&self) -> NetState {
        match self.kind {
            BODY_2 => self.body::<D2>().into(),
            BODY_3 => self.body::<D3>().into(),
            MOVER_2 => self.mover::<D2>().into(),
            MOVER_3 => self.mover::<D3>().into(),
            _ => NetState::Empty,
        }
    }

    #[inline(always)]
    pub fn body<D: Space>(&self) -> RigidBodyNetState<D> {
        let [linear, angular, _] = &self.velocities;
        let mut body = RigidBodyNetState::new(Numbers::read(&self.position), Numbers::read(&self.rotation))
            .with_velocities(Numbers::read(linear), Numbers::read(angular))
            .with_asleep(self.has(ASLEEP));
        let locks = |first: u32| [0, 1, 2].map(|axis| self.has(first << axis));
        body.kinematic = self.has(KINEMATIC);
        if self.has(LOCKS) {
            body.locks = AxisLocks::new(locks(FIRST_LOCK), locks(FIRST_LOCK << 3));
        }
        body
    }

    pub fn mover<D: Space>(&self) -> MoverNetState<D> {
        let [fall, air, real] = self.velocities.map(|velocity| Numbers::read(&velocity));
        let mut mover = MoverNetState::new(Numbers::read(&self.position), Numbers::read(&self.rotation));
        (mover.fall_velocity, mover.air_velocity) = (fall, air);
        mover.crouching = self.has(CROUCHING);
        mover.velocity = self.has(HAS_VELOCITY).then_some(real);
        mover
    }

    fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }
}

fn flag(is_set: bool, flag: u32) -> u32 {
    if is_set { flag } else { 0 }
}

/// A dimension whose vectors and rotations can be laid out as numbers.
pub trait Space: Dim<Vector: Numbers, Rotation: Numbers, Angular: Numbers> {
    const BODY: u32;
    const MOVER: u32;
}

impl Space for D2 {
    const BODY: u32 = BODY_2;
    const MOVER: u32 = MOVER_2;
}

impl Space for D3 {
    const BODY: u32 = BODY_3;
    const MOVER: u32 = MOVER_3;
}

/// A vector or a rotation, as the first numbers of a run.
pub trait Numbers: Copy {
    fn as_slice(&self) -> &[f32];

    fn read(numbers: &[f32]) -> Self;

    fn padded<const LENGTH: usize>(self) -> [f32; LENGTH] {
        std::array::from_fn(|index| at(self.as_slice(), index))
    }
}

impl Numbers for f32 {
    fn as_slice(&self) -> &[f32] {
        std::slice::from_ref(self)
    }

    fn read(numbers: &[f32]) -> Self {
        at(numbers, 0)
    }
}

impl<const LENGTH: usize> Numbers for [f32; LENGTH] {
    fn as_slice(&self) -> &[f32] {
        self
    }

    fn read(numbers: &[f32]) -> Self {
        std::array::from_fn(|index| at(numbers, index))
    }
}

fn at(numbers: &[f32], index: usize) -> f32 {
    numbers.get(index).copied().unwrap_or_default()
}
