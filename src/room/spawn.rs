use std::time::Duration;

use crate::state::{NetState, Payload};

/// An entity to [`spawn`](super::Room::spawn).
///
/// Its name is 1 to 200 bytes and does not begin with `$`. A body whose state is `kinematic`, such as a
/// platform, stays kinematic on every peer.
///
/// ```
/// use snapwire::room::Spawn;
/// use snapwire::{D2, Payload, RigidBodyNetState};
///
/// let ball = Spawn::persistent("ball-7", RigidBodyNetState::<D2>::new([0.0, 3.0], 0.0))
///     .with_description(Payload::from_json_text(r#"{"radius":0.3}"#)?);
/// # Ok::<(), snapwire::PayloadError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Spawn {
    pub(super) name: String,
    pub(super) state: NetState,
    pub(super) kind: Kind,
    pub(super) description: Option<Payload>,
    pub(super) data: Option<Payload>,
    pub(super) data_has_fields: bool,
    pub(super) ownership_timer: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Scene,
    Persistent,
    Transient,
}

impl Spawn {
    /// A body of the scene, which every peer spawns under the same name. It is hidden until it has an owner.
    pub fn scene(name: impl Into<String>, state: impl Into<NetState>) -> Self {
        let (name, state) = (name.into(), state.into());
        Self {
            name,
            state,
            kind: Kind::Scene,
            description: None,
            data: None,
            data_has_fields: false,
            ownership_timer: None,
        }
    }

    /// A new entity that this peer owns. Another peer takes it over when its owner leaves.
    pub fn persistent(name: impl Into<String>, state: impl Into<NetState>) -> Self {
        Self { kind: Kind::Persistent, ..Self::scene(name, state) }
    }

    /// A new entity that this peer owns, such as its avatar. It is removed when its owner leaves.
    pub fn transient(name: impl Into<String>, state: impl Into<NetState>) -> Self {
        Self { kind: Kind::Transient, ..Self::scene(name, state) }
    }

    /// What other peers need in order to create the entity, such as its shape.
    #[must_use]
    pub fn with_description(self, description: Payload) -> Self {
        Self { description: Some(description), ..self }
    }

    /// The application's own data, to begin with.
    #[must_use]
    pub fn with_data(self, data: Payload) -> Self {
        Self { data: Some(data), data_has_fields: false, ..self }
    }

    /// The entity's [fields](crate::fields) to begin with, as the declared keys of a JSON object. Its other keys
    /// are the data.
    #[must_use]
    pub fn with_fields_and_data(self, object: Payload) -> Self {
        Self { data: Some(object), data_has_fields: true, ..self }
    }

    /// How long this scene body waits for an owner, in place of the room's setting.
    #[must_use]
    pub fn with_ownership_timer(self, timer: Duration) -> Self {
        Self { ownership_timer: Some(timer), ..self }
    }
}
