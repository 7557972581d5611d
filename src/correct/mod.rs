//! Moves replicas toward their owners' snapshots, in any engine that implements [`Body`] or [`Mover`].
//!
//! Call a corrector once per fixed step, when the replica's world stands at the time that the context
//! was made for. No corrector writes a value that is not finite: a snapshot that holds one is ignored,
//! and a replica that holds one is snapped.

mod access;
mod blend;
mod body;
mod kinematics;
mod mover;
mod outcome;
mod pose;

pub use blend::{RigidBodyCorrection, capture_rigid_body, correct_rigid_body};
pub use body::{Body, BodyKind};
pub use mover::{Mover, MoverCorrection, capture_mover, correct_mover};
pub use outcome::CorrectionOutcome;
pub use pose::Pose;

type Vector<D> = <D as crate::Dim>::Vector;
type Rotation<D> = <D as crate::Dim>::Rotation;
type Angular<D> = <D as crate::Dim>::Angular;
