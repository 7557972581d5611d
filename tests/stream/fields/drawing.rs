//! Reading fields at the time that a replica draws.

use std::f64::consts::{PI, TAU};

use snapwire::Timestamp;
use snapwire::fields::Value;

use super::*;
use crate::support::*;

#[test]
fn numbers_are_interpolated_and_the_rest_steps() {
    in_every_format_with_fields(|config| {
        let (mut pair, entity) = Pair::with_entity(&config, standing(0.0));
        let start = pair.now;
        for object in [
            r#"{"health":10,"fuel":1,"aim":3,"stick":{"x":0,"y":4},"goal":{"x":0,"y":0,"z":8}}"#,
            r#"{"health":20,"fuel":2,"aim":-3,"stick":{"x":4,"y":0},"goal":{"x":4,"y":0,"z":0},"alive":true}"#,
        ] {
            pair.sender.set_fields_and_data(entity, json(object).as_ref()).unwrap();
            pair.step();
        }
        let at = |name, time: Timestamp| replica(&pair).at(name, time);
        let quarter = start + TICK / 4;
        assert_eq!(at("fuel", quarter), Some(Value::Float(1.25)));
        assert_eq!(at("stick", quarter), Some(Value::Vector2([1.0, 3.0])));
        assert_eq!(at("goal", quarter), Some(Value::Vector3([1.0, 0.0, 6.0])));
        let Some(Value::Float(aim)) = at("aim", start + TICK * 3 / 4) else { panic!() };
        assert!((aim - (3.0 + 0.75 * (TAU - 6.0) - TAU)).abs() < 1e-9 && aim > -PI);
        assert_eq!((at("health", quarter), at("alive", quarter)), (Some(Value::Integer(10)), None));
        assert_eq!(at("fuel", start - TICK), Some(Value::Float(1.0)));
        assert_eq!(at("fuel", start + TICK * 9), Some(Value::Float(2.0)));
    });
}

#[test]
fn a_steady_change_is_drawn_steadily_over_a_bad_link() {
    in_every_format_with_fields(|config| {
        let fuel = schema().key::<f32>("fuel").unwrap();
        let mut pair = Pair::over(&config.with_send_rate(20.0), &network(50, 10, 0.03), 1);
        let (entity, mut drawn) = (pair.spawn("a", moving(0.0)), Vec::new());
        pair.run(10.0, |pair| {
            pair.set(entity, moving(pair.seconds()));
            pair.sender.set_field(entity, fuel, 100.0 * pair.seconds()).unwrap();
            let now = pair.now;
            let tick = pair.receiver.tick(now, TICK).filter(|_| now > Timestamp::from_millis(3000));
            drawn.extend(tick.map(|(entity, _)| entity.fields().drawn(fuel).unwrap()));
        });
        // The latest value stands still on two ticks of three.
        let steps: Vec<_> = drawn.windows(2).map(|pair| pair[1] - pair[0]).collect();
        let even = steps.iter().filter(|&&step| (step - 1.6).abs() < 0.4).count();
        assert!(even * 10 > steps.len() * 9 && steps.iter().all(|&step| step >= 0.0), "{steps:?}");
        assert!((0.05..0.25).contains(&(pair.seconds() - drawn.last().unwrap() / 100.0)));
    });
}

#[test]
fn a_change_after_a_long_rest_is_not_spread_over_the_rest() {
    in_every_format_with_fields(|config| {
        let fuel = schema().key::<f32>("fuel").unwrap();
        let (mut pair, entity) = Pair::with_entity(&config, standing(0.0));
        pair.sender.set_field(entity, fuel, 100.0).unwrap();
        pair.run(0.9, |pair| pair.receiver.tick(pair.now, TICK).for_each(drop));
        let changed_at = pair.now;
        pair.sender.set_field(entity, fuel, 0.0).unwrap();
        pair.step();
        assert_eq!(replica(&pair).at(fuel, changed_at - ms(100)), Some(100.0));
        assert!((1.0..99.0).contains(&replica(&pair).at(fuel, changed_at - ms(10)).unwrap()));
    });
}
