//! A JavaScript character as a [`Mover`]. `src/physics/mover.ts` is the other side.

use snapwire::correct::Mover;
use snapwire::{MoverNetState, NetState};
use wasm_bindgen::prelude::*;

use crate::convert::error::{Result, Thrown};
use crate::convert::rows::{self, Numbers, Space};
use crate::ends::updates::Updates;

#[wasm_bindgen]
extern "C" {
    pub type MoverBridge;

    /// Returns whether it has written the character as the given row.
    #[wasm_bindgen(method)]
    fn read(this: &MoverBridge) -> bool;
    #[wasm_bindgen(method)]
    fn change(this: &MoverBridge, change: MoverChange, numbers: &[f32]);
}

#[wasm_bindgen]
#[derive(Clone, Copy)]
pub enum MoverChange {
    Position,
    Rotation,
    FallVelocity,
    AirVelocity,
    Crouching,
    Displacement,
}

#[wasm_bindgen]
pub fn correct_mover(bridge: MoverBridge, updates: &Updates, index: usize) -> Result<String> {
    let outcome = updates.get(index).and_then(|update| match &update.state {
        NetState::Mover2(state) => {
            Some(snapwire::correct::correct_mover(&mut JsMover::read(bridge)?, state, &update.context))
        }
        NetState::Mover3(state) => {
            Some(snapwire::correct::correct_mover(&mut JsMover::read(bridge)?, state, &update.context))
        }
        _ => None,
    });
    Ok(outcome.ok_or_else(|| Thrown::wrong_argument(&"the update is not of a mover"))?.to_string())
}

/// A character is read once, which is enough since the crate reads nothing after it has written.
pub struct JsMover<D: Space> {
    bridge: MoverBridge,
    state: MoverNetState<D>,
}

impl<D: Space> JsMover<D> {
    pub fn read(bridge: MoverBridge) -> Option<Self> {
        bridge.read().then(|| Self { bridge, state: rows::given().mover() })
    }
}

impl<D: Space> Mover for JsMover<D> {
    type Dim = D;

    fn position(&self) -> D::Vector {
        self.state.position
    }

    fn rotation(&self) -> D::Rotation {
        self.state.rotation
    }

    fn fall_velocity(&self) -> D::Vector {
        self.state.fall_velocity
    }

    fn air_velocity(&self) -> D::Vector {
        self.state.air_velocity
    }

    fn is_crouching(&self) -> bool {
        self.state.crouching
    }

    fn velocity(&self) -> Option<D::Vector> {
        self.state.velocity
    }

    fn set_position(&mut self, position: D::Vector) {
        self.bridge.change(MoverChange::Position, position.as_slice());
    }

    fn set_rotation(&mut self, rotation: D::Rotation) {
        self.bridge.change(MoverChange::Rotation, rotation.as_slice());
    }

    fn set_fall_velocity(&mut self, velocity: D::Vector) {
        self.bridge.change(MoverChange::FallVelocity, velocity.as_slice());
    }

    fn set_air_velocity(&mut self, velocity: D::Vector) {
        self.bridge.change(MoverChange::AirVelocity, velocity.as_slice());
    }

    fn set_crouching(&mut self, crouching: bool) {
        self.bridge.change(MoverChange::Crouching, &[crouching.into()]);
    }

    fn set_external_displacement(&mut self, displacement: D::Vector) {
        self.bridge.change(MoverChange::Displacement, displacement.as_slice());
    }
}
