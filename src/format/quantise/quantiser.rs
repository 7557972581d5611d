//! Whole states to integers and back.

use wide::bytemuck::cast;
use wide::f32x4;

use super::rounding::{is_small, round_lanes, round_small};
use super::scale::Fault;
use super::{Flags, Kind, Lattice, Quantised, Scale, Triple};
use crate::format::shortcut::Shortcut;
use crate::state::{
    AxisLocks, D2, D3, Dim, Field, MoverNetState, NetState, Profile, RigidBodyNetState, VelocityPrecision,
};

const LARGEST_HALF: i32 = 0x7bff;

/// A profile, with the constants that quantising derives from it.
#[derive(Clone, Debug)]
pub(crate) struct Quantiser {
    pub profile: Profile,
    pub position: Scale,
    pub angle: Scale,
    pub linear: Scale,
    pub angular: Scale,
    pub lattice: Lattice,
    /// The step of each axis of a 3D body, in the order of [`Quantised`].
    steps: [[f64; 3]; 4],
    /// Their inverses, or NaN for 16-bit floats, and 1 for the rotation.
    inverses: [f32x4; 3],
}

#[inline(always)]
fn body_flags<D: Dim>(body: &RigidBodyNetState<D>, kind: Kind) -> Flags {
    Flags::new(kind, body.asleep, body.kinematic, body.locks.to_bits())
}

#[inline(always)]
fn body_with_flags<D: Dim>(flags: Flags, body: RigidBodyNetState<D>) -> RigidBodyNetState<D> {
    RigidBodyNetState {
        asleep: flags.is_asleep(),
        kinematic: flags.is_kinematic(),
        locks: AxisLocks::from_bits(flags.locks()),
        ..body
    }
}

impl Quantiser {
    pub fn new(profile: Profile) -> Self {
        let position = Scale::new(VelocityPrecision::Step(profile.position()));
        let angle = Scale::new(VelocityPrecision::Step(profile.rotation()));
        let linear = Scale::new(profile.linear_velocity());
        let angular = Scale::new(profile.angular_velocity());
        Self {
            profile,
            lattice: Lattice::new(angle.step),
            steps: [position.step, linear.step, angular.step, 1.0].map(|step| [step; 3]),
            inverses: cast(
                [position.quick_inverse, linear.quick_inverse, angular.quick_inverse, 1.0]
                    .map(|inverse| [inverse; 3]),
            ),
            position,
            angle,
            linear,
            angular,
        }
    }

    pub fn has_halves(&self) -> bool {
        self.linear.is_half() || self.angular.is_half()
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
            let real = !state.flags.has_velocity() || fits(&self.linear, state.linear);
            return real && fits(&self.linear, state.angular) && fits(&self.linear, state.air);
        }
        fits(&self.linear, state.linear) && fits(&self.angular, state.angular)
    }

    #[inline(always)]
    pub fn restore(&self, state: &Quantised) -> NetState {
        if self.restores_quickly(state) {
            NetState::Body3(self.restore_quickly(state))
        } else {
            self.restore_any(state)
        }
    }

    /// Whether it is the usual body: in 3D, and without 16-bit floats.
    #[inline(always)]
    pub fn restores_quickly(&self, state: &Quantised) -> bool {
        state.flags.kind() == Kind::Body3 && !self.has_halves() && Shortcut::Restore.is_open()
    }

    #[inline(always)]
    pub fn restore_quickly(&self, state: &Quantised) -> RigidBodyNetState<D3> {
        debug_assert!(self.restores_quickly(state));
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
        body_with_flags(
            state.flags,
            RigidBodyNetState::new(position, rotation).with_velocities(linear_velocity, angular_velocity),
        )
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
            crouching: state.flags.is_crouching(),
            velocity: state.flags.has_velocity().then(|| velocity(state.linear)),
        }
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    /// A value of any size up to beyond the range, often halfway between two steps, and rarely no number.
    fn value(rng: &mut Rng, step: f64) -> f32 {
        let steps = (rng.f64() - 0.5) * 2f64.powf(rng.f64().powi(4) * 34.0);
        match rng.u8(..200) {
            0 => [f32::NAN, f32::INFINITY, -0.0, f32::MIN_POSITIVE][rng.usize(..4)],
            1..60 => ((steps.floor() + 0.5) * step) as f32,
            _ => (steps * step) as f32,
        }
    }

    #[test]
    fn the_quick_ways_to_quantise_and_restore_agree_with_the_general_ones() {
        let (mut rng, mut quick) = (Rng::with_seed(1), 0);
        for _ in 0..400 {
            let [position, linear, angular] = [(); 3].map(|()| 10f64.powf(rng.f64() * 8.0 - 6.0));
            let [linear_precision, angular_precision] = [linear, angular].map(|step| match rng.u8(..8) {
                0 => VelocityPrecision::Half,
                1 => VelocityPrecision::Omitted,
                _ => VelocityPrecision::Step(step),
            });
            let rotation = 1e-6 * 5e5f64.powf(rng.f64());
            let profile = Profile::new(position, rotation, linear_precision, angular_precision).unwrap();
            let quantiser = Quantiser::new(profile);
            for _ in 0..100 {
                let [p, lv, av] =
                    [position, linear, angular].map(|step| [(); 3].map(|()| value(&mut rng, step)));
                let rotation = [(); 4].map(|()| rng.f32() * 2.0 - 1.0);
                let mut body = RigidBodyNetState::<D3>::new(p, rotation).with_velocities(lv, av);
                (body.asleep, body.kinematic) = (rng.bool(), rng.bool());
                body.locks = AxisLocks::from_bits(rng.u8(..64));
                let chart = if rng.bool() { Lattice::best_chart(rotation) } else { rng.u32(..4) };
                let Some(state) = quantiser.quantise_quickly(&body, chart) else { continue };
                let general = quantiser.quantise(&body.into(), Flags::EMPTY.with_chart(chart));
                assert_eq!(Ok(state), general, "{body:?} with {profile}");
                let restored = [quantiser.restore(&state), quantiser.restore_any(&state)];
                assert_eq!(format!("{:?}", restored[0]), format!("{:?}", restored[1]), "with {profile}");
                quick += 1;
            }
        }
        assert!(quick > 4000, "only {quick} bodies took the quick way");
    }
}
