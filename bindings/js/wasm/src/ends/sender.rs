use std::iter::from_fn;

use snapwire::{Format, Recipient, SendError, Timestamp};
use wasm_bindgen::prelude::*;

use super::owning::{entity_methods, sending_methods};
use crate::convert::argument::{Argument, arg, entity_id};
use crate::convert::error::{Result, Thrown};
use crate::convert::object::{ToJs, array, object, to_js};
use crate::convert::options::Options;
use crate::convert::payload::payload;
use crate::convert::rows::{self, Row};
use crate::settings::stream;

#[wasm_bindgen]
pub struct Sender {
    end: snapwire::Sender,
}

entity_methods!(Sender);
sending_methods!(Sender);

#[wasm_bindgen]
impl Sender {
    #[wasm_bindgen(constructor)]
    pub fn new(name: JsValue, options: JsValue) -> Result<Self> {
        let config = Options::read(arg!(options), stream::config)?;
        Ok(Self { end: snapwire::Sender::new(&arg!(name).text()?, &config)? })
    }

    fn sender(&self) -> &snapwire::Sender {
        &self.end
    }

    pub fn add_peer(&mut self, options: JsValue) -> Result<JsValue> {
        let (name, format) = Options::read(arg!(options), |options| {
            let format = |given: &Argument| given.choice(&[("binary-v1", Format::Binary)]);
            Ok((options.optional("name", Argument::text)?, options.optional("format", format)?))
        })?;
        let peer = match (name, format) {
            (None, None) => self.end.add_peer(),
            (Some(name), None) => self.end.add_named_peer(&name),
            (None, Some(format)) => self.end.add_peer_with_format(format),
            (Some(_), Some(_)) => {
                return Err(Thrown::wrong_argument(&"a peer has a name or a format, not both"));
            }
        };
        Ok(peer?.to_js())
    }

    pub fn remove_peer(&mut self, peer: JsValue) -> Result {
        Ok(self.end.remove_peer(arg!(peer).peer()?)?)
    }

    pub fn set_state(&mut self, id: JsValue, now: JsValue) -> Result {
        Ok(self.end.set_state(arg!(id).entity()?, arg!(now).time()?, rows::given().state())?)
    }

    /// Sets the states in the batch. One that is refused keeps no other from being set, and the error is the first.
    pub fn set_states(&mut self, now: JsValue, count: usize) -> Result {
        let now = arg!(now).time()?;
        rows::with_batch(count, |rows| {
            let mut outcome = Ok(());
            for row in rows {
                if let Err(error) = self.set_row(now, row) {
                    outcome = outcome.and(Err(error));
                }
            }
            outcome
        })
    }

    #[inline(always)]
    fn set_row(&mut self, now: Timestamp, row: &Row) -> Result {
        let id = match entity_id(row.id) {
            Some(id) => id,
            None => Argument::new("id", row.id.into()).entity()?,
        };
        Ok(match row.body_3d() {
            Some(body) => self.end.set_state(id, now, body),
            None => self.end.set_state(id, now, row.state()),
        }?)
    }

    pub fn set_description(&mut self, id: JsValue, description: JsValue) -> Result {
        let description = arg!(description).optional(payload)?;
        self.edit(id, |attributes| attributes.description = description)
    }

    pub fn set_parent(&mut self, id: JsValue, parent: JsValue) -> Result {
        let name = |parent| self.end.name(parent).map(String::from).ok_or(SendError::UnknownEntity);
        let parent = arg!(parent).optional(Argument::entity)?.map(name).transpose()?;
        self.edit(id, |attributes| attributes.parent = parent)
    }

    pub fn set_ownership(&mut self, id: JsValue, ownership: JsValue) -> Result {
        Options::read(arg!(ownership), |options| {
            let (owner, epoch) = (options.require("owner")?.text()?, options.require("epoch")?.integer()?);
            Ok((owner, epoch, options.optional("holder", Argument::text)?))
        })
        .and_then(|ownership| self.edit(id, |it| (it.owner, it.epoch, it.holder) = ownership))
    }

    fn edit(&mut self, id: JsValue, change: impl FnOnce(&mut snapwire::Attributes)) -> Result {
        let id = arg!(id).entity()?;
        let mut attributes = self.end.attributes(id).ok_or(SendError::UnknownEntity)?.clone();
        change(&mut attributes);
        Ok(self.end.set_attributes(id, &attributes)?)
    }

    pub fn set_holder(&mut self, id: JsValue, holder: JsValue) -> Result {
        Ok(self.end.set_holder(arg!(id).entity()?, arg!(holder).optional(Argument::text)?.as_deref())?)
    }

    pub fn set_input(&mut self, id: JsValue, input: JsValue) -> Result {
        Ok(self.end.set_input(arg!(id).entity()?, arg!(input).optional(payload)?)?)
    }

    pub fn receive(&mut self, peer: JsValue, now: JsValue, packet: JsValue) -> Result {
        Ok(self.end.receive(arg!(peer).peer()?, arg!(now).time()?, &arg!(packet).bytes()?)?)
    }

    pub fn poll_transmit(&mut self, now: JsValue) -> Result<JsValue> {
        let now = arg!(now).time()?;
        let packets = from_fn(|| self.end.poll_transmit(now));
        Ok(array(packets.map(|(peer, packet)| object! { "peer": peer, "packet": &*packet })))
    }

    pub fn is_acknowledged(&self, peer: JsValue) -> Result<bool> {
        Ok(self.end.is_acknowledged(arg!(peer).peer()?))
    }
}

#[wasm_bindgen]
pub fn recipient_of(packet: JsValue) -> Result<JsValue> {
    Ok(Recipient::of(&arg!(packet).bytes()?).to_js())
}

to_js! {
    Recipient, |recipient| match recipient {
        Recipient::Sender => "sender",
        Recipient::Receiver => "receiver",
        _ => "application",
    };
}
