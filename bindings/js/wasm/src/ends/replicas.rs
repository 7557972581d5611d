//! The methods that a receiver and a client have alike.

/// The class has the methods `receiver` and `receiver_mut`, and keeps its end in `end`.
macro_rules! replica_methods {
    ($class:ident) => {
        #[wasm_bindgen]
        impl $class {
            pub fn entity(&self, id: JsValue) -> Result<JsValue> {
                Ok(self.receiver().entity(arg!(id).entity()?).map(replica).to_js())
            }

            pub fn find(&self, name: JsValue) -> Result<JsValue> {
                Ok(self.receiver().find(&arg!(name).text()?).map(|entity| entity.id()).to_js())
            }

            pub fn ids(&self) -> JsValue {
                array(self.receiver().entities().map(|entity| entity.id()))
            }

            pub fn drawn_fields(&self, id: JsValue) -> Result<JsValue> {
                let (receiver, id) = (self.receiver(), arg!(id).entity()?);
                let drawn = |fields: snapwire::fields::Fields| {
                    $crate::convert::fields::values(receiver.schema(), |name| fields.drawn(name))
                };
                Ok(receiver.entity(id).map(|entity| drawn(entity.fields())).to_js())
            }

            pub fn updates(&mut self, now: JsValue, dt: JsValue) -> Result<Updates> {
                let (now, dt) = (arg!(now).time()?, arg!(dt).duration()?);
                let due = self.receiver_mut().tick(now, dt);
                Ok(due
                    .map(|(entity, context)| Update { id: entity.id(), state: *entity.state(), context })
                    .collect())
            }

            pub fn wake(&mut self, id: JsValue) -> Result<bool> {
                Ok(self.receiver_mut().wake(arg!(id).entity()?))
            }

            pub fn set_mtu(&mut self, mtu: JsValue) -> Result {
                Ok(self.end.set_mtu(arg!(mtu).size()?)?)
            }

            pub fn poll_transmit(&mut self, now: JsValue) -> Result<JsValue> {
                let now = arg!(now).time()?;
                Ok(array(std::iter::from_fn(|| self.end.poll_transmit(now)).map(|packet| packet.to_js())))
            }

            pub fn stats(&self) -> JsValue {
                self.end.stats().to_js()
            }
        }
    };
}

pub(super) use replica_methods;
