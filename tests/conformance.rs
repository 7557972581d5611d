//! Blend correction against results measured by running gg-web-engine, whose `RigidBodyCorrection` and
//! `MoverCorrection` it matches. `SNAPWIRE_VECTORS` names another file of the same form.

use std::collections::BTreeSet;
use std::f64::consts::{PI, TAU};
use std::marker::PhantomData;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};
use snapwire::correct::{Body, BodyKind, Mover, MoverCorrection, RigidBodyCorrection};
use snapwire::{CorrectionTuning, D2, D3, Dim, NetworkApplyContext, SettingError};

#[test]
fn every_vector_matches() {
    let custom = std::env::var_os("SNAPWIRE_VECTORS").map(PathBuf::from);
    let bundled = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/vectors/correction.jsonl");
    let path = custom.as_ref().unwrap_or(&bundled);
    let text = std::fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let cases: Vec<Value> = (serde_json::Deserializer::from_str(&text).into_iter())
        .collect::<Result<_, _>>()
        .unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    assert!(!cases.is_empty(), "{} holds no case", path.display());
    if custom.is_none() {
        assert_eq!(cases.len(), 608);
    }

    let failures: Vec<String> = cases.iter().flat_map(differences).collect();
    assert!(failures.is_empty(), "{} differences:\n{}", failures.len(), failures.join("\n"));
    println!("{} cases match", cases.len());
}

#[test]
#[should_panic(expected = "read after a write")]
fn the_mock_catches_a_read_after_a_write() {
    let mut mock = Mock::<D2>::new(&json!({ "p": { "x": 0, "y": 0 } }), &json!("dynamic"));
    Body::set_position(&mut mock, [1.0, 2.0]);
    Body::position(&mock);
}

fn differences(case: &Value) -> Vec<String> {
    let actual = match case["dim"].as_u64() {
        Some(2) => run::<D2>(case),
        Some(3) => run::<D3>(case),
        _ => panic!("{}: dim must be 2 or 3", case["name"]),
    };
    let mut expected = case["expect"].clone();
    expected["writes"].as_array_mut().expect("a list of writes").sort_by_key(Value::to_string);
    let mut found = Vec::new();
    compare(case["name"].as_str().unwrap_or_default(), &actual, &expected, &mut found);
    found
}

fn run<D: Coded>(case: &Value) -> Value {
    let mut mock = Mock::<D>::new(&case["before"], &case["bodyType"]);
    let owner = Mock::<D>::new(&case["target"], &json!("dynamic"));
    let mut ctx = NetworkApplyContext::new(millis(&case["ctx"]["ageMs"]), millis(&case["ctx"]["dt"]));
    ctx.since_received = case["ctx"].get("sinceReceivedMs").map(millis);
    ctx.snap = case["ctx"]["snap"] == true;
    let tuning = tuning(&case["tuning"]).expect("a valid tuning");

    let (outcome, target) = if case["kind"] == "mover" {
        let state = MoverCorrection::capture(&owner);
        let outcome = MoverCorrection::correct_with_tuning(&mut mock, &state, &ctx, &tuning);
        (outcome, MoverCorrection::target_position(&state, ctx.age, &tuning))
    } else {
        let state = RigidBodyCorrection::capture(&owner);
        let outcome = RigidBodyCorrection::correct_with_tuning(&mut mock, &state, &ctx, &tuning);
        (outcome, RigidBodyCorrection::target_position(&state, ctx.age, &tuning))
    };
    json!({
        "outcome": outcome.to_string(),
        "targetPosition": target.encode(),
        "writes": mock.writes,
        "after": mock.state,
    })
}

/// The original treats a negative time as zero, which is all that a `Duration` can hold.
fn millis(value: &Value) -> Duration {
    Duration::from_secs_f64(value.as_f64().expect("a time").max(0.0) / 1000.0)
}

fn tuning(given: &Value) -> Result<CorrectionTuning, SettingError> {
    let default = CorrectionTuning::default();
    let number = |key, default| given.get(key).map_or(default, f32::decode);
    let time = |key, default| given.get(key).map_or(default, millis);
    default
        .with_extrapolate_max(time("extrapolateMaxMs", default.extrapolate_max()))
        .with_coast_max(time("coastMaxMs", default.coast_max()))
        .with_deadzone(number("deadzone", default.deadzone()))?
        .with_rotation_deadzone(number("rotationDeadzone", default.rotation_deadzone()))?
        .with_snap_distance(number("snapDistance", default.snap_distance()))?
        .with_position_gain(number("positionGain", default.position_gain()))?
        .with_velocity_gain(number("velocityGain", default.velocity_gain()))?
        .with_rotation_gain(number("rotationGain", default.rotation_gain()))
}

fn compare(path: &str, actual: &Value, expected: &Value, found: &mut Vec<String>) {
    let number = |value: &Value| value.as_f64().unwrap_or(f64::NAN);
    let matches = match expected {
        Value::Object(quaternion) if quaternion.contains_key("w") => [1.0, -1.0].iter().any(|sign| {
            quaternion.iter().all(|(axis, part)| (number(&actual[axis]) * sign - number(part)).abs() <= 1e-5)
        }),
        Value::Object(fields) => {
            return fields
                .iter()
                .for_each(|(key, field)| compare(&format!("{path}.{key}"), &actual[key], field, found));
        }
        Value::Number(_) if path.ends_with(".r") => {
            ((number(actual) - number(expected) + PI).rem_euclid(TAU) - PI).abs() <= 1e-4
        }
        Value::Number(_) => (number(actual) - number(expected)).abs() <= 1e-4,
        _ => actual == expected,
    };
    if !matches {
        found.push(format!("{path} is {actual}, not {expected}"));
    }
}

trait Codec: Sized {
    fn decode(value: &Value) -> Self;
    fn encode(self) -> Value;
}

impl Codec for f32 {
    fn decode(value: &Value) -> Self {
        value.as_f64().expect("a number") as f32
    }

    fn encode(self) -> Value {
        self.into()
    }
}

impl Codec for bool {
    fn decode(value: &Value) -> Self {
        value.as_bool().expect("a boolean")
    }

    fn encode(self) -> Value {
        self.into()
    }
}

const AXES: [&str; 4] = ["x", "y", "z", "w"];

impl<const N: usize> Codec for [f32; N] {
    fn decode(value: &Value) -> Self {
        std::array::from_fn(|axis| f32::decode(&value[AXES[axis]]))
    }

    fn encode(self) -> Value {
        AXES.into_iter().zip(self).collect()
    }
}

trait Coded: Dim<Vector: Codec, Rotation: Codec, Angular: Codec> {}
impl Coded for D2 {}
impl Coded for D3 {}

/// A body or mover that keeps its state in the vectors' own form, and records what is written.
struct Mock<D> {
    state: Value,
    kind: Value,
    writes: BTreeSet<&'static str>,
    dim: PhantomData<D>,
}

impl<D> Mock<D> {
    fn new(state: &Value, kind: &Value) -> Self {
        Self { state: state.clone(), kind: kind.clone(), writes: BTreeSet::new(), dim: PhantomData }
    }

    fn read<T: Codec>(&self, key: &str) -> T {
        assert!(self.writes.is_empty(), "{key} was read after a write to {:?}", self.writes);
        T::decode(&self.state[key])
    }

    fn write(&mut self, name: &'static str, key: &str, value: impl Codec) {
        self.writes.insert(name);
        self.state[key] = value.encode();
    }
}

macro_rules! properties {
    ($($getter:ident, $setter:ident: $type:ty = $key:literal, $name:literal;)*) => {$(
        fn $getter(&self) -> $type {
            self.read($key)
        }

        fn $setter(&mut self, value: $type) {
            self.write($name, $key, value);
        }
    )*};
}

impl<D: Coded> Body for Mock<D> {
    type Dim = D;

    properties! {
        position, set_position: D::Vector = "p", "position";
        rotation, set_rotation: D::Rotation = "r", "rotation";
        linear_velocity, set_linear_velocity: D::Vector = "lv", "linearVelocity";
        angular_velocity, set_angular_velocity: D::Angular = "av", "angularVelocity";
    }

    fn kind(&self) -> BodyKind {
        match self.kind.as_str() {
            Some("static") => BodyKind::Static,
            Some("dynamic") => BodyKind::Dynamic,
            Some("kinematic_pos") => BodyKind::KinematicPosition,
            Some("kinematic_vel") => BodyKind::KinematicVelocity,
            _ => panic!("unknown bodyType {}", self.kind),
        }
    }

    fn is_asleep(&self) -> bool {
        self.read("s")
    }

    fn sleep(&mut self) {
        self.write("sleep", "s", true);
    }

    fn wake(&mut self) {
        self.write("wakeUp", "s", false);
    }
}

impl<D: Coded> Mover for Mock<D> {
    type Dim = D;

    properties! {
        position, set_position: D::Vector = "p", "position";
        rotation, set_rotation: D::Rotation = "r", "rotation";
        fall_velocity, set_fall_velocity: D::Vector = "fv", "fallVelocity";
        air_velocity, set_air_velocity: D::Vector = "ahv", "airHorizontalVelocity";
        is_crouching, set_crouching: bool = "crouch", "isCrouching";
    }

    fn velocity(&self) -> Option<D::Vector> {
        self.state.get("v").map(|_| self.read("v"))
    }

    fn set_external_displacement(&mut self, displacement: D::Vector) {
        self.write("externalDisplacement", "externalDisplacement", displacement);
    }
}
