//! What a game says about who sees what.

use glam::Vec3;

use crate::state::SettingError;

/// The part of the world that a peer sees, for [`Sender::set_interest`](crate::Sender::set_interest).
///
/// An entity comes into view within the radius, and leaves it only beyond the radius and a margin, so that
/// one on the edge is not spawned and removed again and again.
///
/// ```
/// use snapwire::{Config, Interest, Profile, Sender};
///
/// let mut sender = Sender::new("host", &Config::binary_v2(Profile::default()))?;
/// let peer = sender.add_peer()?;
/// sender.set_interest(peer, Some(Interest::new([12.0, 0.0, -3.0], 50.0)))?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interest {
    pub(super) centre: [f32; 3],
    pub(super) radius: f32,
    margin: f32,
}

impl Interest {
    /// Covers everything within `radius` of a point in 2D or 3D. The margin is a tenth of the radius.
    pub fn new<const AXES: usize>(point: [f32; AXES], radius: f32) -> Self {
        const { assert!(AXES == 2 || AXES == 3, "a point has two or three axes") };
        let centre = std::array::from_fn(|axis| point.get(axis).copied().unwrap_or(0.0));
        Self { centre, radius, margin: radius / 10.0 }
    }

    /// Sets how far beyond the radius an entity must move before it goes out of range.
    #[must_use]
    pub fn with_margin(self, margin: f32) -> Self {
        Self { margin, ..self }
    }

    /// The distance beyond which nothing is in view.
    pub(crate) fn reach(&self) -> f64 {
        f64::from(self.radius) + f64::from(self.margin)
    }

    /// Whether an entity at this position is in view, given whether it `was` so.
    pub(super) fn covers(&self, position: [f32; 3], was: bool) -> bool {
        let distance = Vec3::from(position).as_dvec3().distance(Vec3::from(self.centre).as_dvec3());
        distance <= if was { self.reach() } else { self.radius.into() }
    }

    pub(crate) fn check(&self) -> Result<(), SettingError> {
        let is_finite = self.centre.iter().all(|axis| axis.is_finite());
        SettingError::require(is_finite, "interest point", "finite", format_args!("{:?}", self.centre))?;
        SettingError::non_negative("interest radius", self.radius)?;
        SettingError::non_negative("interest margin", self.margin)
    }
}

/// Which peers see an entity, unless [`Sender::set_relevant`](crate::Sender::set_relevant) says otherwise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Visibility {
    /// A peer with an [`Interest`] sees it while it is in range. If the peer has none, or the entity has no
    /// position, it is seen unless entities are [hidden by default](crate::Config::with_hidden_by_default).
    #[default]
    ByInterest,
    /// Every peer sees it, at any distance.
    Everyone,
    /// No peer sees it.
    Hidden,
}
