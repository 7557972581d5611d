//! Whether a prediction is further from the server's snapshot than quantising and rounding explain.

use glam::Vec3;

use super::track::kinematics;
use crate::correct::internals::Offset;
use crate::state::fields::{FieldSet, Row, Schema, Stored};
use crate::state::math::lift_vector;
use crate::state::{Dim, NetState, Profile, VelocityPrecision};

/// The step of a 16-bit float is about this share of its value.
const HALF_STEP: f32 = 1.0 / 1024.0;
/// A position far from the origin is no finer than this share of its distance.
const FLOAT_STEP: f32 = f32::EPSILON;

#[derive(Clone, Copy, Debug)]
pub(super) struct Tolerance {
    pub profile: Profile,
    pub steps: f32,
}

impl Tolerance {
    /// It is false for a state that is not finite.
    pub fn states_agree<D: Dim>(&self, predicted: &NetState, confirmed: &NetState) -> bool {
        let (ours, theirs) = (kinematics(predicted), kinematics(confirmed));
        let position_step = (self.profile.position() as f32).max(FLOAT_STEP * theirs.position.length());
        let linear = |ours, theirs| self.is_near(ours, theirs, self.profile.linear_velocity());
        let rates_agree = match (predicted.mover::<D>(), confirmed.mover::<D>()) {
            // The velocity that a character had is an outcome, which its next step does not depend on.
            (Some(ours), Some(theirs)) => {
                ours.crouching == theirs.crouching
                    && linear(lift_vector::<D>(ours.fall_velocity), lift_vector::<D>(theirs.fall_velocity))
                    && linear(lift_vector::<D>(ours.air_velocity), lift_vector::<D>(theirs.air_velocity))
            }
            _ => {
                let switches = |state: &NetState| state.body::<D>().map(|body| (body.kinematic, body.locks));
                switches(predicted) == switches(confirmed)
                    && linear(ours.linear, theirs.linear)
                    && self.is_near(ours.angular, theirs.angular, self.profile.angular_velocity())
            }
        };
        let (distance, angle) = (self.steps * position_step, self.steps * self.profile.rotation() as f32);
        rates_agree && Offset::between(&ours, &theirs).is_within(distance, angle)
    }

    fn is_near(&self, ours: Vec3, theirs: Vec3, precision: VelocityPrecision) -> bool {
        let step = match precision {
            VelocityPrecision::Step(step) => step as f32,
            VelocityPrecision::Half => HALF_STEP * theirs.length().max(1.0),
            VelocityPrecision::Omitted => return true,
        };
        ours.distance(theirs) <= self.steps * step
    }
}

/// A number whose step is a fraction may be one step off, as it may come from a motion that is a little off.
pub(super) fn fields_agree(schema: &Schema, compared: FieldSet, predicted: Row, confirmed: Row) -> bool {
    schema.select(predicted.differences(confirmed, schema).within(compared)).all(|field| {
        let [ours, theirs] = [predicted, confirmed].map(|row| row.stored(field).and_then(Stored::steps));
        let is_close = |(ours, theirs): ([i64; 3], [i64; 3])| {
            ours.iter().zip(theirs).all(|(ours, theirs)| field.scale.wrap(ours - theirs).abs() <= 1)
        };
        !field.scale.is_whole() && ours.zip(theirs).is_some_and(is_close)
    })
}
