//! What a room does with its entities. A method that takes a state finds it in the given row.

use snapwire::room::Spawn;
use snapwire::{Config, NetState, Payload, Sender};
use wasm_bindgen::prelude::*;

use super::owning::entity_methods;
use super::room::Room;
use crate::convert::argument::{Argument, arg};
use crate::convert::entity::shared;
use crate::convert::error::Result;
use crate::convert::fields::set_each;
use crate::convert::object::{ToJs, array};
use crate::convert::options::{Options, apply};
use crate::convert::payload::payload;
use crate::convert::rows;
use crate::settings::room::following;

type NewSpawn = fn(String, NetState) -> Spawn;

const LIFETIMES: [(&str, NewSpawn); 3] =
    [("persistent", Spawn::persistent), ("scene", Spawn::scene), ("transient", Spawn::transient)];

entity_methods!(Room);

#[wasm_bindgen]
impl Room {
    pub fn entity(&self, id: JsValue) -> Result<JsValue> {
        Ok(self.end.entity(arg!(id).entity()?).map(shared).to_js())
    }

    pub fn find(&self, name: JsValue) -> Result<JsValue> {
        Ok(self.end.find(&arg!(name).text()?).map(|entity| entity.id()).to_js())
    }

    pub fn ids(&self) -> JsValue {
        array(self.end.entities().map(|entity| entity.id()))
    }

    pub fn spawn(&mut self, now: JsValue, name: JsValue, options: JsValue) -> Result<JsValue> {
        let state = rows::given().state();
        let spawn = Options::read(arg!(options), |options| {
            let new = options.get("lifetime")?.map_or(Ok(LIFETIMES[0].1), |it| it.choice(&LIFETIMES))?;
            let name = arg!(name).text()?;
            let mut spawn = new(name.clone(), state);
            let data = options.optional("data", payload)?;
            if let Some(fields) = options.get("fields")? {
                if let Some(object) = self.merge(&name, &fields, data)? {
                    spawn = spawn.with_fields_and_data(object);
                }
            } else if let Some(data) = data {
                spawn = spawn.with_data(data);
            }
            apply!(options, spawn {
                "description" => with_description(payload),
                "ownershipTimer" => with_ownership_timer(Argument::duration),
            });
            Ok(spawn)
        })?;
        Ok(self.end.spawn(arg!(now).time()?, spawn)?.to_js())
    }

    /// A spawn takes its fields and data as one JSON object. A sender checks the fields and writes that.
    fn merge(&self, name: &str, fields: &Argument, data: Option<Payload>) -> Result<Option<Payload>> {
        let mut sender =
            Sender::new("room", &Config::json().with_fields(self.fields.clone().unwrap_or_default()))?;
        let id = sender.spawn(name)?;
        set_each(fields, &mut |name, value| value.map_or(Ok(()), |it| Ok(sender.set_field(id, name, it)?)))?;
        sender.set_data(id, data.clone())?;
        Ok(sender.fields(id).map(|fields| fields.merged_with(data.as_ref())).transpose()?.flatten())
    }

    pub fn remove(&mut self, id: JsValue) -> Result {
        Ok(self.end.remove(arg!(id).entity()?)?)
    }

    pub fn grab(&mut self, id: JsValue) -> Result {
        Ok(self.end.grab(arg!(id).entity()?)?)
    }

    pub fn release(&mut self, id: JsValue) -> Result {
        Ok(self.end.release(arg!(id).entity()?)?)
    }

    pub fn take(&mut self, id: JsValue) -> Result {
        Ok(self.end.take(arg!(id).entity()?)?)
    }

    pub fn set_locked(&mut self, id: JsValue, locked: JsValue) -> Result {
        Ok(self.end.set_locked(arg!(id).entity()?, arg!(locked).flag()?)?)
    }

    pub fn set_state(&mut self, id: JsValue, now: JsValue) -> Result {
        Ok(self.end.set_state(arg!(id).entity()?, arg!(now).time()?, rows::given().state())?)
    }

    pub fn attach(&mut self, id: JsValue, now: JsValue, parent: JsValue) -> Result {
        let (id, parent) = (arg!(id).entity()?, arg!(parent).entity()?);
        Ok(self.end.attach(id, arg!(now).time()?, parent, rows::given().state())?)
    }

    pub fn detach(&mut self, id: JsValue, now: JsValue) -> Result {
        Ok(self.end.detach(arg!(id).entity()?, arg!(now).time()?, rows::given().state())?)
    }

    pub fn set_input(&mut self, id: JsValue, input: JsValue) -> Result {
        Ok(self.end.set_input(arg!(id).entity()?, arg!(input).optional(payload)?)?)
    }

    pub fn set_following(&mut self, id: JsValue, how: JsValue) -> Result {
        Ok(self.end.set_following(arg!(id).entity()?, following(&Argument::new("following", how))?)?)
    }
}
