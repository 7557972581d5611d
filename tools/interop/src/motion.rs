//! The states that the drivers send.

use crate::values::{Kind, State, TICK};

pub const KINDS: [Kind; 5] = [Kind::Body3, Kind::Body2, Kind::Mover3, Kind::Mover2, Kind::Empty];

/// Entity `number` is thrown, tumbles, and rests for a while, over and over. The number decides its flags.
pub fn state_at(kind: Kind, number: usize, tick: u32) -> State {
    let offset = number as f32 * 0.73;
    let seconds = ((TICK * tick).as_secs_f32() + offset) % 3.0;
    let is_resting = seconds > 2.0;
    let flown = seconds.min(2.0);
    let is_3d = matches!(kind, Kind::Body3 | Kind::Mover3);
    let vector = |[x, y, z]: [f32; 3]| [x, y, if is_3d { z } else { 0.0 }];
    let rate = |parts: [f32; 3]| if is_resting { [0.0; 3] } else { vector(parts) };
    let (sin, cos) = (flown + offset).sin_cos();
    let pose = State {
        kind,
        position: vector([offset + 3.0 * flown, 9.8 * flown - 4.9 * flown * flown, -flown]),
        rotation: if is_3d { [0.48 * sin, 0.6 * sin, 0.64 * sin, cos] } else { [flown - 1.0, 0.0, 0.0, 0.0] },
        ..State::default()
    };
    let fall = 9.8 - 9.8 * flown;
    match kind {
        Kind::Empty => State::default(),
        Kind::Body2 | Kind::Body3 => State {
            velocity: rate([3.0, fall, -1.0]),
            spin: rate(if is_3d { [0.96, 1.2, 1.28] } else { [1.0, 0.0, 0.0] }),
            asleep: is_resting,
            kinematic: number % 7 == 3,
            locked_translation: [number % 6 == 5, false, false],
            locked_rotation: [false, false, number % 4 == 2],
            ..pose
        },
        Kind::Mover2 | Kind::Mover3 => State {
            velocity: rate([0.0, fall, 0.0]),
            air_velocity: rate([3.0, 0.0, -1.0]),
            measured_velocity: number.is_multiple_of(2).then(|| rate([3.0, fall, -1.0])),
            crouching: is_resting,
            ..pose
        },
    }
}
