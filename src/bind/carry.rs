//! This peer's own attached bodies. The application moves them, but it cannot foresee that correction will put
//! their carrier somewhere else, so they are taken along.

use std::fmt::Debug;
use std::hash::Hash;

use glam::Vec3;

use super::bodies::BoundBodies;
use super::draw;
use super::engine::Engine;
use crate::correct::CorrectionOutcome;
use crate::correct::internals::{Access, Kinematics, Offset};
use crate::state::{Dim, EntityId};

impl<D: Dim, H: Copy + Debug + Eq + Hash> BoundBodies<D, H> {
    /// Where a body is, if it has passengers.
    pub(super) fn carrier_pose<E: Engine<Dim = D, Handle = H>>(
        &self,
        engine: &E,
        id: EntityId,
    ) -> Option<Kinematics> {
        engine
            .state(self.passengers.has_any(id).then(|| self.handle(id))??)
            .map(|state| Kinematics::of(&state))
    }

    /// Moves a carrier's passengers as it has just been moved from `start`.
    pub(super) fn bring_passengers<E: Engine<Dim = D, Handle = H>>(
        &mut self,
        engine: &mut E,
        carrier: EntityId,
        start: &Kinematics,
        outcome: Option<CorrectionOutcome>,
    ) {
        let has_moved = |end: &Kinematics| end.position != start.position || end.rotation != start.rotation;
        let Some(end) = self.carrier_pose(engine, carrier).filter(has_moved) else { return };
        let moved = |pose: Kinematics| pose.within(start).placed_in(&end);
        for id in self.passengers.aboard(carrier) {
            let Some(binding) = self.bindings.get_mut(&id) else { continue };
            // One that was free until now, and is about to be taken over, makes a leap of its own.
            if binding.last.is_some() && binding.carrier.is_none() {
                continue;
            }
            let goal = engine.next_pose(binding.handle).and_then(|_| binding.after_step(engine, self.dt));
            binding.with_view(engine, &mut self.writes, |_, view| {
                let mut body = Access::about(view, Vec3::ZERO);
                body.set_pose(&moved(body.local));
                if let Some(goal) = goal.map(moved) {
                    body.move_to(goal.position);
                    body.turn_to(goal.rotation);
                }
            });
            if outcome == Some(CorrectionOutcome::Snap) {
                binding.outcome = outcome;
            }
        }
    }

    /// Notes the seat of a passenger that changes owner. It is taken along no more, so its place on a carrier that
    /// changes owner too could not be told afterwards.
    pub(super) fn keep_seat<E: Engine<Dim = D, Handle = H>>(
        &mut self,
        engine: &E,
        id: EntityId,
    ) -> Option<()> {
        let pose_of = |id| Some(Kinematics::of(&engine.state(self.handle(id)?)?));
        let seat = pose_of(id)?.within(&pose_of(self.bindings.get(&id)?.carrier?)?);
        self.bindings.get_mut(&id)?.seat.get_or_insert(seat);
        Some(())
    }

    /// Draws a body with another carrier or with none, from where it is drawn now.
    pub(super) fn change_carrier<E: Engine<Dim = D, Handle = H>>(
        &mut self,
        engine: &E,
        id: EntityId,
        carrier: Option<EntityId>,
    ) -> Option<()> {
        self.bindings.get(&id).filter(|binding| binding.carrier != carrier)?;
        let before = draw::alone(&self.bindings, engine, id)?.drawn;
        let binding = self.bindings.get_mut(&id)?;
        binding.carrier = carrier;
        binding.glide = Offset::default();
        let after = draw::alone(&self.bindings, engine, id)?.drawn;
        let binding = self.bindings.get_mut(&id)?;
        binding.glide = Offset::between(&after.shifted(binding.center), &before.shifted(binding.center));
        Some(())
    }
}
