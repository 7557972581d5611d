use snapwire::{D2, D3, EntityId, SendError};
use wasm_bindgen::prelude::*;

use super::engine::EngineBridge;
use super::simulation::{JsSimulation, SimulationBridge};
use crate::convert::argument::arg;
use crate::convert::error::Result;
use crate::ends::server::Server;

#[wasm_bindgen]
pub struct ServerBinding {
    bridge: EngineBridge,
    binding: snapwire::bind::ServerBinding<u32>,
}

#[wasm_bindgen]
impl ServerBinding {
    #[wasm_bindgen(constructor)]
    pub fn new(bridge: EngineBridge) -> Self {
        Self { bridge, binding: snapwire::bind::ServerBinding::new() }
    }

    pub fn add_body(&mut self, server: &Server, id: JsValue, body: u32) -> Result {
        self.binding.add_body(spawned(server, id)?, body);
        Ok(())
    }

    pub fn add_mover(&mut self, server: &Server, id: JsValue) -> Result {
        self.binding.add_mover(spawned(server, id)?);
        Ok(())
    }

    pub fn body(&self, id: JsValue) -> Result<Option<u32>> {
        Ok(self.binding.handle(arg!(id).entity()?))
    }

    pub fn step(&mut self, server: &mut Server, game: &SimulationBridge) -> Result {
        let Server { end, protocol } = server;
        Ok(if self.bridge.is_2d() {
            self.binding.step(end, &mut JsSimulation::<D2>::new(game, &self.bridge, protocol))
        } else {
            self.binding.step(end, &mut JsSimulation::<D3>::new(game, &self.bridge, protocol))
        }?)
    }
}

/// The binding would take an unknown entity for one that was despawned, and destroy its body.
fn spawned(server: &Server, id: JsValue) -> Result<EntityId> {
    let id = arg!(id).entity()?;
    Ok(server.end.sender().name(id).map(|_| id).ok_or(SendError::UnknownEntity)?)
}
