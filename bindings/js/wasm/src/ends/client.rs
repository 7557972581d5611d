use std::iter::from_fn;

use snapwire::endpoint::ClientEvent;
use wasm_bindgen::prelude::*;

use super::replicas::replica_methods;
use super::ticks::tick_methods;
use super::updates::{Update, Updates};
use crate::convert::argument::{Argument, arg};
use crate::convert::entity::{refusal, replica};
use crate::convert::error::{Result, Thrown};
use crate::convert::fields::{command, names, set_each};
use crate::convert::object::{ToJs, array, object};
use crate::convert::options::Options;
use crate::convert::payload::{self, unsent};
use crate::settings::endpoint::{Protocol, protocol};

#[wasm_bindgen]
pub struct Client {
    pub(crate) end: snapwire::endpoint::Client,
    pub(crate) protocol: Protocol,
}

replica_methods!(Client);
tick_methods!(Client);

#[wasm_bindgen]
impl Client {
    #[wasm_bindgen(constructor)]
    pub fn new(options: JsValue) -> Result<Self> {
        let protocol = Options::read(arg!(options), protocol)?;
        Ok(Self { end: snapwire::endpoint::Client::new(&protocol.config)?, protocol })
    }

    fn receiver(&self) -> &snapwire::Receiver {
        self.end.receiver()
    }

    fn receiver_mut(&mut self) -> &mut snapwire::Receiver {
        self.end.receiver_mut()
    }

    pub fn receive(&mut self, now: JsValue, packet: JsValue) -> Result {
        Ok(self.end.receive(arg!(now).time()?, &arg!(packet).bytes()?)?)
    }

    pub fn poll_events(&mut self) -> JsValue {
        let events = from_fn(|| self.end.poll_event()).filter_map(|event| {
            Some(match event {
                ClientEvent::Joined => object! { "type": "joined" },
                ClientEvent::Spawned(id) => object! { "type": "spawned", "id": id },
                ClientEvent::Fields { id, changed, .. } => {
                    object! { "type": "fields", "id": id, "changed": names(self.protocol.fields.as_ref(), changed) }
                }
                ClientEvent::Message(message) => object! { "type": "message", "message": message },
                ClientEvent::Removed { id, name, reason, .. } => {
                    object! { "type": "removed", "id": id, "name": name, "reason": reason }
                }
                ClientEvent::Left { reason, undelivered, .. } => object! {
                    "type": "left", "reason": reason, "refusal": refusal(&reason), "undelivered": array(undelivered),
                },
                _ => return None,
            })
        });
        array(events)
    }

    pub fn is_connected(&self) -> bool {
        self.end.is_connected()
    }

    pub fn set_command(&mut self, command: JsValue) -> Result {
        set_each(&arg!(command), &mut |name, value| {
            let unset =
                || Thrown::wrong_argument(&format_args!("command.{name} must have a value, but is null"));
            Ok(self.end.set_command(name, value.ok_or_else(unset)?)?)
        })
    }

    pub fn command(&self) -> JsValue {
        command(&self.protocol.commands, self.end.command())
    }

    pub fn controls(&self, id: JsValue) -> Result<bool> {
        Ok(self.end.controls(arg!(id).entity()?))
    }

    pub fn set_view_delay(&mut self, delay: JsValue) -> Result {
        self.end.set_view_delay(arg!(delay).optional(Argument::duration)?);
        Ok(())
    }

    pub fn set_view_fraction(&mut self, fraction: JsValue) -> Result {
        Ok(self.end.set_view_fraction(arg!(fraction).float()?)?)
    }

    pub fn send(&mut self, message: JsValue, options: JsValue) -> Result {
        self.end.send(&payload::message(message, options)?).map_err(unsent)
    }

    pub fn leave(&mut self) {
        self.end.leave();
    }
}
