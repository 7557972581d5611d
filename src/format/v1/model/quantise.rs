//! Floats to whole steps and back.

use half::f16;
use wide::bytemuck::cast;
use wide::{f32x4, i32x4};

use super::fixed::ROUNDER;
use super::rotation::Lattice;
use super::{Flags, Kind, Quantised, Triple};
use crate::state::{
    AxisLocks, D2, D3, Dim, Field, MoverNetState, NetState, Problem, Profile, RigidBodyNetState,
    VelocityPrecision,
};

/// Elapsed time is counted in 32nds of a millisecond.
pub(super) const UNITS_PER_SECOND: f64 = 32_000.0;
/// A 16-bit float takes part in prediction as a multiple of this.
const HALF_STEP: f64 = 1.0 / 4096.0;
const LARGEST_HALF: i32 = 0x7bff;

type Fault = (Field, Problem);

/// A profile, with the constants that quantising and prediction derive from it.
#[derive(Clone, Debug)]
pub(crate) struct Model {
    pub profile: Profile,
    /// Plain flags, as a loop that tests a precision instead is vectorised half as wide.
    sends: [bool; 2],
    has_impacts: bool,
    pub(super) position: Scale,
    pub(super) angle: Scale,
    pub(super) linear: Scale,
    pub(super) angular: Scale,
    pub(super) lattice: Lattice,
    /// The step of each axis of a 3D body, in the order of [`Quantised`].
    steps: [[f64; 3]; 4],
    /// Their inverses, or NaN for 16-bit floats, and 1 for the rotation.
    inverses: [f32x4; 3],
    /// Half the position steps travelled per velocity step and unit of time, with 32 fractional bits.
    pub(super) travel: i32,
    /// A quarter of the angle turned per spin step and unit of time, with 46 fractional bits.
    pub(super) turn: i32,
    /// Half the 2D angle steps turned per spin step and unit of time, with 32 fractional bits.
    pub(super) planar_turn: i32,
    /// Velocity steps gained per unit of gravity and unit of time, with 40 fractional bits.
    pub(super) fall: i32,
    /// A whole turn, in 2D angle steps.
    pub(super) full_turn: i32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Scale {
    pub precision: VelocityPrecision,
    pub step: f64,
    inverse: f64,
    limit: f32,
    quick_inverse: f32,
}

impl Scale {
    fn new(precision: VelocityPrecision) -> Self {
        let (step, limit) = match precision {
            // Just short of the integers' range, so that no rounding on the way can overflow.
            VelocityPrecision::Step(step) => (step, (step * 2.147e9) as f32),
            VelocityPrecision::Half => (HALF_STEP, f16::MAX.to_f32()),
            VelocityPrecision::Omitted => (0.0, f32::MAX),
        };
        let inverse = if step == 0.0 { 0.0 } else { 1.0 / step };
        let quick_inverse = if precision == VelocityPrecision::Half { f32::NAN } else { inverse as f32 };
        Self { precision, step, inverse, limit, quick_inverse }
    }

    #[inline(always)]
    pub fn is_half(&self) -> bool {
        matches!(self.precision, VelocityPrecision::Half)
    }

    #[inline(always)]
    pub fn is_sent(&self) -> bool {
        !matches!(self.precision, VelocityPrecision::Omitted)
    }

    fn quantise(&self, field: Field, vector: [f32; 3]) -> Result<Triple, Fault> {
        let steps = f32x4::from_array([vector[0], vector[1], vector[2], 0.0]) * self.quick_inverse;
        if is_small(steps).all() {
            return Ok(round_lanes(steps));
        }
        if !vector.iter().all(|axis| axis.abs() <= self.limit) {
            return Err(self.fault(field, vector));
        }
        Ok(Triple(if self.is_half() {
            vector.map(half_code)
        } else {
            vector.map(|axis| round(f64::from(axis) * self.inverse))
        }))
    }

    #[cold]
    fn fault(&self, field: Field, vector: [f32; 3]) -> Fault {
        let finite = vector.iter().all(|axis| axis.is_finite());
        (field, if finite { Problem::OutOfRange { limit: self.limit.into() } } else { Problem::NotFinite })
    }

    fn restore(&self, Triple([x, y, z]): Triple) -> [f32; 3] {
        if self.is_half() {
            return [x, y, z].map(half_value);
        }
        [x, y, z].map(|axis| (f64::from(axis) * self.step) as f32)
    }

    /// A velocity as a multiple of `step`, whichever way it is sent.
    pub fn in_steps(&self, codes: Triple) -> Triple {
        if self.is_half() { codes.map(half_to_steps) } else { codes }
    }
}

#[inline(always)]
pub(super) fn half_to_steps(code: i32) -> i32 {
    let (exponent, fraction) = (code.unsigned_abs() >> 10 & 31, code.unsigned_abs() & 1023);
    (((1024 + fraction) << 18) >> (31 - exponent)) as i32 * code.signum()
}

#[inline(always)]
fn body_flags<D: Dim>(body: &RigidBodyNetState<D>, kind: Kind) -> Flags {
    Flags::new(kind, body.asleep, body.kinematic, body.locks.to_bits())
}

#[inline(always)]
fn body_with_flags<D: Dim>(flags: Flags, body: RigidBodyNetState<D>) -> RigidBodyNetState<D> {
    RigidBodyNetState {
        asleep: flags.toggle(),
        kinematic: flags.option(),
        locks: AxisLocks::from_bits(flags.locks()),
        ..body
    }
}

fn half_value(code: i32) -> f32 {
    f16::from_bits(code.unsigned_abs() as u16).to_f32().copysign(code as f32)
}

/// A mask of the lanes for which single precision will do, as it does for nearly all numbers of steps.
#[inline(always)]
fn is_small(steps: f32x4) -> f32x4 {
    steps.abs().simd_le(4e6)
}

/// Rounds small lanes as [`round`] does.
#[inline(always)]
fn round_small(steps: f32x4) -> i32x4 {
    cast::<_, i32x4>(steps + ROUNDER) - i32x4::splat(ROUNDER.to_bits() as i32)
}

fn round_lanes(steps: f32x4) -> Triple {
    let [x, y, z, _] = round_small(steps).to_array();
    Triple([x, y, z])
}

/// The bits of the magnitude, negated for a negative number, so that near values have near codes.
fn half_code(value: f32) -> i32 {
    let code = i32::from(f16::from_f32(value.abs()).to_bits());
    if value < 0.0 { -code } else { code }
}

/// Rounds to the nearest, ties to even, by pushing the fraction out of the mantissa. Unlike a cast this
/// vectorises on every target.
#[inline(always)]
pub(super) fn round(value: f64) -> i32 {
    (value + 6_755_399_441_055_744.0).to_bits() as i32
}

impl Model {
    pub fn new(profile: Profile) -> Self {
        let position = Scale::new(VelocityPrecision::Step(profile.position()));
        let angle = Scale::new(VelocityPrecision::Step(profile.rotation()));
        let (linear, angular) =
            (Scale::new(profile.linear_velocity()), Scale::new(profile.angular_velocity()));
        let per_unit = |rate: f64, bits: u32| (rate * (1u64 << bits) as f64 / UNITS_PER_SECOND) as i32;
        let falls = matches!(linear.precision, VelocityPrecision::Step(_));
        Self {
            profile,
            sends: [linear.is_sent(), angular.is_sent()],
            has_impacts: falls,
            lattice: Lattice::new(angle.step),
            steps: [position.step, linear.step, angular.step, 1.0].map(|step| [step; 3]),
            inverses: cast(
                [position.quick_inverse, linear.quick_inverse, angular.quick_inverse, 1.0]
                    .map(|inverse| [inverse; 3]),
            ),
            travel: per_unit(linear.step / position.step, 31),
            turn: per_unit(angular.step, 44),
            planar_turn: per_unit(angular.step / angle.step, 31),
            fall: if falls { per_unit(position.step / linear.step, 40) } else { 0 },
            full_turn: (std::f64::consts::TAU / angle.step + 0.5) as i32,
            position,
            angle,
            linear,
            angular,
        }
    }

    pub fn sends_linear(&self) -> bool {
        self.sends[0]
    }

    /// Whether linear residuals are in proportion to velocities, as the moment of an impact needs.
    pub fn has_impacts(&self) -> bool {
        self.has_impacts
    }

    pub fn has_halves(&self) -> bool {
        self.linear.is_half() || self.angular.is_half()
    }

    pub fn sends_angular(&self) -> bool {
        self.sends[1]
    }

    /// Does what [`Self::quantise`] does for the usual body, in few enough instructions to inline: one whose
    /// values are all small, and whose chart stays.
    #[inline(always)]
    pub fn quantise_quickly(&self, body: &RigidBodyNetState<D3>, chart: u32) -> Option<Quantised> {
        let length_squared = NetState::check_quaternion(body.rotation).ok()?;
        let (point, suits_chart) = self.lattice.flatten(body.rotation, length_squared, chart);
        let [x, y, z, _] = point.to_array();
        let [a, b, c]: [f32x4; 3] =
            cast([body.position, body.linear_velocity, body.angular_velocity, [x, y, z]]);
        let (a, b, c) = (a * self.inverses[0], b * self.inverses[1], c * self.inverses[2]);
        if !(suits_chart & is_small(a) & is_small(b) & is_small(c)).all() {
            return None;
        }
        let [position, linear, angular, rotation]: [[i32; 3]; 4] =
            cast([round_small(a), round_small(b), round_small(c)]);
        Some(Quantised {
            position: Triple(position),
            linear: Triple(linear),
            angular: Triple(angular),
            rotation: Triple(rotation),
            air: Triple::ZERO,
            flags: body_flags(body, Kind::Body3).with_chart(chart),
        })
    }

    /// `before` are the flags of the entity's last state, whose chart is kept if it can be.
    pub fn quantise(&self, state: &NetState, before: Flags) -> Result<Quantised, Fault> {
        let angle = |angle| self.angle.quantise(Field::Rotation, [0.0, 0.0, angle]);
        match state {
            NetState::Body3(body) => {
                let (chart, rotation) = self.quantise_quaternion(&body.rotation, before)?;
                self.quantise_body(body, Kind::Body3, chart, rotation)
            }
            NetState::Body2(body) => self.quantise_body(body, Kind::Body2, 0, angle(body.rotation)?),
            NetState::Mover2(mover) => self.quantise_mover(mover, Kind::Mover2, 0, angle(mover.rotation)?),
            NetState::Mover3(mover) => {
                let (chart, rotation) = self.quantise_quaternion(&mover.rotation, before)?;
                self.quantise_mover(mover, Kind::Mover3, chart, rotation)
            }
            NetState::Empty => Ok(Quantised { flags: Flags::EMPTY, ..Quantised::default() }),
        }
    }

    fn quantise_quaternion(&self, rotation: &[f32; 4], before: Flags) -> Result<(u32, Triple), Fault> {
        let length_squared = NetState::check_quaternion(*rotation)?;
        let flatten = |chart| self.lattice.flatten(*rotation, length_squared, chart);
        let chart =
            if flatten(before.chart()).1.all() { before.chart() } else { Lattice::best_chart(*rotation) };
        Ok((chart, round_lanes(flatten(chart).0)))
    }

    fn quantise_body<D: Dim>(
        &self,
        body: &RigidBodyNetState<D>,
        kind: Kind,
        chart: u32,
        rotation: Triple,
    ) -> Result<Quantised, Fault> {
        let (vector, spin) = (D::BRIDGE.lift_vector, D::BRIDGE.lift_angular);
        Ok(Quantised {
            position: self.position.quantise(Field::Position, vector(body.position))?,
            rotation,
            linear: self.linear.quantise(Field::LinearVelocity, vector(body.linear_velocity))?,
            angular: self.angular.quantise(Field::AngularVelocity, spin(body.angular_velocity))?,
            air: Triple::ZERO,
            flags: body_flags(body, kind).with_chart(chart),
        })
    }

    fn quantise_mover<D: Dim>(
        &self,
        mover: &MoverNetState<D>,
        kind: Kind,
        chart: u32,
        rotation: Triple,
    ) -> Result<Quantised, Fault> {
        let velocity = |field, value| self.linear.quantise(field, (D::BRIDGE.lift_vector)(value));
        let position = self.position.quantise(Field::Position, (D::BRIDGE.lift_vector)(mover.position))?;
        let fall = velocity(Field::FallVelocity, mover.fall_velocity)?;
        let air = velocity(Field::AirVelocity, mover.air_velocity)?;
        let linear = match mover.velocity {
            Some(real) => velocity(Field::Velocity, real)?,
            None => fall + air,
        };
        let flags = Flags::new(kind, mover.crouching, mover.velocity.is_some(), 0).with_chart(chart);
        Ok(Quantised { position, rotation, linear, angular: fall, air, flags })
    }

    /// Whether every value is finite. Only codes of 16-bit floats can fail to be.
    #[inline(always)]
    pub fn can_restore(&self, state: &Quantised) -> bool {
        let fits = |scale: &Scale, Triple(codes): Triple| {
            !scale.is_half() || codes.iter().all(|code| (-LARGEST_HALF..=LARGEST_HALF).contains(code))
        };
        if state.flags.is_mover() {
            let real = !state.flags.option() || fits(&self.linear, state.linear);
            return real && fits(&self.linear, state.angular) && fits(&self.linear, state.air);
        }
        fits(&self.linear, state.linear) && fits(&self.angular, state.angular)
    }

    #[inline(always)]
    pub fn restore(&self, state: &Quantised) -> NetState {
        if state.flags.kind() != Kind::Body3 || self.has_halves() {
            return self.restore_any(state);
        }
        // All vectors in one loop, which takes a few vector instructions.
        let vectors = [state.position.0, state.linear.0, state.angular.0, state.rotation.0];
        let mut restored = [[0.0; 3]; 4];
        let axes = vectors.as_flattened().iter().zip(self.steps.as_flattened());
        restored
            .as_flattened_mut()
            .iter_mut()
            .zip(axes)
            .for_each(|(to, (&axis, step))| *to = (f64::from(axis) * step) as f32);
        let [position, linear_velocity, angular_velocity, _] = restored;
        let rotation = self.lattice.restore(state.rotation, state.flags.chart());
        NetState::Body3(body_with_flags(
            state.flags,
            RigidBodyNetState::new(position, rotation).with_velocities(linear_velocity, angular_velocity),
        ))
    }

    fn restore_any(&self, state: &Quantised) -> NetState {
        let quaternion = || self.lattice.restore(state.rotation, state.flags.chart());
        let angle = || self.angle.restore(state.rotation)[2];
        match state.flags.kind() {
            Kind::Body3 => NetState::Body3(self.restore_body::<D3>(state, quaternion())),
            Kind::Body2 => NetState::Body2(self.restore_body::<D2>(state, angle())),
            Kind::Mover3 => NetState::Mover3(self.restore_mover::<D3>(state, quaternion())),
            Kind::Mover2 => NetState::Mover2(self.restore_mover::<D2>(state, angle())),
            Kind::Empty => NetState::Empty,
        }
    }

    fn restore_body<D: Dim>(&self, state: &Quantised, rotation: D::Rotation) -> RigidBodyNetState<D> {
        let body =
            RigidBodyNetState::new((D::BRIDGE.lower_vector)(self.position.restore(state.position)), rotation);
        let linear = (D::BRIDGE.lower_vector)(self.linear.restore(state.linear));
        body_with_flags(
            state.flags,
            body.with_velocities(linear, (D::BRIDGE.lower_angular)(self.angular.restore(state.angular))),
        )
    }

    fn restore_mover<D: Dim>(&self, state: &Quantised, rotation: D::Rotation) -> MoverNetState<D> {
        let velocity = |steps| (D::BRIDGE.lower_vector)(self.linear.restore(steps));
        MoverNetState {
            position: (D::BRIDGE.lower_vector)(self.position.restore(state.position)),
            rotation,
            fall_velocity: velocity(state.angular),
            air_velocity: velocity(state.air),
            crouching: state.flags.toggle(),
            velocity: state.flags.option().then(|| velocity(state.linear)),
        }
    }
}
