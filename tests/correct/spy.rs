//! Watches what a corrector does to a body.

use snapwire::correct::{Body, BodyKind};
use snapwire::{AxisLocks, Dim};

/// Counts writes, and panics on one that is not finite and on a read after one. Make one per call.
pub struct Spy<'a, B> {
    body: &'a mut B,
    pub writes: usize,
}

impl<'a, B> Spy<'a, B> {
    pub fn new(body: &'a mut B) -> Self {
        Self { body, writes: 0 }
    }
}

pub fn assert_finite(what: &str, value: impl std::fmt::Debug) {
    let text = format!("{value:?}");
    assert!(!text.contains("NaN") && !text.contains("inf"), "{what}: {text}");
}

macro_rules! forward {
    (read $($getter:ident -> $read:ty;)* => $($setter:ident($($value:ident: $written:ty)?) $(-> $result:ty)?;)*) => {
        $(fn $getter(&self) -> $read {
            assert_eq!(self.writes, 0, "{} was read after a write", stringify!($getter));
            self.body.$getter()
        })*
        $(fn $setter(&mut self $(, $value: $written)?) $(-> $result)? {
            $(assert_finite(stringify!($setter), $value);)?
            self.writes += 1;
            self.body.$setter($($value)?)
        })*
    };
}

impl<D: Dim, B: Body<Dim = D>> Body for Spy<'_, B> {
    type Dim = D;

    forward! {
        read
        kind -> BodyKind;
        position -> D::Vector;
        rotation -> D::Rotation;
        linear_velocity -> D::Vector;
        angular_velocity -> D::Angular;
        is_asleep -> bool;
        locks -> AxisLocks;
        gravity_scale -> f32;
        =>
        set_position(position: D::Vector);
        set_rotation(rotation: D::Rotation);
        move_to(position: D::Vector);
        turn_to(rotation: D::Rotation);
        set_linear_velocity(velocity: D::Vector);
        set_angular_velocity(velocity: D::Angular);
        set_locks(locks: AxisLocks);
        set_kinematic(kinematic: bool) -> bool;
        sleep();
        wake();
    }
}
