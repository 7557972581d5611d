//! What comes back of a state, and what is refused.

use fastrand::Rng;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use snapwire::{
    Config, D2, D3, Field, MoverNetState, NetState, Problem, Profile, RigidBodyNetState, SendError,
    Timestamp, VelocityPrecision,
};

use crate::support::*;

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_state_comes_back_within_any_profile(seed: u64, start in -(1i64 << 51)..1 << 51) {
        let rng = &mut Rng::with_seed(seed);
        let profile = random::profile(rng);
        let in_json = [Config::json().with_rounding(profile), Config::json()];
        for config in versions(profile).into_iter().chain(in_json) {
            let mut pair = Pair::new(&config.clone().with_nonce(1));
            pair.now = Timestamp::from_micros(start);
            let entities = pair.spawn_many(5);
            for _ in 0..8 {
                // The last entity keeps changing its kind.
                let states = [0, 1, 2, 3, rng.u8(..5)].map(|kind| random::state(rng, &profile, kind));
                entities.iter().zip(states).for_each(|(&entity, state)| pair.set(entity, state));
                pair.step();
                for (index, state) in states.iter().enumerate() {
                    let replica = pair.receiver.find(&index.to_string()).unwrap();
                    assert_alike(state, replica.state(), config.profile());
                }
                pair.now += ms(1 << rng.u8(..12));
            }
        }
    }

    #[test]
    fn capture_times_come_back_within_an_eighth_of_a_millisecond(
        times in prop::array::uniform4(-(1i64 << 52)..=1 << 52),
    ) {
        in_every_format(|config| {
            let (mut pair, entity) = Pair::with_entity(&config, standing(-1.0));
            for (x, time) in (0u8..).zip(times) {
                pair.sender.set_state(entity, Timestamp::from_micros(time), moving(x.into())).unwrap();
                pair.step();
                assert!(pair.receiver.find("a").unwrap().captured_at().as_micros().abs_diff(time) <= 125);
                assert_eq!(pair.x("a"), f32::from(x));
            }
        });
    }
}

#[test]
fn zero_and_the_identity_are_exact_at_every_bit_width() {
    let rests: [NetState; 4] = [
        RigidBodyNetState::<D2>::default().into(),
        MoverNetState::<D2>::default().into(),
        RigidBodyNetState::<D3>::default().into(),
        MoverNetState::<D3>::default().into(),
    ];
    for bits in 1..=22 {
        let step = 4.3 / f64::from(1 << bits);
        let velocity = VelocityPrecision::Step(step);
        let profile = Profile::new(step, step.min(0.5), velocity, velocity).unwrap();
        for config in versions(profile).into_iter().chain([Config::json().with_rounding(profile)]) {
            for (kind, rest) in (0..).zip(rests) {
                let (mut pair, entity) = Pair::with_entity(&config, random::flight(kind, 1.0, 0.0));
                pair.set(entity, rest);
                pair.spawn("new", rest);
                pair.step();
                assert_eq!(pair.receiver.entities().filter(|entity| *entity.state() == rest).count(), 2);
            }
        }
    }
}

fn refusal(result: Result<(), SendError>) -> (Field, Problem) {
    let Err(SendError::State(error)) = result else { panic!("expected a refusal, got {result:?}") };
    assert_eq!(error.entity, "a");
    (error.field, error.problem)
}

#[test]
fn a_value_beyond_the_range_is_an_error_and_the_limit_itself_arrives() {
    let fine = VelocityPrecision::Step(1e-4);
    let profile = Profile::new(1e-4, 1e-3, VelocityPrecision::Half, fine).unwrap();
    let states = [
        (Field::Position, standing as fn(f32) -> _),
        (Field::LinearVelocity, |value| standing(0.0).with_velocities([0.0, value, 0.0], [0.0; 3])),
        (Field::AngularVelocity, |value| standing(0.0).with_velocities([0.0; 3], [0.0, 0.0, value])),
    ];
    for config in versions(profile) {
        let (mut pair, entity) = Pair::with_entity(&config, standing(1.0));
        for (field, state) in states {
            let found = refusal(pair.sender.set_state(entity, pair.now, state(1e6)));
            let (named, Problem::OutOfRange { limit }) = found else { panic!("{found:?}") };
            assert_eq!(named, field);
            for sign in [1.0, -1.0, 1.0] {
                let at_limit = state(sign * limit as f32);
                pair.set(entity, at_limit);
                let beyond = state(sign * (limit as f32).next_up());
                assert_eq!(refusal(pair.sender.set_state(entity, pair.now, beyond)), found);
                pair.settle();
                assert_alike(&at_limit.into(), pair.receiver.find("a").unwrap().state(), Some(profile));
            }
        }
    }
}

#[test]
fn a_value_that_is_not_finite_is_named_and_the_other_entities_still_go_out() {
    in_every_format(|config| {
        let (mut pair, entity) = Pair::with_entity(&config, standing(1.0));
        for bad in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
            let mover = |spoil: fn(&mut MoverNetState<D2>, f32)| {
                let mut mover = MoverNetState::default();
                spoil(&mut mover, bad);
                NetState::from(mover)
            };
            for (field, state) in [
                (Field::Position, standing(bad).into()),
                (Field::Rotation, RigidBodyNetState::<D3>::new([0.0; 3], [bad, 0.0, 0.0, 1.0]).into()),
                (Field::LinearVelocity, standing(0.0).with_velocities([bad; 3], [0.0; 3]).into()),
                (Field::AngularVelocity, standing(0.0).with_velocities([0.0; 3], [bad; 3]).into()),
                (Field::Rotation, mover(|mover, bad| mover.rotation = bad)),
                (Field::FallVelocity, mover(|mover, bad| mover.fall_velocity[1] = bad)),
                (Field::AirVelocity, mover(|mover, bad| mover.air_velocity[0] = bad)),
                (Field::Velocity, mover(|mover, bad| mover.velocity = Some([0.0, bad]))),
            ] {
                let found = refusal(pair.sender.set_state(entity, pair.now, state));
                assert_eq!(found, (field, Problem::NotFinite));
            }
        }
        let no_rotation = RigidBodyNetState::<D3>::new([0.0; 3], [0.0; 4]);
        assert_eq!(refusal(pair.sender.set_state(entity, pair.now, no_rotation)).1, Problem::NotARotation);
        let never = Timestamp::from_micros(i64::MAX);
        assert_eq!(refusal(pair.sender.set_state(entity, never, moving(2.0))).0, Field::CapturedAt);
        let message = pair.sender.set_state(entity, pair.now, standing(f32::NAN)).unwrap_err().to_string();
        assert_eq!(message, r#"entity "a": position (p) is not finite"#);

        pair.spawn("b", standing(1e6));
        pair.settle();
        assert_eq!((pair.x("a"), pair.x("b")), (1.0, 1e6));
    });
}
