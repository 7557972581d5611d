//! The methods that a server and a client have alike.

/// The class has the fields `end` and `protocol`.
macro_rules! tick_methods {
    ($class:ident) => {
        #[wasm_bindgen]
        impl $class {
            pub fn tick(&mut self, now: JsValue) -> Result<bool> {
                Ok(self.end.tick(arg!(now).time()?))
            }

            pub fn tick_number(&self) -> f64 {
                self.end.tick_number() as f64
            }

            pub fn tick_time(&self) -> f64 {
                self.end.tick_time().as_millis_f64()
            }

            pub fn tick_length(&self) -> JsValue {
                self.protocol.config.tick_length().to_js()
            }

            pub fn tick_fraction(&self, now: JsValue) -> Result<f32> {
                Ok(self.end.tick_fraction(arg!(now).time()?))
            }

            pub fn command_for(&self, id: JsValue) -> Result<JsValue> {
                Ok(command(&self.protocol.commands, self.end.command_for(arg!(id).entity()?)))
            }
        }
    };
}

pub(super) use tick_methods;
