//! An Avian body as a [`Body`].
//!
//! Any write to a sleeper's components wakes its whole island, even one of the same value. So a corrector works
//! on a copy, and only what it has changed is written back.

#![allow(clippy::useless_conversion, reason = "a spin is a plain number in 2D only")]

use bevy::ecs::component::Mutable;
use bevy::prelude::*;
use snapwire::correct::{Body, BodyKind};
use snapwire::{AxisLocks, Dim, RigidBodyNetState};

use super::avian::dynamics::solver::islands::{SleepBody, WakeBody};
use super::avian::prelude::*;
use super::{Space, from_rotation, to_rotation};
use crate::markers::put;

type Array = <Space as Dim>::Vector;
type Turn = <Space as Dim>::Rotation;
type Spin = <Space as Dim>::Angular;

#[derive(Clone, Copy, Debug)]
pub(super) struct BodyCopy {
    kind: RigidBody,
    motion: RigidBodyNetState<Space>,
    gravity_scale: f32,
    center: Array,
    has_ccd: bool,
    /// A corrector wakes a body that is awake too, to keep it so.
    was_woken: bool,
}

impl BodyCopy {
    /// A collider without a rigid body counts as a static one.
    pub fn read(entity: EntityRef) -> Option<Self> {
        let kind = entity.get::<RigidBody>().copied().unwrap_or(RigidBody::Static);
        let mut motion =
            RigidBodyNetState::new(entity.get::<Position>()?.0.into(), from_rotation(*entity.get()?));
        motion.asleep = entity.contains::<Sleeping>();
        motion.locks = entity.get().copied().map_or(default(), from_locked_axes);
        // Avian leaves the last small velocities on a sleeper.
        if !motion.asleep && !kind.is_static() {
            motion.linear_velocity = entity.get::<LinearVelocity>()?.0.into();
            motion.angular_velocity = entity.get::<AngularVelocity>()?.0.into();
        }
        Some(Self {
            kind,
            motion,
            gravity_scale: entity.get::<GravityScale>().map_or(1.0, |scale| scale.0),
            center: entity.get::<ComputedCenterOfMass>().map_or(default(), |center| center.0.into()),
            has_ccd: entity.contains::<SweptCcd>(),
            was_woken: false,
        })
    }

    pub fn write(&self, before: &Self, world: &mut World, body: Entity) {
        let (motion, old) = (&self.motion, &before.motion);
        if self.kind != before.kind {
            put(world, body, Some(self.kind));
        }
        if motion.locks != old.locks {
            put(world, body, Some(to_locked_axes(motion.locks)));
        }
        if motion.position != old.position {
            set(world, body, Position(motion.position.into()));
        }
        if motion.rotation != old.rotation {
            set(world, body, to_rotation(motion.rotation));
        }
        if motion.linear_velocity != old.linear_velocity || motion.asleep != old.asleep {
            set(world, body, LinearVelocity(motion.linear_velocity.into()));
        }
        if motion.angular_velocity != old.angular_velocity || motion.asleep != old.asleep {
            set(world, body, AngularVelocity(motion.angular_velocity.into()));
        }
        // These fail only for a body without an island, which neither sleeps nor wakes.
        if motion.asleep && !old.asleep && world.get::<SleepingDisabled>(body).is_none() {
            SleepBody(body).apply(world).ok();
        } else if self.was_woken && !motion.asleep {
            WakeBody(body).apply(world).ok();
            set(world, body, SleepTimer(0.0));
        }
        world.flush();
    }
}

fn set<C: Component<Mutability = Mutable> + PartialEq>(world: &mut World, body: Entity, value: C) {
    if let Some(mut component) = world.get_mut::<C>(body) {
        component.set_if_neq(value);
    }
}

/// Avian's six bits are in the opposite order to the core's, from the translation along x down.
const LOCK_BITS: [[u8; 3]; 2] = [[0b100_000, 0b010_000, 0b001_000], [0b100, 0b010, 0b001]];

fn from_locked_axes(axes: LockedAxes) -> AxisLocks {
    let [translation, rotation] = LOCK_BITS.map(|bits| bits.map(|bit| axes.to_bits() & bit != 0));
    AxisLocks::new(translation, rotation)
}

fn to_locked_axes(locks: AxisLocks) -> LockedAxes {
    let flags = [locks.translation(), locks.rotation()];
    let bits = LOCK_BITS.as_flattened().iter().zip(flags.as_flattened());
    LockedAxes::from_bits(bits.filter(|&(_, &is_locked)| is_locked).map(|(bit, _)| bit).sum())
}

impl Body for BodyCopy {
    type Dim = Space;

    fn kind(&self) -> BodyKind {
        match self.kind {
            RigidBody::Dynamic => BodyKind::Dynamic,
            RigidBody::Kinematic => BodyKind::KinematicVelocity,
            RigidBody::Static => BodyKind::Static,
        }
    }

    fn position(&self) -> Array {
        self.motion.position
    }

    fn rotation(&self) -> Turn {
        self.motion.rotation
    }

    fn linear_velocity(&self) -> Array {
        self.motion.linear_velocity
    }

    fn angular_velocity(&self) -> Spin {
        self.motion.angular_velocity
    }

    fn is_asleep(&self) -> bool {
        self.motion.asleep
    }

    fn set_position(&mut self, position: Array) {
        self.motion.position = position;
    }

    fn set_rotation(&mut self, rotation: Turn) {
        self.motion.rotation = rotation;
    }

    fn set_linear_velocity(&mut self, velocity: Array) {
        self.motion.linear_velocity = velocity;
    }

    fn set_angular_velocity(&mut self, velocity: Spin) {
        self.motion.angular_velocity = velocity;
    }

    fn sleep(&mut self) {
        self.motion = self.motion.with_velocities(default(), default()).with_asleep(true);
    }

    fn wake(&mut self) {
        self.motion.asleep = false;
        self.was_woken = true;
    }

    fn set_kinematic(&mut self, kinematic: bool) -> bool {
        let kind = if kinematic { RigidBody::Kinematic } else { RigidBody::Dynamic };
        let changes = !self.kind.is_static() && self.kind != kind;
        if changes {
            self.kind = kind;
        }
        // For this tick the corrector moves it by its pose, and Avian would add its old velocities to that.
        if changes && kinematic {
            self.motion = self.motion.with_velocities(default(), default());
        }
        changes
    }

    fn locks(&self) -> AxisLocks {
        self.motion.locks
    }

    fn set_locks(&mut self, locks: AxisLocks) {
        self.motion.locks = locks;
    }

    fn gravity_scale(&self) -> f32 {
        self.gravity_scale
    }

    fn local_center_of_mass(&self) -> Array {
        self.center
    }

    fn has_ccd(&self) -> bool {
        self.has_ccd
    }
}
