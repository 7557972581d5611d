//! Moves replicas toward their owners' snapshots, in any engine that implements [`Body`] or [`Mover`].
//!
//! | Corrector | Replica | Use it for |
//! |---|---|---|
//! | [`History`] | dynamic | Most bodies: it is usually the most accurate and the smoothest |
//! | [`Forecast`] | dynamic | Bodies whose physics must not jump, or that need custom rules |
//! | [`RigidBodyCorrection`] (blend) | any | Moving as a gg-web-engine peer does |
//! | [`Interpolation`] | kinematic | Playing back the owner's exact path, a little late |
//! | [`MoverCorrection`] | character | Kinematic characters |
//!
//! A [`Follower`] holds any of the first four, so the choice can differ from entity to entity. The
//! [`bind`](crate::bind) module keeps one for each replica, and also looks after joints and scenery.
//!
//! Call a corrector once per tick, when the replica's world stands at the time that the context
//! was made for. No corrector writes a value that is not finite: a snapshot that holds one is ignored,
//! and a replica that holds one is snapped.

mod access;
mod agreement;
mod blend;
mod blend_follower;
mod body;
mod chase;
mod easing;
mod feed;
mod follower;
mod forecast;
mod history;
mod interpolation;
mod kinematics;
mod mover;
mod offset;
mod outcome;
mod pose;
mod probe;
mod rotation;
mod settings;
mod settling;
mod slumber;

pub use blend::{RigidBodyCorrection, capture_rigid_body, correct_rigid_body};
pub use body::{Body, BodyKind};
pub use follower::Follower;
pub use forecast::{
    CorrectionType, DeadzoneMode, ErrorBand, Forecast, ForecastDiagnostics, ForecastHooks, ForecastSettings,
    GravityMode, StallHeuristic,
};
pub use history::{History, HistorySettings};
pub use interpolation::{Interpolation, InterpolationSettings};
pub use mover::{Mover, MoverCorrection, capture_mover, correct_mover};
pub use outcome::CorrectionOutcome;
pub use pose::{Pose, StepBlend};

/// What `bind` builds on.
pub(crate) mod internals {
    pub(crate) use super::access::Access;
    pub(crate) use super::easing::Easing;
    pub(crate) use super::interpolation::Phase;
    pub(crate) use super::kinematics::Kinematics;
    pub(crate) use super::offset::Offset;
    pub(crate) use super::probe::Probe;
}

type Vector<D> = <D as crate::Dim>::Vector;
type Rotation<D> = <D as crate::Dim>::Rotation;
type Angular<D> = <D as crate::Dim>::Angular;
