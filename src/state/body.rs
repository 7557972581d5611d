use super::dim::Dim;

/// The state of a rigid body.
///
/// ```
/// use snapwire::{D3, RigidBodyNetState};
///
/// let thrown = RigidBodyNetState::<D3>::new([0.0, 0.0, 2.0], [0.0, 0.0, 0.0, 1.0])
///     .with_velocities([4.0, 0.0, 3.0], [0.0, 1.5, 0.0]);
///
/// // Serde uses gg-web-engine's short keys.
/// let text = serde_json::to_string(&thrown)?;
/// assert!(text.starts_with(r#"{"p":{"x":0.0,"y":0.0,"z":2.0},"r":{"#));
/// assert_eq!(serde_json::from_str::<RigidBodyNetState<D3>>(&text)?, thrown);
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct RigidBodyNetState<D: Dim> {
    /// Where the body is.
    pub position: D::Vector,
    /// How it is turned.
    pub rotation: D::Rotation,
    /// Its velocity, in units per second.
    pub linear_velocity: D::Vector,
    /// Its spin in world space, in radians per second.
    pub angular_velocity: D::Angular,
    /// Whether the engine has put it to sleep.
    pub asleep: bool,
    /// Whether the owner moves it by hand rather than by forces.
    pub kinematic: bool,
    /// The axes along and about which it cannot move.
    pub locks: AxisLocks,
}

impl<D: Dim> RigidBodyNetState<D> {
    /// An awake dynamic body that stands still at this pose.
    pub fn new(position: D::Vector, rotation: D::Rotation) -> Self {
        Self {
            position,
            rotation,
            linear_velocity: Default::default(),
            angular_velocity: Default::default(),
            asleep: false,
            kinematic: false,
            locks: AxisLocks::default(),
        }
    }

    /// The same state with these velocities.
    #[must_use]
    pub fn with_velocities(self, linear_velocity: D::Vector, angular_velocity: D::Angular) -> Self {
        Self { linear_velocity, angular_velocity, ..self }
    }

    /// The same state, asleep or awake.
    #[must_use]
    pub fn with_asleep(self, asleep: bool) -> Self {
        Self { asleep, ..self }
    }
}

impl<D: Dim> Default for RigidBodyNetState<D> {
    fn default() -> Self {
        Self::new(Default::default(), D::IDENTITY)
    }
}

/// The axes on which a body is locked. A 2D body moves along x and y and turns about z.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct AxisLocks(u8);

impl AxisLocks {
    /// The bits of a body that is locked on every axis.
    pub(crate) const ALL_BITS: u8 = 63;
    /// What an error message says that the bits must be.
    pub(crate) const EXPECTED: &str = "a whole number from 0 to 63";

    /// Locks movement along, and rotation about, the axes x, y and z.
    pub fn new(translation: [bool; 3], rotation: [bool; 3]) -> Self {
        Self(translation.iter().chain(&rotation).rev().fold(0, |bits, &lock| bits << 1 | u8::from(lock)))
    }

    /// Whether movement along x, y and z is locked.
    pub fn translation(self) -> [bool; 3] {
        [0, 1, 2].map(|bit| self.0 >> bit & 1 == 1)
    }

    /// Whether rotation about x, y and z is locked.
    pub fn rotation(self) -> [bool; 3] {
        [3, 4, 5].map(|bit| self.0 >> bit & 1 == 1)
    }

    /// Six bits: translation x, y, z, then rotation x, y, z, lowest first.
    pub(crate) fn to_bits(self) -> u8 {
        self.0
    }

    pub(crate) fn from_bits(bits: u8) -> Self {
        Self(bits & Self::ALL_BITS)
    }
}
