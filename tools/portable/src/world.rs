//! Entities of every kind, moved only by operations that IEEE 754 rounds the same everywhere.

use std::array::from_fn;

use snapwire::{
    AxisLocks, D2, D3, EntityId, Message, MoverNetState, NetState, Payload, RigidBodyNetState, Sender,
    Timestamp,
};

use crate::fields;

/// More than version 2 codes at a time.
pub const COUNT: usize = 44;

pub struct World {
    things: Vec<Thing>,
    random: Random,
    /// Whether things have fields, and at times data that no packet holds.
    is_version_2: bool,
}

struct Thing {
    id: EntityId,
    position: [f32; 3],
    velocity: [f32; 3],
    rotation: [f32; 4],
    angle: f32,
    spin: [f32; 3],
    asleep: bool,
}

pub struct Random(pub u32);

impl Random {
    pub fn next(&mut self) -> u32 {
        self.0 = self.0.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        self.0 >> 8
    }

    pub fn vector(&mut self, reach: f32) -> [f32; 3] {
        from_fn(|_| (self.next() as f32 / 8_388_608.0 - 1.0) * reach)
    }

    /// Now and then a message of any sort. Some take many packets, whose pace is worked out in floats.
    pub fn message(&mut self, entity: Option<EntityId>) -> Option<Message> {
        let length = if self.next().is_multiple_of(8) { 3000 } else { 1 + self.next() % 40 };
        let message = Message::from_bytes(vec![self.next() as u8; length as usize]).unwrap();
        match self.next() % 24 {
            0 | 1 => Some(message),
            2 => Some(message.unreliable()),
            3 => Some(message.at_playback()),
            4 => entity.map(|entity| message.about(entity)),
            _ => None,
        }
    }
}

impl World {
    pub fn new(sender: &mut Sender, is_version_2: bool) -> Self {
        let mut random = Random(1);
        let things = (0..COUNT).map(|index| Thing::spawn(sender, index, &mut random)).collect();
        Self { things, random, is_version_2 }
    }

    pub fn step(&mut self, sender: &mut Sender, now: Timestamp, dt: f32) {
        for (index, thing) in self.things.iter_mut().enumerate() {
            let (id, number) = (thing.id, self.random.next());
            match number % 400 {
                0..4 => (thing.velocity, thing.spin) = (self.random.vector(12.0), self.random.vector(20.0)),
                4 | 5 => thing.asleep = !thing.asleep,
                6 => sender.teleport(id).unwrap(),
                7 => {
                    let data = format!(r#"{{"velocity":{:?}}}"#, thing.velocity);
                    sender.set_data(id, Some(Payload::from_json_text(&data).unwrap())).unwrap()
                }
                8..12 => {
                    sender.set_input(id, Payload::from_bytes(number.to_le_bytes().to_vec()).ok()).unwrap()
                }
                12 => sender.set_priority(id, 0.3 + thing.spin[0].abs()).unwrap(),
                13 => {
                    sender.despawn(id).unwrap();
                    *thing = Thing::spawn(sender, index, &mut self.random);
                }
                14 if self.is_version_2 && index % 8 == 0 => {
                    // It takes fragments, whose pace is worked out in floats.
                    let data = format!(r#"{{"map":"{}"}}"#, number.to_string().repeat(500));
                    sender.set_data(id, Some(Payload::from_json_text(&data).unwrap())).unwrap()
                }
                _ => {}
            }
            if !thing.asleep {
                thing.step(dt);
            }
            sender.set_state(thing.id, now, thing.state(index)).unwrap();
            if self.is_version_2 && index % 3 == 0 {
                fields::set(thing.velocity, thing.angle, number, |name, value| match value {
                    Some(value) => sender.set_field(thing.id, name, value).unwrap(),
                    None => sender.unset_field(thing.id, name).unwrap(),
                });
            }
        }
    }
}

impl Thing {
    fn spawn(sender: &mut Sender, index: usize, random: &mut Random) -> Self {
        let [x, y, z] = random.vector(400.0);
        Self {
            id: sender.spawn(&format!("thing{index}")).unwrap(),
            position: [x, y.abs() / 100.0, z],
            velocity: random.vector(6.0),
            rotation: [0.0, 0.0, 0.0, 1.0],
            angle: 0.0,
            spin: random.vector(4.0),
            asleep: false,
        }
    }

    fn step(&mut self, dt: f32) {
        let fall = self.velocity[1];
        self.velocity[1] = if self.position[1] < 0.0 { 0.8 * fall.abs() } else { fall - 9.81 * dt };
        self.position = from_fn(|axis| self.position[axis] + self.velocity[axis] * dt);
        self.spin = self.spin.map(|axis| axis / (1.0 + 0.5 * dt));
        self.angle += self.spin[2] * dt;
        let ([x, y, z, w], [a, b, c]) = (self.rotation, self.spin.map(|axis| axis * dt / 2.0));
        let turned = [
            x + a * w + b * z - c * y,
            y + b * w + c * x - a * z,
            z + c * w + a * y - b * x,
            w - a * x - b * y - c * z,
        ];
        let length = turned.iter().map(|part| part * part).sum::<f32>().sqrt();
        self.rotation = turned.map(|part| part / length);
    }

    fn state(&self, index: usize) -> NetState {
        let (velocity, spin) = if self.asleep { Default::default() } else { (self.velocity, self.spin) };
        let (flat, [vx, vy, vz]) = ([self.position[0], self.position[1]], velocity);
        match index % 8 {
            0..3 => {
                let mut body = RigidBodyNetState::<D3>::new(self.position, self.rotation);
                (body.kinematic, body.locks) = (index == 1, AxisLocks::new([index == 2; 3], [false; 3]));
                body.with_velocities(velocity, spin).with_asleep(self.asleep).into()
            }
            3 | 4 => {
                let body = RigidBodyNetState::<D2>::new(flat, self.angle);
                body.with_velocities([vx, vy], spin[2]).with_asleep(self.asleep).into()
            }
            5 => {
                let mut mover = MoverNetState::<D3>::new(self.position, self.rotation);
                (mover.fall_velocity, mover.air_velocity) = ([0.0, vy, 0.0], [vx, 0.0, vz]);
                (mover.crouching, mover.velocity) = (self.asleep, (index > 8).then_some(velocity));
                mover.into()
            }
            6 => {
                let mut mover = MoverNetState::<D2>::new(flat, self.angle);
                (mover.fall_velocity, mover.velocity) = ([0.0, vy], (index > 8).then_some([vx, vy]));
                mover.into()
            }
            _ => NetState::Empty,
        }
    }
}
