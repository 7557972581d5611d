use std::time::Duration;

use glam::{Quat, Vec3};

use super::kinematics::{extrapolation_time, factor, should_coast};
use super::rotation::{rotated, rotation_between, unit_rotation};
use super::{CorrectionOutcome, Rotation, Vector};
use crate::state::math::{lift_vector, lower_rotation, lower_vector};
use crate::state::{CorrectionTuning, Dim, MoverNetState, NetworkApplyContext};

/// A kinematic character of some engine.
///
/// As with a [`Body`](super::Body), nothing is read after a write within one call.
pub trait Mover {
    /// [`D2`](crate::D2) or [`D3`](crate::D3).
    type Dim: Dim;

    /// Its position in the world.
    fn position(&self) -> Vector<Self::Dim>;
    /// Its rotation in the world.
    fn rotation(&self) -> Rotation<Self::Dim>;
    /// The velocity that gravity and jumps have given it.
    fn fall_velocity(&self) -> Vector<Self::Dim>;
    /// The horizontal velocity that it keeps while in the air.
    fn air_velocity(&self) -> Vector<Self::Dim>;
    /// Whether it crouches.
    fn is_crouching(&self) -> bool;

    /// The velocity that it really moved at in its last step. The default is `None`, for not known.
    fn velocity(&self) -> Option<Vector<Self::Dim>> {
        None
    }

    /// Puts it at this position, through any scenery.
    fn set_position(&mut self, position: Vector<Self::Dim>);
    /// Gives it this rotation.
    fn set_rotation(&mut self, rotation: Rotation<Self::Dim>);
    /// Sets [`fall_velocity`](Self::fall_velocity).
    fn set_fall_velocity(&mut self, velocity: Vector<Self::Dim>);
    /// Sets [`air_velocity`](Self::air_velocity).
    fn set_air_velocity(&mut self, velocity: Vector<Self::Dim>);
    /// Makes it crouch or stand.
    fn set_crouching(&mut self, crouching: bool);
    /// Sets the movement that the controller adds to its next step and then clears. Walls and steps
    /// therefore apply to corrections too.
    fn set_external_displacement(&mut self, displacement: Vector<Self::Dim>);

    /// Puts it into a state that it had at the end of a step, so that a [prediction](crate::bind::ClientBinding) can
    /// go on from there. The default calls the setters.
    fn restore(&mut self, state: &MoverNetState<Self::Dim>) {
        self.set_position(state.position);
        self.set_rotation(state.rotation);
        self.set_fall_velocity(state.fall_velocity);
        self.set_air_velocity(state.air_velocity);
        self.set_crouching(state.crouching);
        self.set_external_displacement(Default::default());
    }

    /// Lets a mover correct its own position and velocities, for example by running its controller on from
    /// the snapshot. [`correct_mover`] calls it on every tick with a finite snapshot, and then sets only the
    /// crouch and the rotation.
    ///
    /// The default returns `None`, which leaves everything to the blend.
    fn reconcile(
        &mut self,
        _state: &MoverNetState<Self::Dim>,
        _ctx: &NetworkApplyContext,
    ) -> Option<CorrectionOutcome> {
        None
    }
}

/// Blend correction for kinematic characters.
///
/// It keeps no state, and moves a replica as gg-web-engine's `MoverCorrection` does, unless the mover
/// [reconciles](Mover::reconcile) itself.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct MoverCorrection;

impl MoverCorrection {
    /// The snapshot that the owner sends.
    pub fn capture<M: Mover + ?Sized>(mover: &M) -> MoverNetState<M::Dim> {
        MoverNetState {
            position: mover.position(),
            rotation: mover.rotation(),
            fall_velocity: mover.fall_velocity(),
            air_velocity: mover.air_velocity(),
            crouching: mover.is_crouching(),
            velocity: mover.velocity(),
        }
    }

    /// Where a snapshot of this age puts the character now.
    pub fn target_position<D: Dim>(
        state: &MoverNetState<D>,
        age: Duration,
        tuning: &CorrectionTuning,
    ) -> D::Vector {
        lower_vector::<D>(Gait::ahead(state, extrapolation_time(age, tuning)).position)
    }

    /// Moves the replica one tick's worth toward the snapshot.
    pub fn correct<M: Mover + ?Sized>(
        mover: &mut M,
        state: &MoverNetState<M::Dim>,
        ctx: &NetworkApplyContext,
    ) -> CorrectionOutcome {
        let target = Gait::ahead(state, extrapolation_time(ctx.age, &ctx.tuning));
        if !target.is_finite() {
            return CorrectionOutcome::None;
        }
        let current = Self::capture(mover);
        let local = Gait::of(&current);
        let reconciled = mover.reconcile(state, ctx);
        if current.crouching != state.crouching {
            mover.set_crouching(state.crouching);
        }
        if let Some(outcome) = reconciled {
            face(mover, &local, &target, ctx, outcome)
        } else if ctx.snap || !local.is_finite() {
            snap(mover, &target)
        } else if should_coast(ctx) {
            CorrectionOutcome::Coast
        } else if local.position.distance(target.position) > ctx.tuning.snap_distance() {
            snap(mover, &target)
        } else {
            blend(mover, &local, &target, ctx)
        }
    }

    /// The same as [`correct`](Self::correct), with this tuning in place of the context's.
    pub fn correct_with_tuning<M: Mover + ?Sized>(
        mover: &mut M,
        state: &MoverNetState<M::Dim>,
        ctx: &NetworkApplyContext,
        tuning: &CorrectionTuning,
    ) -> CorrectionOutcome {
        Self::correct(mover, state, &NetworkApplyContext { tuning: *tuning, ..*ctx })
    }
}

/// Short for [`MoverCorrection::capture`].
pub fn capture_mover<M: Mover + ?Sized>(mover: &M) -> MoverNetState<M::Dim> {
    MoverCorrection::capture(mover)
}

/// Short for [`MoverCorrection::correct`].
pub fn correct_mover<M: Mover + ?Sized>(
    mover: &mut M,
    state: &MoverNetState<M::Dim>,
    ctx: &NetworkApplyContext,
) -> CorrectionOutcome {
    MoverCorrection::correct(mover, state, ctx)
}

/// The continuous part of a character's state, in 3D.
struct Gait {
    position: Vec3,
    rotation: Quat,
    fall: Vec3,
    air: Vec3,
}

impl Gait {
    fn of<D: Dim>(state: &MoverNetState<D>) -> Self {
        let [position, fall, air] =
            [state.position, state.fall_velocity, state.air_velocity].map(lift_vector::<D>);
        Self { position, rotation: unit_rotation::<D>(state.rotation), fall, air }
    }

    fn ahead<D: Dim>(state: &MoverNetState<D>, seconds: f32) -> Self {
        let gait = Self::of(state);
        let velocity = state.velocity.map_or(gait.fall + gait.air, lift_vector::<D>);
        Self { position: gait.position + velocity * seconds, ..gait }
    }

    fn is_finite(&self) -> bool {
        self.rotation.is_finite() && [self.position, self.fall, self.air].iter().all(|v| v.is_finite())
    }
}

fn snap<M: Mover + ?Sized>(mover: &mut M, target: &Gait) -> CorrectionOutcome {
    mover.set_position(lower_vector::<M::Dim>(target.position));
    mover.set_rotation(lower_rotation::<M::Dim>(target.rotation));
    push(mover, [Vec3::ZERO, target.fall, target.air]);
    CorrectionOutcome::Snap
}

fn blend<M: Mover + ?Sized>(
    mover: &mut M,
    local: &Gait,
    target: &Gait,
    ctx: &NetworkApplyContext,
) -> CorrectionOutcome {
    let (tuning, dt) = (&ctx.tuning, ctx.dt.as_secs_f32());
    let mut outcome =
        if turn(mover, local, target, ctx) { CorrectionOutcome::Blend } else { CorrectionOutcome::None };
    let error = target.position - local.position;
    if error.length() > tuning.deadzone() {
        let share = factor(tuning.position_gain(), dt);
        push(mover, [error * share, local.fall.lerp(target.fall, share), local.air.lerp(target.air, share)]);
        outcome = CorrectionOutcome::Blend;
    }
    outcome
}

/// Corrects the rotation of a mover that has corrected the rest with this outcome.
fn face<M: Mover + ?Sized>(
    mover: &mut M,
    local: &Gait,
    target: &Gait,
    ctx: &NetworkApplyContext,
    outcome: CorrectionOutcome,
) -> CorrectionOutcome {
    if outcome == CorrectionOutcome::Snap || !local.rotation.is_finite() {
        mover.set_rotation(lower_rotation::<M::Dim>(target.rotation));
        CorrectionOutcome::Snap
    } else if outcome != CorrectionOutcome::Coast && turn(mover, local, target, ctx) {
        CorrectionOutcome::Blend
    } else {
        outcome
    }
}

/// Blends the rotation. Returns false if it is within its deadzone.
fn turn<M: Mover + ?Sized>(mover: &mut M, local: &Gait, target: &Gait, ctx: &NetworkApplyContext) -> bool {
    let turn = rotation_between(local.rotation, target.rotation);
    let is_off = turn.length() > ctx.tuning.rotation_deadzone();
    if is_off {
        let share = factor(ctx.tuning.rotation_gain(), ctx.dt.as_secs_f32());
        mover.set_rotation(lower_rotation::<M::Dim>(rotated(local.rotation, turn * share)));
    }
    is_off
}

/// Writes the displacement, the fall velocity and the air velocity.
fn push<M: Mover + ?Sized>(mover: &mut M, vectors: [Vec3; 3]) {
    if vectors.iter().all(|vector| vector.is_finite()) {
        let [displacement, fall, air] = vectors.map(lower_vector::<M::Dim>);
        mover.set_external_displacement(displacement);
        mover.set_fall_velocity(fall);
        mover.set_air_velocity(air);
    }
}
