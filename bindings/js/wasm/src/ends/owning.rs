//! The methods that a sender, a server and a room have alike.

use snapwire::{Interest, Visibility};

use crate::convert::argument::Argument;
use crate::convert::error::Result;
use crate::convert::options::Options;

/// What all three can do to an entity that they own. The class keeps its end in `end`.
macro_rules! entity_methods {
    ($class:ident) => {
        #[wasm_bindgen]
        impl $class {
            pub fn set_fields(&mut self, id: JsValue, fields: JsValue) -> Result {
                let id = arg!(id).entity()?;
                $crate::convert::fields::set_each(&arg!(fields), &mut |name, value| match value {
                    Some(value) => Ok(self.end.set_field(id, name, value)?),
                    None => Ok(self.end.unset_field(id, name)?),
                })
            }

            pub fn set_data(&mut self, id: JsValue, data: JsValue) -> Result {
                Ok(self.end.set_data(arg!(id).entity()?, arg!(data).optional(payload)?)?)
            }

            pub fn teleport(&mut self, id: JsValue) -> Result {
                Ok(self.end.teleport(arg!(id).entity()?)?)
            }

            pub fn set_priority(&mut self, id: JsValue, priority: JsValue) -> Result {
                Ok(self.end.set_priority(arg!(id).entity()?, arg!(priority).float()?)?)
            }

            pub fn set_mtu(&mut self, peer: JsValue, mtu: JsValue) -> Result {
                Ok(self.end.set_mtu(arg!(peer).peer()?, arg!(mtu).size()?)?)
            }
        }
    };
}

/// What a sender and a server have besides. The class also has a method `sender`.
macro_rules! sending_methods {
    ($class:ident) => {
        #[wasm_bindgen]
        impl $class {
            pub fn spawn(&mut self, name: JsValue) -> Result<JsValue> {
                Ok(self.end.spawn(&arg!(name).text()?)?.to_js())
            }

            pub fn despawn(&mut self, id: JsValue) -> Result {
                Ok(self.end.despawn(arg!(id).entity()?)?)
            }

            pub fn find(&self, name: JsValue) -> Result<JsValue> {
                Ok(self.sender().find(&arg!(name).text()?).to_js())
            }

            pub fn name(&self, id: JsValue) -> Result<JsValue> {
                Ok(self.sender().name(arg!(id).entity()?).to_js())
            }

            pub fn fields(&self, id: JsValue) -> Result<JsValue> {
                Ok(self.sender().fields(arg!(id).entity()?).to_js())
            }

            pub fn set_send_rate(&mut self, peer: JsValue, hertz: JsValue) -> Result {
                Ok(self.end.set_send_rate(arg!(peer).peer()?, arg!(hertz).optional(Argument::float)?)?)
            }

            pub fn set_peer_priority(&mut self, peer: JsValue, id: JsValue, priority: JsValue) -> Result {
                let priority = arg!(priority).optional(Argument::float)?;
                Ok(self.end.set_peer_priority(arg!(peer).peer()?, arg!(id).entity()?, priority)?)
            }

            pub fn set_interest(&mut self, peer: JsValue, interest: JsValue) -> Result {
                let interest = arg!(interest).given().map($crate::ends::owning::interest).transpose()?;
                Ok(self.end.set_interest(arg!(peer).peer()?, interest)?)
            }

            pub fn set_visibility(&mut self, id: JsValue, visibility: JsValue) -> Result {
                let visibility = arg!(visibility).choice(&$crate::ends::owning::VISIBILITIES)?;
                Ok(self.end.set_visibility(arg!(id).entity()?, visibility)?)
            }

            pub fn set_relevant(&mut self, peer: JsValue, id: JsValue, relevant: JsValue) -> Result {
                let (peer, id) = (arg!(peer).peer()?, arg!(id).entity()?);
                match arg!(relevant).optional(Argument::flag)? {
                    Some(relevant) => Ok(self.end.set_relevant(peer, id, relevant)?),
                    None => Ok(self.end.reset_relevant(peer, id)?),
                }
            }

            pub fn stats(&self, peer: JsValue) -> Result<JsValue> {
                Ok(self.end.stats(arg!(peer).peer()?).to_js())
            }
        }
    };
}

pub(super) use {entity_methods, sending_methods};

pub const VISIBILITIES: [(&str, Visibility); 3] = [
    ("byInterest", Visibility::ByInterest),
    ("everyone", Visibility::Everyone),
    ("hidden", Visibility::Hidden),
];

pub fn interest(given: Argument) -> Result<Interest> {
    Options::read(given, |options| {
        // The TypeScript gives three axes, even in 2D.
        let point = options.require("point")?;
        let axis = |name| point.property(name)?.float();
        let interest =
            Interest::new([axis("x")?, axis("y")?, axis("z")?], options.require("radius")?.float()?);
        Ok(options
            .optional("margin", Argument::float)?
            .map_or(interest, |margin| interest.with_margin(margin)))
    })
}
