use std::fmt::Display;

use snapwire::fields::Schema;
use snapwire::{EntityId, Event};
use wasm_bindgen::prelude::*;

use super::replicas::replica_methods;
use super::updates::{Update, Updates};
use crate::convert::argument::arg;
use crate::convert::entity::replica;
use crate::convert::error::{Result, Thrown};
use crate::convert::fields::names;
use crate::convert::object::{ToJs, array, object};
use crate::convert::options::Options;
use crate::convert::rows::{self, Row};
use crate::settings::stream;

#[wasm_bindgen]
pub struct Receiver {
    pub(crate) end: snapwire::Receiver,
    /// By the last packet.
    updated: Vec<EntityId>,
}

replica_methods!(Receiver);

#[wasm_bindgen]
impl Receiver {
    #[wasm_bindgen(constructor)]
    pub fn new(options: JsValue) -> Result<Self> {
        let config = Options::read(arg!(options), stream::config)?;
        Ok(Self { end: snapwire::Receiver::new(&config)?, updated: Vec::new() })
    }

    fn receiver(&self) -> &snapwire::Receiver {
        &self.end
    }

    fn receiver_mut(&mut self) -> &mut snapwire::Receiver {
        &mut self.end
    }

    pub fn receive(&mut self, now: JsValue, packet: JsValue) -> Result<JsValue> {
        self.updated.clear();
        let received = self.end.receive(arg!(now).time()?, &arg!(packet).bytes()?)?;
        self.updated.extend(received.updated().map(|entity| entity.id()));
        let events = received.events().to_vec();
        let items = received.refused().iter().map(|error| refused(error));
        let refusals: Vec<_> =
            items.chain(received.refused_fields().iter().map(|error| refused(error))).collect();
        Ok(array(events.iter().filter_map(|it| event(it, self.end.schema())).chain(refusals)))
    }

    pub fn publish_updated(&self) -> usize {
        let updated = self.updated.iter().filter_map(|&id| self.end.entity(id));
        rows::publish(updated.map(|entity| {
            Row::of_state(entity.state()).with_id(entity.id()).with_time(entity.captured_at().as_millis_f64())
        }))
    }

    pub fn forget(&mut self, id: JsValue) -> Result<bool> {
        Ok(self.end.forget(arg!(id).entity()?))
    }

    pub fn sender_name(&self) -> JsValue {
        self.end.sender_name().to_js()
    }

    pub fn last_heard(&self) -> JsValue {
        self.end.last_heard().to_js()
    }

    pub fn to_local(&self, time: JsValue) -> Result<f64> {
        Ok(self.end.to_local(arg!(time).time()?).as_millis_f64())
    }
}

fn event(event: &Event, schema: Option<&Schema>) -> Option<JsValue> {
    Some(match event {
        Event::Spawned(id) => object! { "type": "spawned", "id": id },
        Event::Removed { id, name, reason, .. } => {
            object! { "type": "removed", "id": id, "name": name, "reason": reason }
        }
        Event::Input { id, input, .. } => object! { "type": "input", "id": id, "input": input },
        Event::Fields { id, changed, .. } => {
            object! { "type": "fields", "id": id, "changed": names(schema, *changed) }
        }
        Event::Restarted => object! { "type": "restarted" },
        _ => return None,
    })
}

fn refused(error: &dyn Display) -> JsValue {
    object! { "type": "refused", "error": JsValue::from(Thrown::new(error)) }
}
