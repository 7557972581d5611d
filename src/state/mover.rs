use super::dim::Dim;

/// The state of a mover: a kinematic character.
///
/// ```
/// use snapwire::{D2, MoverNetState};
///
/// let mut hero = MoverNetState::<D2>::new([412.0, -96.0], 0.0);
/// hero.velocity = Some([-200.0, 0.0]);
/// hero.crouching = true;
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct MoverNetState<D: Dim> {
    /// Where the character is.
    pub position: D::Vector,
    /// Which way it faces.
    pub rotation: D::Rotation,
    /// The velocity that gravity and jumps have given it.
    pub fall_velocity: D::Vector,
    /// The horizontal velocity that it keeps while in the air.
    pub air_velocity: D::Vector,
    /// Whether it crouches.
    pub crouching: bool,
    /// The velocity that it really moved at. Without it, replicas add `fall_velocity` and `air_velocity`.
    pub velocity: Option<D::Vector>,
}

impl<D: Dim> MoverNetState<D> {
    /// A character that stands still at this pose.
    pub fn new(position: D::Vector, rotation: D::Rotation) -> Self {
        Self {
            position,
            rotation,
            fall_velocity: Default::default(),
            air_velocity: Default::default(),
            crouching: false,
            velocity: None,
        }
    }
}

impl<D: Dim> Default for MoverNetState<D> {
    fn default() -> Self {
        Self::new(Default::default(), D::IDENTITY)
    }
}
