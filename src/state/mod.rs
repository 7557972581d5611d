//! The plain data that every other module speaks: states, attributes, ids and time.

mod attributes;
mod body;
mod context;
mod dim;
mod error;
pub(crate) mod fields;
mod id;
pub mod limits;
pub(crate) mod math;
mod mover;
mod net_state;
mod payload;
mod profile;
mod serde_impls;
mod short_keys;
mod slots;
mod sparse;
mod time;

pub use attributes::Attributes;
pub(crate) use attributes::InputTrail;
pub use body::{AxisLocks, RigidBodyNetState};
pub(crate) use context::Cadence;
pub use context::{CorrectionTuning, NetworkApplyContext};
pub use dim::{D2, D3, Dim};
pub use error::{Field, Problem, SettingError, StateError};
pub use id::{EntityId, PeerId};
pub use mover::MoverNetState;
pub(crate) use net_state::Motion;
pub use net_state::NetState;
pub use payload::{Payload, PayloadError};
pub use profile::{Profile, VelocityPrecision};
pub(crate) use short_keys::{BadKey, KeyProblem, KeySet, KeyValue, KeyValues, StateKey, StateKind};
pub(crate) use slots::Slots;
pub(crate) use sparse::{SparseMap, grow_slowly};
pub use time::Timestamp;
