//! What a physics engine has to provide.

use std::fmt::Debug;
use std::hash::Hash;

use crate::correct::{Body, Forecast, Pose};
use crate::state::{Dim, RigidBodyNetState};

type Vector<S> = <<S as BodySource>::Dim as Dim>::Vector;

/// Read access to an engine's rigid bodies, which is all that capturing and drawing need.
#[allow(unused_variables)]
pub trait BodySource {
    /// [`D2`](crate::D2) or [`D3`](crate::D3).
    type Dim: Dim;
    /// Identifies a body.
    type Handle: Copy + Debug + Eq + Hash;

    /// A body's present state, or `None` if it is gone.
    fn state(&self, body: Self::Handle) -> Option<RigidBodyNetState<Self::Dim>>;

    /// Whether it takes part in the simulation. The default is true.
    fn is_enabled(&self, body: Self::Handle) -> bool {
        true
    }

    /// Whether the body is still enough to sleep, even if others that it touches keep it awake. The default is
    /// false.
    fn is_ready_to_sleep(&self, body: Self::Handle) -> bool {
        false
    }

    /// See [`Body::sweep`]. With `None`, the default, a replica can be extrapolated through a thin wall.
    fn sweep(&self, body: Self::Handle, from: Vector<Self>, to: Vector<Self>) -> Option<f32> {
        None
    }

    /// Gives a forecast the contacts that pushed its body in the last step. The default gives none.
    fn report_contacts(&self, body: Self::Handle, forecast: &mut Forecast<Self::Dim>) {}
}

/// An engine whose bodies can follow their owners. The first three methods are enough for free bodies.
#[allow(unused_variables)]
pub trait Engine: BodySource {
    /// Calls `edit` with a body, or returns `None` if the body is gone. Bindings need the body to implement
    /// [`set_kinematic`](Body::set_kinematic).
    fn edit<R>(
        &mut self,
        body: Self::Handle,
        edit: impl FnOnce(&mut dyn Body<Dim = Self::Dim>) -> R,
    ) -> Option<R>;

    /// Lets a body take part in the simulation, or keeps it out.
    fn set_enabled(&mut self, body: Self::Handle, enabled: bool);

    /// Destroys a body.
    fn remove(&mut self, body: Self::Handle);

    /// The pose that a kinematic body was told to travel to in the coming step. The default is `None`.
    fn next_pose(&self, body: Self::Handle) -> Option<Pose<Self::Dim>> {
        None
    }

    /// Lists the bodies that are awake. With `None`, the default, bindings look at every body on every tick.
    fn awake_bodies(&self) -> Option<impl Iterator<Item = Self::Handle>> {
        None::<std::iter::Empty<_>>
    }

    /// Lists a body's joints. The default has none, so jointed bodies are not kept together.
    fn joints(&self, body: Self::Handle) -> impl Iterator<Item = Joint<Self::Dim, Self::Handle>> {
        std::iter::empty()
    }

    /// Lists the bodies that [`Body::sleep`] would put to sleep along with this one. A binding calls `sleep` only
    /// when all of them are at rest. The default lists none, which suits an engine that puts single bodies to
    /// sleep.
    fn island(&self, body: Self::Handle) -> impl Iterator<Item = Self::Handle> {
        std::iter::empty()
    }

    /// A room's binding calls this after putting a replica to sleep, because this peer's own bodies may keep moving
    /// beside it. If the engine mishandles a sleeping body that touches awake ones, leave the body awake but ready
    /// to sleep here.
    fn relax_sleep(&mut self, body: Self::Handle) {}

    /// See [`Body::is_link`]. The default is `Some(false)`.
    fn is_link(&self, body: Self::Handle) -> Option<bool> {
        Some(false)
    }

    /// Moves articulations so that their links take the poses and velocities that were just written to them.
    fn fit_links(&mut self, links: &[Self::Handle]) {}

    /// Lets ray casts and the like find bodies that were put elsewhere since the last step. A replay calls it
    /// before each of its steps.
    fn update_queries(&mut self, moved: &[Self::Handle]) {}
}

/// A joint, as one of its two bodies sees it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Joint<D: Dim, H> {
    /// The other body.
    pub other: H,
    /// Where the joint is in this body's frame.
    pub anchor: D::Vector,
    /// Where it is in the other's.
    pub other_anchor: D::Vector,
    /// Whether it keeps the two anchors together, unlike a rope or a slider.
    pub locks_position: bool,
    /// Whether it keeps the two bodies from turning against each other.
    pub locks_rotation: bool,
}

impl<D: Dim, H> Joint<D, H> {
    /// A joint that keeps its anchors together and lets the bodies turn.
    pub fn new(other: H, anchor: D::Vector, other_anchor: D::Vector) -> Self {
        Self { other, anchor, other_anchor, locks_position: true, locks_rotation: false }
    }
}

/// The state that a body's owner sends, or `None` if the body is gone. A disabled body is sent as asleep.
pub fn capture<S: BodySource + ?Sized>(source: &S, body: S::Handle) -> Option<RigidBodyNetState<S::Dim>> {
    source.state(body).map(|state| if source.is_enabled(body) { state } else { asleep(state) })
}

pub(super) fn asleep<D: Dim>(state: RigidBodyNetState<D>) -> RigidBodyNetState<D> {
    state.with_velocities(Default::default(), Default::default()).with_asleep(true)
}
