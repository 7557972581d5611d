use serde::{Deserialize, Serialize};

/// A player's controls. The default is neutral.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "[i8; 3]", into = "[i8; 3]")]
pub struct Input {
    pub stick: [i8; 2],
    pub jump: bool,
    pub crouch: bool,
}

impl Input {
    pub const FULL_TILT: i8 = 100;
}

impl From<Input> for [i8; 3] {
    fn from(Input { stick: [x, y], jump, crouch }: Input) -> Self {
        [x, y, i8::from(jump) | i8::from(crouch) << 1]
    }
}

impl From<[i8; 3]> for Input {
    fn from([x, y, buttons]: [i8; 3]) -> Self {
        Self { stick: [x, y], jump: buttons & 1 != 0, crouch: buttons & 2 != 0 }
    }
}
