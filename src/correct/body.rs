use super::{Angular, Rotation, Vector};
use crate::state::{AxisLocks, Dim};

/// What moves a body.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BodyKind {
    /// Nothing. Correctors leave it alone.
    Static,
    /// Forces and contacts.
    Dynamic,
    /// The application, by setting its pose.
    KinematicPosition,
    /// The application, by setting its velocities.
    KinematicVelocity,
}

/// A rigid body of some physics engine.
///
/// Within one call a corrector reads nothing after it has written, so an engine may defer writes to
/// its next step. Setters should not wake the body: correctors call [`wake`](Self::wake) for that.
/// `docs/engines.md` says what an implementation needs.
pub trait Body {
    /// [`D2`](crate::D2) or [`D3`](crate::D3).
    type Dim: Dim;

    /// What moves the body.
    fn kind(&self) -> BodyKind;
    /// Its position in the world.
    fn position(&self) -> Vector<Self::Dim>;
    /// Its rotation in the world.
    fn rotation(&self) -> Rotation<Self::Dim>;
    /// Its velocity.
    fn linear_velocity(&self) -> Vector<Self::Dim>;
    /// Its spin in world space.
    fn angular_velocity(&self) -> Angular<Self::Dim>;
    /// Whether it sleeps.
    fn is_asleep(&self) -> bool;

    /// Puts it at this position, pushing nothing on the way.
    fn set_position(&mut self, position: Vector<Self::Dim>);
    /// Gives it this rotation, pushing nothing on the way.
    fn set_rotation(&mut self, rotation: Rotation<Self::Dim>);
    /// Sets its velocity.
    fn set_linear_velocity(&mut self, velocity: Vector<Self::Dim>);
    /// Sets its spin in world space.
    fn set_angular_velocity(&mut self, velocity: Angular<Self::Dim>);
    /// Puts it to sleep.
    fn sleep(&mut self);
    /// Wakes it.
    fn wake(&mut self);

    /// Has a [`KinematicPosition`](BodyKind::KinematicPosition) body travel to this position during
    /// the next step, pushing what it meets. The default sets the position.
    fn move_to(&mut self, position: Vector<Self::Dim>) {
        self.set_position(position);
    }

    /// The same as [`move_to`](Self::move_to), for the rotation.
    fn turn_to(&mut self, rotation: Rotation<Self::Dim>) {
        self.set_rotation(rotation);
    }

    /// Makes a dynamic body [`KinematicPosition`](BodyKind::KinematicPosition), or a kinematic one
    /// dynamic, and returns whether its kind changed. The default changes nothing.
    fn set_kinematic(&mut self, kinematic: bool) -> bool {
        let _ = kinematic;
        false
    }

    /// Its locked axes. The default is none.
    fn locks(&self) -> AxisLocks {
        AxisLocks::default()
    }

    /// Locks these axes and frees the others. The default does nothing.
    fn set_locks(&mut self, locks: AxisLocks) {
        let _ = locks;
    }

    /// The share of the world's gravity that acts on it. The default is 1.
    fn gravity_scale(&self) -> f32 {
        1.0
    }

    /// The point, in the body's own frame, whose velocity [`linear_velocity`](Self::linear_velocity) is. Most
    /// engines use the centre of mass. The default is the origin.
    fn local_center_of_mass(&self) -> Vector<Self::Dim> {
        Default::default()
    }

    /// Whether it is a link of an articulation, which must not be made kinematic. With `None`, for not known,
    /// correctors take one step to find out. The default is `Some(false)`.
    fn is_link(&self) -> Option<bool> {
        Some(false)
    }

    /// The fraction of a straight path, from 0 to 1, that its centre of mass can travel before fixed scenery stops
    /// it. This is the only method that may be called after a write. The default is `None`, for not known.
    fn sweep(&self, from: Vector<Self::Dim>, to: Vector<Self::Dim>) -> Option<f32> {
        let _ = (from, to);
        None
    }

    /// Whether it has continuous collision detection. If it cannot [`sweep`](Self::sweep), correctors then
    /// leave a long move to the engine. The default is false.
    fn has_ccd(&self) -> bool {
        false
    }
}
