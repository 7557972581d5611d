//! A body as a corrector sees it: with the engine's scenery around it, and with its writes held back.

use super::engine::Engine;
use crate::correct::{Body, BodyKind, capture_rigid_body};
use crate::state::{AxisLocks, Dim, RigidBodyNetState};

type Vector<E> = <<E as super::engine::BodySource>::Dim as Dim>::Vector;

#[derive(Clone, Copy, Debug)]
pub(super) enum Write<D: Dim> {
    Position(D::Vector),
    Rotation(D::Rotation),
    MoveTo(D::Vector),
    TurnTo(D::Rotation),
    LinearVelocity(D::Vector),
    AngularVelocity(D::Angular),
    Locks(AxisLocks),
    Kinematic(bool),
    Sleep,
    Wake,
}

/// All that is read of a body.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reading<D: Dim> {
    pub state: RigidBodyNetState<D>,
    pub kind: BodyKind,
    pub center: D::Vector,
    gravity_scale: f32,
    has_ccd: bool,
}

impl<D: Dim> Reading<D> {
    pub fn of(body: &mut dyn Body<Dim = D>) -> Self {
        Self {
            state: capture_rigid_body(body),
            kind: body.kind(),
            center: body.local_center_of_mass(),
            gravity_scale: body.gravity_scale(),
            has_ccd: body.has_ccd(),
        }
    }
}

pub(super) struct View<'a, E: Engine> {
    pub engine: &'a E,
    pub handle: E::Handle,
    pub reading: Reading<E::Dim>,
    pub is_link: bool,
    pub writes: &'a mut Vec<Write<E::Dim>>,
}

macro_rules! accessors {
    ($($getter:ident -> $read:ty = $($field:ident).+;)* => $($setter:ident($value:ty) => $write:ident;)*) => {
        $(fn $getter(&self) -> $read {
            self.reading.$($field).+
        })*
        $(fn $setter(&mut self, value: $value) {
            self.writes.push(Write::$write(value));
        })*
    };
}

impl<E: Engine> Body for View<'_, E> {
    type Dim = E::Dim;

    accessors! {
        kind -> BodyKind = kind;
        position -> Vector<E> = state.position;
        rotation -> <E::Dim as Dim>::Rotation = state.rotation;
        linear_velocity -> Vector<E> = state.linear_velocity;
        angular_velocity -> <E::Dim as Dim>::Angular = state.angular_velocity;
        is_asleep -> bool = state.asleep;
        locks -> AxisLocks = state.locks;
        gravity_scale -> f32 = gravity_scale;
        local_center_of_mass -> Vector<E> = center;
        has_ccd -> bool = has_ccd;
        =>
        set_position(Vector<E>) => Position;
        set_rotation(<E::Dim as Dim>::Rotation) => Rotation;
        move_to(Vector<E>) => MoveTo;
        turn_to(<E::Dim as Dim>::Rotation) => TurnTo;
        set_linear_velocity(Vector<E>) => LinearVelocity;
        set_angular_velocity(<E::Dim as Dim>::Angular) => AngularVelocity;
        set_locks(AxisLocks) => Locks;
    }

    fn sleep(&mut self) {
        self.writes.push(Write::Sleep);
    }

    fn wake(&mut self) {
        self.writes.push(Write::Wake);
    }

    fn set_kinematic(&mut self, kinematic: bool) -> bool {
        let changes =
            self.reading.kind != BodyKind::Static && (self.reading.kind == BodyKind::Dynamic) == kinematic;
        self.writes.extend(changes.then_some(Write::Kinematic(kinematic)));
        changes
    }

    fn is_link(&self) -> Option<bool> {
        Some(self.is_link)
    }

    fn sweep(&self, from: Vector<E>, to: Vector<E>) -> Option<f32> {
        self.engine.sweep(self.handle, from, to)
    }
}

impl<D: Dim> Write<D> {
    /// Sleep is left out, as it concerns a whole island.
    pub fn apply(self, body: &mut dyn Body<Dim = D>) {
        match self {
            Self::Position(position) => body.set_position(position),
            Self::Rotation(rotation) => body.set_rotation(rotation),
            Self::MoveTo(position) => body.move_to(position),
            Self::TurnTo(rotation) => body.turn_to(rotation),
            Self::LinearVelocity(velocity) => body.set_linear_velocity(velocity),
            Self::AngularVelocity(velocity) => body.set_angular_velocity(velocity),
            Self::Locks(locks) => body.set_locks(locks),
            Self::Kinematic(kinematic) => set_kinematic(body, kinematic),
            Self::Sleep => {}
            Self::Wake => body.wake(),
        }
    }
}

/// A body that is let go flies on as it was moved.
fn set_kinematic<D: Dim>(body: &mut dyn Body<Dim = D>, kinematic: bool) {
    let (linear, angular) = (body.linear_velocity(), body.angular_velocity());
    if body.set_kinematic(kinematic) && !kinematic {
        body.set_linear_velocity(linear);
        body.set_angular_velocity(angular);
    }
}
