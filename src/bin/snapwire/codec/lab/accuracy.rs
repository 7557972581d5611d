//! Holds what a codec decodes against what it was given.

use std::collections::HashMap;

use anyhow::{Result, bail, ensure};
use snapwire::NetState;

use super::delivery::Delivery;
use super::ends::{Subject, slot};
use super::rows::{self, BODY2, BODY3, Groups, MOVER2, MOVER3};
use super::script::{Change, Tick};

/// The largest errors: on any one axis for vectors, and as an angle for rotations.
#[derive(Clone, Copy, Default, serde::Serialize)]
pub struct WorstError {
    pub position: f64,
    pub rotation: f64,
    pub linear_velocity: f64,
    pub angular_velocity: f64,
}

#[derive(Default)]
pub struct Accuracy {
    streams: Vec<Entities>,
    pub worst: WorstError,
    /// How many states were decoded.
    pub states: u64,
    /// How many were of an unknown entity, or of the wrong kind or flags.
    wrong: u64,
    /// The first entity whose fields or data did not come back as they were given.
    wrong_fields: Option<String>,
}

#[derive(Default)]
struct Entities {
    numbers: HashMap<String, u32>,
    all: Vec<Entity>,
}

#[derive(Default)]
struct Entity {
    name: String,
    given: NetState,
    decoded: NetState,
    fields: Delivery,
}

impl Accuracy {
    /// Notes what the encoder is about to be given.
    pub fn expect(&mut self, tick: &Tick) {
        let stream = slot(&mut self.streams, tick.stream.into());
        for change in &tick.changes {
            match change {
                Change::Spawn(entity, name) => {
                    stream.numbers.insert(name.clone(), *entity);
                    slot(&mut stream.all, *entity).name.clone_from(name);
                }
                Change::Despawn(entity) => drop(stream.numbers.remove(&stream.all[*entity as usize].name)),
                Change::Describe(entity, description) => {
                    stream.all[*entity as usize].fields.expect_data(description)
                }
            }
        }
        for new in &tick.records {
            stream.all[new.entity as usize].fields.expect_record(&new.record);
        }
        for update in &tick.updates {
            stream.all[update.entity as usize].given = update.state;
        }
    }

    /// Measures a decoded state. The link does not reorder, so it has to be the latest that was given.
    pub fn observe(&mut self, stream: usize, subject: Subject, state: &NetState) {
        let stream = &mut self.streams[stream];
        let number = match subject {
            Subject::Row { entity, .. } => Some(entity),
            Subject::Replica(entity) => stream.numbers.get(entity.name()).copied(),
        };
        self.states += 1;
        match number.and_then(|number| stream.all.get_mut(number as usize)) {
            Some(entity) => {
                entity.decoded = *state;
                self.wrong += u64::from(!self.worst.include(&entity.given, state));
                entity.fields.observe(subject);
                // The library may send large data after the motion, so its fields are checked later.
                if matches!(subject, Subject::Row { .. }) {
                    entity.check_fields(&mut self.wrong_fields);
                }
            }
            None => self.wrong += 1,
        }
    }

    /// Measures a tick that was sent without loss, with any update that the encoder chose to leave out.
    pub fn observe_whole(&mut self, tick: &Tick) {
        let stream = &self.streams[usize::from(tick.stream)];
        for update in &tick.updates {
            let entity = &stream.all[update.entity as usize];
            entity.check_fields(&mut self.wrong_fields);
            if update.state != NetState::Empty {
                self.wrong += u64::from(!self.worst.include(&update.state, &entity.decoded));
            }
        }
    }

    /// Once everything is acknowledged, a codec that repairs losses has delivered every entity's last fields.
    pub fn observe_end(&mut self) {
        for stream in &self.streams {
            let living = stream.numbers.values().map(|&number| &stream.all[number as usize]);
            for entity in living.filter(|entity| entity.fields.is_repaired()) {
                entity.check_fields(&mut self.wrong_fields);
            }
        }
    }

    pub fn check(&self) -> Result<()> {
        if let Some(name) = &self.wrong_fields {
            bail!("the fields or data of entity {name:?} did not come back as they were given");
        }
        ensure!(
            self.wrong == 0,
            "a state did not come back, or came back as another kind or with other flags"
        );
        Ok(())
    }
}

impl Entity {
    fn check_fields(&self, first_wrong: &mut Option<String>) {
        if !self.fields.is_current() {
            first_wrong.get_or_insert_with(|| self.name.clone());
        }
    }
}

impl WorstError {
    /// False if the states differ in more than their numbers.
    fn include(&mut self, given: &NetState, decoded: &NetState) -> bool {
        let (Some((flags, a)), Some((decoded_flags, b))) = (flatten(given), flatten(decoded)) else {
            return given == decoded;
        };
        let kind = rows::kind(given);
        let apart = |group: usize| {
            a[group]
                .iter()
                .zip(b[group])
                .map(|(&a, b)| (f64::from(a) - f64::from(b)).abs())
                .fold(0.0, f64::max)
        };
        let turn = match kind {
            Some(BODY3 | MOVER3) => angle_between(a[1], b[1]),
            _ => {
                let rest = apart(1) % std::f64::consts::TAU;
                rest.min(std::f64::consts::TAU - rest)
            }
        };
        let (linear, angular) = match kind {
            Some(BODY2 | BODY3) => (apart(2), apart(3)),
            _ => (apart(2).max(apart(3)).max(apart(4)), 0.0),
        };
        self.position = self.position.max(apart(0));
        self.rotation = self.rotation.max(turn);
        self.linear_velocity = self.linear_velocity.max(linear);
        self.angular_velocity = self.angular_velocity.max(angular);
        // Whether a mover's velocity is present is left out: a profile without velocities may drop it.
        kind == rows::kind(decoded)
            && (flags ^ decoded_flags) & rows::RESTING == 0
            && b.as_flattened().iter().all(|value| value.is_finite())
    }
}

fn flatten(state: &NetState) -> Option<(u8, Groups<f32>)> {
    rows::flatten::<BODY2>(state)
        .or_else(|| rows::flatten::<BODY3>(state))
        .or_else(|| rows::flatten::<MOVER2>(state))
        .or_else(|| rows::flatten::<MOVER3>(state))
}

/// By the chord, which unlike the dot product keeps its precision at small angles.
fn angle_between(a: [f32; 4], b: [f32; 4]) -> f64 {
    let length = |vector: [f64; 4]| vector.iter().map(|value| value * value).sum::<f64>().sqrt();
    let [a, b] = [a, b].map(|rotation| rotation.map(f64::from)).map(|q| q.map(|value| value / length(q)));
    let chord = |sign: f64| length(std::array::from_fn(|axis| a[axis] + sign * b[axis]));
    4.0 * (chord(1.0).min(chord(-1.0)) / 2.0).asin()
}
