//! Motion that the built-in scenes lack: players at a keyboard, and small games with untidy updates.

use fastrand::Rng;
use snapwire::json::Item;
use snapwire::{Attributes, D2, D3, MoverNetState, Timestamp};

use crate::replay::Trace;

const STEP: f32 = 0.008;
const STEPS_PER_TICK: usize = 4;

#[derive(Default)]
struct Player {
    position: [f32; 3],
    velocity: [f32; 3],
    /// The tangent of a quarter of the heading, which gives a quaternion without any sine.
    heading: f32,
    turn_rate: f32,
    wish: [f32; 2],
}

/// Six players who dodge, aim and jump about a walled arena with some slopes.
pub fn arena() -> Trace {
    let mut rng = Rng::with_seed(1);
    let mut players: [Player; 6] = Default::default();
    let tick = |tick: u64| {
        let captured_at = Timestamp::from_millis(tick as i64 * 32);
        let item = |(index, player): (usize, &mut Player)| {
            (0..STEPS_PER_TICK).for_each(|_| player.step(&mut rng));
            Item::new(format!("player{index}"), tick, captured_at, player.state(), Attributes::default())
        };
        players.iter_mut().enumerate().map(item).collect()
    };
    Trace((0..10_000).map(tick).collect())
}

impl Player {
    fn step(&mut self, rng: &mut Rng) {
        let mut either_way = || rng.f32() * 2.0 - 1.0;
        let (wish, flick, tremor) = ([either_way(), either_way()], either_way(), either_way());
        if rng.f32() < 0.025 {
            self.wish = if rng.f32() < 0.15 { [0.0; 2] } else { wish.map(|axis| axis * 10.0) };
        }
        if rng.f32() < 0.04 {
            self.turn_rate = if rng.f32() < 0.2 { 0.0 } else { 1.5 * flick * flick * flick };
        }
        self.heading += self.turn_rate * (1.0 + tremor) * STEP;
        if self.heading.abs() > 1.0 {
            self.heading = -1.0 / self.heading;
        }
        let (grounded, on_slope) = (self.position[2] <= self.floor(), self.position[0] > 10.0);
        for axis in 0..2 {
            self.velocity[axis] +=
                (self.wish[axis] - self.velocity[axis]) * STEP * if grounded { 8.0 } else { 1.0 };
            if self.position[axis].abs() > 15.0 && self.position[axis] * self.velocity[axis] > 0.0 {
                self.velocity[axis] = 0.0;
            }
        }
        self.velocity[2] = match grounded {
            true if rng.f32() < 0.012 => 6.0,
            true if on_slope => 0.4 * self.velocity[0],
            true => 0.0,
            false => self.velocity[2] - 16.0 * STEP,
        };
        (0..3).for_each(|axis| self.position[axis] += self.velocity[axis] * STEP);
        self.position[2] = self.position[2].max(self.floor());
    }

    fn floor(&self) -> f32 {
        0.4 * (self.position[0] - 10.0).max(0.0)
    }

    fn state(&self) -> MoverNetState<D3> {
        let (square, [x, y, z]) = (self.heading * self.heading, self.velocity);
        let rotation = [0.0, 0.0, 2.0 * self.heading, 1.0 - square].map(|part| part / (1.0 + square));
        let mut state = MoverNetState::new(self.position, rotation);
        state.velocity = Some(self.velocity);
        if self.position[2] > self.floor() {
            (state.fall_velocity, state.air_velocity) = ([0.0, 0.0, z], [x, y, 0.0]);
        }
        state
    }
}

/// The same players in a 2D game that is seen from the side.
pub fn side_view(scene: &Trace) -> Trace {
    let flatten = |item: &Item| {
        let (mover, side) = (item.state.mover::<D3>()?, |[x, _, z]: [f32; 3]| [x, z]);
        let mut flat = MoverNetState::<D2>::new(side(mover.position), 0.0);
        (flat.fall_velocity, flat.air_velocity) = (side(mover.fall_velocity), side(mover.air_velocity));
        flat.velocity = mover.velocity.map(side);
        Some(Item::new(item.name.clone(), 0, item.captured_at, flat, Attributes::default()))
    };
    Trace(scene.0.iter().map(|items| items.iter().filter_map(flatten).collect()).collect())
}

/// A few of a scene's entities at a time, each left out of some ticks, and stamped with a frame time that is
/// up to two steps later than its physics.
pub fn untidy(scene: &Trace) -> Trace {
    const GROUP: usize = 7;
    let mut rng = Rng::with_seed(2);
    let names: Vec<&str> = scene.0.first().into_iter().flatten().map(|item| &*item.name).collect();
    let (mut ticks, mut offset) = (Vec::new(), 0);
    for group in names.chunks(GROUP).take(12) {
        for frames in scene.0.windows(3).step_by(2) {
            let Some(stamp) = frames[2].first().map(|item| item.captured_at.as_micros() + offset) else {
                continue;
            };
            let (frame, mut items) = (&frames[rng.usize(..3)], Vec::new());
            for (index, name) in group.iter().enumerate() {
                if let Some(item) = frame.iter().find(|item| item.name == *name).filter(|_| rng.f32() < 0.7) {
                    items.push(Item::new(
                        format!("thing{index}"),
                        0,
                        Timestamp::from_micros(stamp),
                        item.state,
                        Attributes::default(),
                    ));
                }
            }
            ticks.push(items);
        }
        offset = ticks.iter().rev().flatten().next().map_or(0, |item| item.captured_at.as_micros());
    }
    Trace(ticks)
}
