//! Snapshots whose velocities are zero although the body moves.

use rapier3d::prelude::*;
use snapwire::correct::{Forecast, History, Interpolation};
use snapwire::{D2, NetworkApplyContext, RigidBodyNetState};

use crate::rig::{Rig, WEIGHTLESS, cube, dynamic_at, millis};

#[test]
fn a_low_send_rate_is_not_taken_for_speed() {
    for follower in [History::new(WEIGHTLESS).into(), Forecast::new(WEIGHTLESS).into()] {
        let body = dynamic_at([0.0, 0.0, 5.0]).linvel(Vector::X * 2.0);
        let mut rig = Rig::new(WEIGHTLESS).with(body, cube(), follower);
        (rig.sends_velocities, rig.send_interval) = (false, millis(300));
        rig.run(2.0);
        let error = rig.run(3.0);
        assert!(error < 0.02, "{error}");
    }
}

#[test]
fn a_body_that_is_put_elsewhere_is_not_thought_to_fly_on() {
    for follower in [History::new(WEIGHTLESS).into(), Forecast::new(WEIGHTLESS).into()] {
        let mut rig = Rig::new(WEIGHTLESS).with(dynamic_at([0.0, 0.0, 5.0]), cube(), follower);
        rig.run(0.3);
        rig.owner_body().set_translation(Vector::new(1.0, 0.0, 5.0), true);
        for _ in 0..60 {
            rig.step();
            assert!(rig.drawn().x < 1.05, "{}", rig.drawn());
        }
        assert!(rig.error() < 0.03);
    }
}

#[test]
fn interpolation_does_not_slide_across_a_leap() {
    let mut interpolation = Interpolation::<D2>::new();
    let mut x = 0.0;
    for now in (0..2000).step_by(10) {
        let sent = now / 50 * 50;
        let state =
            RigidBodyNetState::new([sent as f32 / 1000.0 + if sent < 1000 { 0.0 } else { 20.0 }, 0.0], 0.0);
        let mut ctx = NetworkApplyContext::new(millis(now - sent + 50), millis(10));
        ctx.captured_at = Some(millis(sent).into());
        x = interpolation.sample(&state, &ctx).unwrap().position[0];
        assert!(x < 1.1 || (20.9..22.1).contains(&x), "{x} at {now} ms");
    }
    assert!(x > 21.7);
}
