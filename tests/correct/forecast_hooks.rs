//! Hooks that are installed in a forecast, and so run through a `Follower`.

use std::fmt::Debug;
use std::panic::{RefUnwindSafe, UnwindSafe};

use rapier3d::prelude::*;
use snapwire::correct::{CorrectionOutcome, ErrorBand, Follower, Forecast, ForecastHooks};
use snapwire::{D2, D3, NetworkApplyContext};

use crate::rig::{State, WEIGHTLESS, dynamic_at, millis, state_at, tick_of};

/// Aims at 7, never leaves the body alone, and gives it the number of its calls as a velocity.
#[derive(Clone, Default)]
struct Counting {
    calls: f32,
}

impl ForecastHooks<D3> for Counting {
    fn extrapolate(&mut self, _: &State, _: State, _: &NetworkApplyContext) -> State {
        state_at([7.0, 0.0, 0.0])
    }

    fn judge(&mut self, _: &State, _: &State, _: ErrorBand, _: &NetworkApplyContext) -> ErrorBand {
        ErrorBand::Correct
    }

    fn correct(&mut self, local: &State, target: &State, _: State, _: f32, _: &NetworkApplyContext) -> State {
        self.calls += 1.0;
        local.with_velocities([target.position[0], self.calls, 0.0], [0.0; 3])
    }
}

fn ctx() -> NetworkApplyContext {
    NetworkApplyContext::new(millis(50), tick_of(60))
}

/// The velocity that one call gives a body which is at the hooks' target.
fn velocity_after(follower: &mut Follower<D3>) -> Vector {
    let mut body = dynamic_at([7.0, 0.0, 0.0]).build();
    follower.correct(&mut body, &state_at([7.0, 0.0, 0.0]), &ctx());
    body.linvel()
}

#[test]
fn each_clone_has_its_own_hooks_which_outlast_a_reset() {
    let mut first = Follower::from(Forecast::new(WEIGHTLESS).with_hooks(Counting::default()));
    assert_eq!(velocity_after(&mut first), Vector::new(7.0, 1.0, 0.0));
    let mut second = first.clone();
    assert_eq!(velocity_after(&mut first).y, 2.0);
    first.reset();
    assert_eq!(velocity_after(&mut first).y, 3.0);
    assert_eq!(velocity_after(&mut second).y, 2.0);

    for enabled in [false, true] {
        second.forecast_mut().unwrap().set_enabled(enabled);
        assert_eq!(velocity_after(&mut second).y.round(), if enabled { 3.0 } else { 0.0 });
    }
    second.forecast_mut().unwrap().set_hooks(());
    assert_eq!(velocity_after(&mut second), Vector::ZERO);
}

#[test]
fn installed_hooks_choose_the_target_unless_others_are_lent() {
    let mut forecast = Forecast::new(WEIGHTLESS).with_hooks(Counting::default());
    let (mut body, state) = (dynamic_at([0.0; 3]).build(), state_at([0.0; 3]));
    assert_eq!(forecast.correct_with_hooks(&mut body, &state, &ctx(), &mut ()), CorrectionOutcome::None);
    assert_eq!(forecast.correct(&mut body, &state, &ctx()), CorrectionOutcome::Blend);
    assert_eq!(forecast.target().unwrap().position, [7.0, 0.0, 0.0]);
}

#[test]
fn a_forecast_keeps_its_auto_traits() {
    fn check<T: Clone + Debug + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe>() {}
    check::<Forecast<D2>>();
    check::<Forecast<D3>>();
}
