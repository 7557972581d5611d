use snapwire::{D2, D3, bind};
use wasm_bindgen::prelude::*;

use super::bound::bound_methods;
use super::dimension::{ByDimension, either, for_engine};
use super::engine::{EngineBridge, JsEngine};
use super::simulation::{JsSimulation, SimulationBridge};
use super::stream_binding::events;
use crate::convert::argument::arg;
use crate::convert::error::{Result, Thrown};
use crate::convert::object::ToJs;
use crate::convert::options::Options;
use crate::convert::rows;
use crate::ends::client::Client;
use crate::settings::endpoint::prediction;

#[wasm_bindgen]
pub struct ClientBinding {
    bridge: EngineBridge,
    scale: f32,
    binding: ByDimension<bind::ClientBinding<D2, u32>, bind::ClientBinding<D3, u32>>,
}

bound_methods!(ClientBinding, replicas, replicas_mut);

#[wasm_bindgen]
impl ClientBinding {
    #[wasm_bindgen(constructor)]
    pub fn new(bridge: EngineBridge, scale: f32, options: JsValue) -> Result<Self> {
        let (corrector, settings) =
            Options::read(arg!(options), |options| Ok((options.get("corrector")?, prediction(options)?)))?;
        let binding = for_engine!(
            bridge,
            bind::ClientBinding::new(bridge.follower(corrector, scale)?).with_prediction(settings)
        );
        Ok(Self { bridge, scale, binding })
    }

    pub fn step(&mut self, client: &mut Client, game: &SimulationBridge) {
        let Client { end, protocol } = client;
        either!(&mut self.binding, it => it.step(end, &mut JsSimulation::new(game, &self.bridge, protocol)));
    }

    pub fn events(&self) -> JsValue {
        either!(&self.binding, it => events(it.replicas()))
    }

    pub fn fields(&self, client: &Client, id: JsValue) -> Result<JsValue> {
        let id = arg!(id).entity()?;
        Ok(either!(&self.binding, it => it.fields(&client.end, id)).to_js())
    }

    pub fn is_predicted(&self, id: JsValue) -> Result<bool> {
        let id = arg!(id).entity()?;
        Ok(either!(&self.binding, it => it.is_predicted(id)))
    }

    pub fn replayed_ticks(&self) -> u32 {
        either!(&self.binding, it => it.replayed_ticks())
    }

    pub fn clear(&mut self) {
        either!(&mut self.binding, it => it.clear(&mut JsEngine::new(&self.bridge)));
    }
}
