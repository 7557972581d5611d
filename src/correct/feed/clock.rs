//! The replica's simulated time, which stands still while a paused game passes a `dt` of zero.

use crate::state::NetworkApplyContext;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SimulatedClock {
    /// In seconds, like the others.
    pub now: f64,
    /// The time since the last tick.
    pub elapsed: f32,
    last_dt: f64,
    /// The last pause: when it was, and how far the contexts' clock went on meanwhile.
    paused_at: f64,
    paused_for: f64,
}

impl SimulatedClock {
    /// `dt` is the step to come in some loops, and the step just made in others. The time that the ages say
    /// has passed tells which. It is slewed by clock sync, so it only chooses between the two.
    pub fn advance(&mut self, ctx: &NetworkApplyContext, by_ages: Option<f64>) {
        // Bounded, so that one absurd step doesn't cost the clock its precision.
        let dt = ctx.dt.as_secs_f64().min(3600.0);
        let last_dt = std::mem::replace(&mut self.last_dt, dt);
        let is_past_step = dt > 0.0
            && last_dt > 0.0
            && by_ages.is_some_and(|seen| (seen - dt).abs() < (seen - last_dt).abs());
        let elapsed = if is_past_step { dt } else { last_dt };
        self.now += elapsed;
        self.elapsed = elapsed as f32;
        if let Some(seen) = by_ages.filter(|_| elapsed == 0.0) {
            let so_far = if self.paused_at == self.now { self.paused_for } else { 0.0 };
            self.paused_at = self.now;
            self.paused_for = (so_far + seen).max(0.0);
        }
    }

    /// How much of a snapshot's age the world stood still for.
    pub fn paused_within(&self, age: f64) -> f64 {
        (age - (self.now - self.paused_at)).min(self.paused_for).max(0.0)
    }
}
