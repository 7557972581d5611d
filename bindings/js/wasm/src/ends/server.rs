use std::iter::from_fn;

use snapwire::endpoint::ServerEvent;
use snapwire::{D2, D3};
use wasm_bindgen::prelude::*;

use super::owning::{entity_methods, sending_methods};
use super::ticks::tick_methods;
use crate::convert::argument::{Argument, arg};
use crate::convert::error::Result;
use crate::convert::fields::command;
use crate::convert::object::{ToJs, array, object};
use crate::convert::options::Options;
use crate::convert::payload::{self, payload, unsent};
use crate::convert::rows;
use crate::settings::endpoint::{Protocol, protocol};

#[wasm_bindgen]
pub struct Server {
    pub(crate) end: snapwire::endpoint::Server<String>,
    pub(crate) protocol: Protocol,
}

entity_methods!(Server);
sending_methods!(Server);
tick_methods!(Server);

#[wasm_bindgen]
impl Server {
    #[wasm_bindgen(constructor)]
    pub fn new(options: JsValue) -> Result<Self> {
        let protocol = Options::read(arg!(options), protocol)?;
        Ok(Self { end: snapwire::endpoint::Server::new(&protocol.config)?, protocol })
    }

    fn sender(&self) -> &snapwire::Sender {
        self.end.sender()
    }

    pub fn receive(&mut self, address: JsValue, now: JsValue, packet: JsValue) -> Result {
        Ok(self.end.receive(arg!(address).text()?, arg!(now).time()?, &arg!(packet).bytes()?)?)
    }

    pub fn poll_transmit(&mut self, now: JsValue) -> Result<JsValue> {
        let now = arg!(now).time()?;
        let packets = from_fn(|| self.end.poll_transmit(now));
        Ok(array(packets.map(|(address, packet)| object! { "address": address, "packet": &*packet })))
    }

    pub fn poll_events(&mut self) -> JsValue {
        array(from_fn(|| self.end.poll_event()).filter_map(|event| {
            Some(match event {
                ServerEvent::Joined(peer) => object! { "type": "joined", "peer": peer },
                ServerEvent::Message { peer, message, .. } => {
                    object! { "type": "message", "peer": peer, "message": message }
                }
                ServerEvent::Left { peer, reason, entities, undelivered, .. } => object! {
                    "type": "left",
                    "peer": peer,
                    "reason": reason,
                    "entities": array(entities),
                    "undelivered": array(undelivered),
                },
                _ => return None,
            })
        }))
    }

    pub fn close(&mut self) {
        self.end.close();
    }

    pub fn is_closed(&self) -> bool {
        self.end.is_closed()
    }

    pub fn peers(&self) -> JsValue {
        array(self.end.peers())
    }

    pub fn address(&self, peer: JsValue) -> Result<JsValue> {
        Ok(self.end.address(arg!(peer).peer()?).to_js())
    }

    pub fn disconnect(&mut self, peer: JsValue) -> Result {
        Ok(self.end.disconnect(arg!(peer).peer()?)?)
    }

    pub fn command(&self, peer: JsValue) -> Result<JsValue> {
        Ok(command(&self.protocol.commands, self.end.command(arg!(peer).peer()?)))
    }

    pub fn controller(&self, id: JsValue) -> Result<JsValue> {
        Ok(self.end.controller(arg!(id).entity()?).to_js())
    }

    pub fn set_controller(&mut self, id: JsValue, peer: JsValue) -> Result {
        Ok(self.end.set_controller(arg!(id).entity()?, arg!(peer).optional(Argument::peer)?)?)
    }

    pub fn set_state(&mut self, id: JsValue) -> Result {
        Ok(self.end.set_state(arg!(id).entity()?, rows::given().state())?)
    }

    pub fn set_description(&mut self, id: JsValue, description: JsValue) -> Result {
        Ok(self.end.set_description(arg!(id).entity()?, arg!(description).optional(payload)?)?)
    }

    pub fn set_parent(&mut self, id: JsValue, parent: JsValue) -> Result {
        Ok(self.end.set_parent(arg!(id).entity()?, arg!(parent).optional(Argument::entity)?)?)
    }

    pub fn view_time(&self, peer: JsValue) -> Result<JsValue> {
        Ok(self.end.view_time(arg!(peer).peer()?).to_js())
    }

    pub fn publish_pose_at(&self, id: JsValue, time: JsValue, is_2d: bool) -> Result {
        let (id, time) = (arg!(id).entity()?, arg!(time).time()?);
        if is_2d {
            rows::publish_pose(Some(self.end.pose_at::<D2>(id, time)?));
        } else {
            rows::publish_pose(Some(self.end.pose_at::<D3>(id, time)?));
        }
        Ok(())
    }

    pub fn send(&mut self, peer: JsValue, message: JsValue, options: JsValue) -> Result {
        self.end.send(arg!(peer).peer()?, &payload::message(message, options)?).map_err(unsent)
    }

    pub fn broadcast(&mut self, message: JsValue, options: JsValue) -> Result {
        self.end.broadcast(&payload::message(message, options)?).map_err(unsent)
    }
}
