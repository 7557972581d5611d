use std::ops::{Deref, DerefMut};

use js_sys::Function;
use snapwire::bind::{self, BindingEvent};
use snapwire::{D2, D3};
use wasm_bindgen::prelude::*;

use super::bound::{bound_methods, corrector_option};
use super::dimension::{ByDimension, either, for_engine};
use super::engine::{EngineBridge, JsEngine};
use crate::convert::argument::arg;
use crate::convert::entity::replica;
use crate::convert::error::{Result, Thrown};
use crate::convert::object::{ToJs, array, object};
use crate::convert::rows;
use crate::ends::receiver::Receiver;
use crate::ends::updates::{Update, Updates};

#[wasm_bindgen]
pub struct StreamBinding {
    bridge: EngineBridge,
    scale: f32,
    binding: ByDimension<bind::StreamBinding<D2, u32>, bind::StreamBinding<D3, u32>>,
}

bound_methods!(StreamBinding, deref, deref_mut);

#[wasm_bindgen]
impl StreamBinding {
    #[wasm_bindgen(constructor)]
    pub fn new(bridge: EngineBridge, scale: f32, options: JsValue) -> Result<Self> {
        let corrector = corrector_option(options)?;
        let binding = for_engine!(bridge, bind::StreamBinding::new(bridge.follower(corrector, scale)?));
        Ok(Self { bridge, scale, binding })
    }

    /// `create` takes an entity and gives its body, if any. It does not throw.
    pub fn correct(
        &mut self,
        receiver: &mut Receiver,
        now: JsValue,
        dt: JsValue,
        create: &Function,
    ) -> Result {
        let (now, dt) = (arg!(now).time()?, arg!(dt).duration()?);
        let create = |entity: snapwire::Entity| {
            Some(create.call1(&JsValue::UNDEFINED, &replica(entity)).ok()?.as_f64()? as u32)
        };
        either!(&mut self.binding, it => {
            it.correct(&mut receiver.end, &mut JsEngine::new(&self.bridge), now, dt, |_, entity| create(entity));
        });
        Ok(())
    }

    pub fn events(&self) -> JsValue {
        either!(&self.binding, it => events(it))
    }

    pub fn finish_step(&mut self) {
        either!(&mut self.binding, it => it.finish_step(&JsEngine::new(&self.bridge)));
    }

    pub fn unbound(&self, receiver: &Receiver) -> Updates {
        let update = |(id, context)| Some(Update { id, state: *receiver.end.entity(id)?.state(), context });
        either!(&self.binding, it => it.unbound().filter_map(update).collect())
    }

    pub fn clear(&mut self) {
        either!(&mut self.binding, it => it.clear(&mut JsEngine::new(&self.bridge)));
    }
}

pub fn events<D: snapwire::Dim>(binding: &bind::StreamBinding<D, u32>) -> JsValue {
    array(binding.events().iter().filter_map(|&event| match event {
        BindingEvent::Shown(id) => Some(object! { "type": "shown", "id": id }),
        BindingEvent::DataChanged(id) => Some(object! { "type": "data", "id": id, "data": binding.data(id) }),
        BindingEvent::Removed(id) => Some(object! { "type": "removed", "id": id }),
        _ => None,
    }))
}
