use std::ops::{Deref, DerefMut};

use snapwire::{D2, D3, bind};
use wasm_bindgen::prelude::*;

use super::bound::{bound_methods, corrector_option};
use super::dimension::{ByDimension, either, for_engine};
use super::engine::{EngineBridge, JsEngine};
use crate::convert::argument::arg;
use crate::convert::error::{Result, Thrown};
use crate::convert::object::ToJs;
use crate::convert::rows;
use crate::ends::room::Room;
use crate::ends::updates::{Update, Updates};

#[wasm_bindgen]
pub struct RoomBinding {
    bridge: EngineBridge,
    scale: f32,
    binding: ByDimension<bind::RoomBinding<D2, u32>, bind::RoomBinding<D3, u32>>,
}

bound_methods!(RoomBinding, deref, deref_mut);

#[wasm_bindgen]
impl RoomBinding {
    #[wasm_bindgen(constructor)]
    pub fn new(bridge: EngineBridge, scale: f32, options: JsValue) -> Result<Self> {
        let corrector = corrector_option(options)?;
        let binding = for_engine!(bridge, bind::RoomBinding::new(bridge.follower(corrector, scale)?));
        Ok(Self { bridge, scale, binding })
    }

    pub fn bind(&mut self, room: &Room, id: JsValue, body: u32) -> Result {
        let id = room.end.entity(arg!(id).entity()?).ok_or(snapwire::room::RoomError::UnknownEntity)?.id();
        either!(&mut self.binding, it => it.bind(&room.end, &mut JsEngine::new(&self.bridge), id, body));
        Ok(())
    }

    pub fn unbind(&mut self, id: JsValue) -> Result<Option<u32>> {
        let id = arg!(id).entity()?;
        Ok(either!(&mut self.binding, it => it.unbind(&mut JsEngine::new(&self.bridge), id)))
    }

    pub fn apply_last_event(&mut self, room: &Room) {
        if let Some(event) = &room.event {
            either!(&mut self.binding, it => it.apply(&mut JsEngine::new(&self.bridge), event));
        }
    }

    pub fn correct(&mut self, room: &mut Room, now: JsValue, dt: JsValue) -> Result {
        let (now, dt) = (arg!(now).time()?, arg!(dt).duration()?);
        either!(&mut self.binding, it => it.correct(&mut room.end, &mut JsEngine::new(&self.bridge), now, dt));
        Ok(())
    }

    pub fn finish_step(&mut self, room: &mut Room, now: JsValue) -> Result {
        let now = arg!(now).time()?;
        either!(&mut self.binding, it => {
            let engine = JsEngine::new(&self.bridge);
            it.finish_step(&engine);
            Ok(it.capture(&mut room.end, &engine, now)?)
        })
    }

    pub fn unbound(&self, room: &Room) -> Updates {
        let update = |(id, context)| Some(Update { id, state: room.end.entity(id)?.state()?, context });
        either!(&self.binding, it => it.unbound().filter_map(update).collect())
    }
}
