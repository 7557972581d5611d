//! Finds out whether a body that was made kinematic is a link, for an engine that cannot say.

use std::time::Duration;

use super::binding::Binding;
use super::engine::Engine;
use crate::correct::BodyKind;
use crate::correct::internals::{Access, Kinematics, Offset, Probe};
use crate::state::{Dim, NetworkApplyContext};

impl<D: Dim, H: Copy> Binding<D, H> {
    /// Keeps a body that may be a link dynamic for the coming step, in which it makes its move all the same.
    /// Returns whether it does.
    pub fn begin_probe<E: Engine<Dim = D, Handle = H>>(
        &mut self,
        engine: &mut E,
        context: &NetworkApplyContext,
    ) -> bool {
        if !self.is_unproven {
            return false;
        }
        let (Some(state), Some(goal)) = (engine.state(self.handle), self.after_step(engine, context.dt))
        else {
            return false;
        };
        self.is_unproven = false;
        let probe = engine.edit(self.handle, |body| {
            if body.kind() != BodyKind::KinematicPosition || !body.set_kinematic(false) {
                return Probe::Idle;
            }
            let mut body = Access::new(body);
            let (goal, seconds) = (goal.shifted(body.center), context.dt.as_secs_f32().max(1e-3));
            let way = Offset::between(&body.local, &goal);
            let moving =
                Kinematics { linear: way.position / seconds, angular: way.rotation / seconds, ..goal };
            self.true_state = Some(moving.shifted(-body.center).to_state(&state));
            body.set_kinematic(true, context);
            body.set_pose(&goal);
            body.probe
        });
        self.probe = probe.unwrap_or_default();
        self.true_state.is_some()
    }

    /// Makes the body kinematic again, unless the last step showed it to be a link.
    pub fn end_probe<E: Engine<Dim = D, Handle = H>>(&mut self, engine: &mut E, dt: Duration) {
        let context = NetworkApplyContext::new(Duration::ZERO, dt);
        let Some(state) = self.true_state.take() else {
            self.probe = self.probe.after(dt.as_secs_f32());
            return;
        };
        let ended = engine.edit(self.handle, |body| {
            let resumed = Access::new(body).resume(self.probe, &context);
            let (probe, is_dynamic) = (resumed.probe, resumed.is_dynamic());
            // Its velocities count if it is let go before its next step.
            let was_kinematic = body.set_kinematic(false);
            body.set_linear_velocity(state.linear_velocity);
            body.set_angular_velocity(state.angular_velocity);
            body.set_kinematic(was_kinematic || probe == Probe::Idle);
            self.is_unproven = is_dynamic && probe == Probe::Idle;
            probe
        });
        self.probe = ended.unwrap_or_default();
    }
}
