use snapwire::bind::BodySource;
use snapwire::{D2, D3};
use wasm_bindgen::prelude::*;

use super::dimension::{ByDimension, either, for_engine};
use super::engine::{EngineBridge, JsEngine};
use crate::convert::argument::arg;
use crate::convert::error::{Result, Thrown};
use crate::convert::options::Options;
use crate::convert::rows;
use crate::ends::updates::Updates;
use crate::settings::stream::units_per_metre;

#[wasm_bindgen]
pub struct Follower {
    bridge: EngineBridge,
    body: u32,
    follower: ByDimension<snapwire::correct::Follower<D2>, snapwire::correct::Follower<D3>>,
}

#[wasm_bindgen]
impl Follower {
    #[wasm_bindgen(constructor)]
    pub fn new(bridge: EngineBridge, body: u32, options: JsValue) -> Result<Self> {
        let (corrector, scale) = Options::read(arg!(options), |options| {
            Ok((options.get("corrector")?, units_per_metre(options)?))
        })?;
        Ok(Self { follower: for_engine!(bridge, bridge.follower(corrector, scale)?), bridge, body })
    }

    pub fn correct(&mut self, updates: &Updates, index: usize) -> Result<String> {
        let unsuited =
            || Thrown::wrong_argument(&"the update is not of a rigid body of the engine's dimensions");
        let update = updates.get(index).ok_or_else(unsuited)?;
        either!(&mut self.follower, follower => {
            let state = update.state.body().ok_or_else(unsuited)?;
            let mut body = JsEngine::new(&self.bridge).body(self.body).ok_or_else(gone)?;
            Ok(follower.correct(&mut body, &state, &update.context).to_string())
        })
    }

    pub fn finish_step(&mut self) {
        either!(&mut self.follower, follower => {
            if let Some(forecast) = follower.forecast_mut() {
                JsEngine::new(&self.bridge).report_contacts(self.body, forecast);
            }
        });
    }

    pub fn publish_pose(&self) -> Result {
        either!(&self.follower, follower => {
            let body = JsEngine::new(&self.bridge).body(self.body).ok_or_else(gone)?;
            rows::publish_pose(Some(follower.pose(&body)))
        });
        Ok(())
    }

    pub fn reset(&mut self) {
        either!(&mut self.follower, follower => follower.reset());
    }
}

fn gone() -> Thrown {
    Thrown::new(&"the body is no longer in the engine")
}
