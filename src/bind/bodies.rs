//! What streams and rooms share: the bound bodies, and what the application reads of them.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::hash::Hash;
use std::time::Duration;

use glam::Vec3;
use rustc_hash::FxHashMap;

use super::binding::{Binding, Update};
use super::draw;
use super::engine::BodySource;
use super::groups::Groups;
use super::passengers::Passengers;
use super::view::Write;
use crate::correct::internals::Offset;
use crate::correct::{CorrectionOutcome, Follower, Forecast, Pose};
use crate::state::{CorrectionTuning, Dim, EntityId, NetworkApplyContext};

/// The entities that have bodies. [`StreamBinding`](super::StreamBinding) and
/// [`RoomBinding`](super::RoomBinding) both dereference to this.
#[derive(Debug)]
pub struct BoundBodies<D: Dim, H> {
    /// In order, so that a run repeats exactly.
    pub(super) bindings: BTreeMap<EntityId, Binding<D, H>>,
    pub(super) ids: FxHashMap<H, EntityId>,
    pub(super) template: Follower<D>,
    /// This tick's.
    pub(super) updates: Vec<Update<D>>,
    pub(super) unbound: Vec<(EntityId, NetworkApplyContext)>,
    /// The entities that may move in the coming step.
    pub(super) active: Vec<EntityId>,
    /// The attached bodies that this peer simulates.
    pub(super) passengers: Passengers,
    pub(super) groups: Groups<D, H>,
    pub(super) writes: Vec<Write<D>>,
    /// Whether all playback keeps to one timeline. In a room each body takes a while to find its new owner's.
    pub(super) has_one_timeline: bool,
    pub(super) dt: Duration,
    pub(super) tuning: CorrectionTuning,
}

impl<D: Dim, H: Copy + Debug + Eq + Hash> BoundBodies<D, H> {
    pub(super) fn new(template: Follower<D>) -> Self {
        Self {
            bindings: BTreeMap::new(),
            ids: FxHashMap::default(),
            template,
            updates: Vec::new(),
            unbound: Vec::new(),
            active: Vec::new(),
            passengers: Passengers::default(),
            groups: Groups::default(),
            writes: Vec::new(),
            has_one_timeline: true,
            dt: Duration::ZERO,
            tuning: CorrectionTuning::default(),
        }
    }

    /// Call this after each step of the world. It works out the poses to draw, and reports contacts to forecasts.
    pub fn finish_step(&mut self, engine: &impl BodySource<Dim = D, Handle = H>) {
        self.for_each_forecast(|handle, forecast| engine.report_contacts(handle, forecast));
        draw::record(&mut self.bindings, &self.active, &self.groups, engine, &self.tuning);
    }

    /// Visits the forecasts that the last tick ran.
    pub(crate) fn for_each_forecast(&mut self, mut visit: impl FnMut(H, &mut Forecast<D>)) {
        for update in &self.updates {
            if let Some(binding) = self.bindings.get_mut(&update.id)
                && let Some(forecast) = binding.follower.forecast_mut()
            {
                visit(binding.handle, forecast);
            }
        }
    }

    /// The pose to draw an entity at after the last step, or `None` while it is hidden.
    pub fn pose(&self, id: EntityId) -> Option<Pose<D>> {
        self.pose_between(id, 1.0)
    }

    /// The pose to draw in a frame that is this `fraction` of a tick after the last one. It blends the last two
    /// ticks' poses, except across a jump, so it is one tick late.
    pub fn pose_between(&self, id: EntityId, fraction: f32) -> Option<Pose<D>> {
        Some(self.bindings.get(&id)?.drawn?.at(fraction))
    }

    /// Every entity that is shown, with its [`pose_between`](Self::pose_between).
    pub fn poses(&self, fraction: f32) -> impl Iterator<Item = (EntityId, Pose<D>)> {
        self.bindings.iter().filter_map(move |(&id, binding)| Some((id, binding.drawn?.at(fraction))))
    }

    /// The body of an entity.
    pub fn handle(&self, id: EntityId) -> Option<H> {
        Some(self.bindings.get(&id)?.handle)
    }

    /// The entity of a body.
    pub fn id(&self, handle: H) -> Option<EntityId> {
        self.ids.get(&handle).copied()
    }

    /// What correction did to an entity on the last tick, or `None` if it was not corrected.
    pub fn outcome(&self, id: EntityId) -> Option<CorrectionOutcome> {
        self.bindings.get(&id)?.outcome
    }

    /// An entity's corrector, for its diagnostics.
    pub fn follower(&self, id: EntityId) -> Option<&Follower<D>> {
        Some(&self.bindings.get(&id)?.follower)
    }

    /// An entity's corrector, to change or to replace.
    pub fn follower_mut(&mut self, id: EntityId) -> Option<&mut Follower<D>> {
        Some(&mut self.bindings.get_mut(&id)?.follower)
    }

    /// The last tick's contexts for the entities without a body, such as characters. Correct those yourself.
    pub fn unbound(&self) -> impl Iterator<Item = (EntityId, NetworkApplyContext)> {
        self.unbound.iter().copied()
    }

    /// The pose to draw at this moment, without regard to joints.
    #[cfg(any(feature = "rapier2d", feature = "rapier3d"))]
    pub(crate) fn pose_now(
        &self,
        engine: &impl BodySource<Dim = D, Handle = H>,
        id: EntityId,
    ) -> Option<Pose<D>> {
        draw::alone(&self.bindings, engine, id).map(|placed| placed.drawn.pose())
    }

    /// A body's centre of mass in its own frame.
    pub(super) fn center_of(&self, id: EntityId) -> Vec3 {
        self.bindings.get(&id).map_or(Vec3::ZERO, |binding| binding.center)
    }

    /// Has a body that no corrector moves drawn after this step, this far from where it is.
    pub(super) fn draw_at(&mut self, id: EntityId, offset: Offset) {
        if let Some(binding) = self.bindings.get_mut(&id) {
            binding.glide = offset;
            if let Err(place) = self.active.binary_search(&id) {
                self.active.insert(place, id);
            }
        }
    }

    /// Keeps the way to a body's next pose from being drawn.
    pub(super) fn note_jump(&mut self, id: EntityId) {
        if let Some(binding) = self.bindings.get_mut(&id) {
            binding.outcome = Some(CorrectionOutcome::Snap);
        }
    }

    /// A rider is never left out of a tick, so only the active entities need looking at.
    pub(super) fn riders_of(&self, carrier: EntityId) -> Vec<EntityId> {
        let rides =
            |id: &EntityId| self.bindings.get(id).is_some_and(|binding| binding.carrier == Some(carrier));
        self.active.iter().copied().filter(rides).collect()
    }

    pub(super) fn insert(&mut self, id: EntityId, handle: H) -> &mut Binding<D, H> {
        self.take(id);
        self.ids.insert(handle, id);
        self.active.push(id);
        self.bindings.entry(id).or_insert(Binding::new(handle, self.template.clone()))
    }

    pub(super) fn take(&mut self, id: EntityId) -> Option<Binding<D, H>> {
        let binding = self.bindings.remove(&id)?;
        if self.ids.get(&binding.handle) == Some(&id) {
            self.ids.remove(&binding.handle);
        }
        Some(binding)
    }
}
