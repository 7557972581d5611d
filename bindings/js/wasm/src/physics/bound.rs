//! What the bindings and a prediction have alike.

use wasm_bindgen::JsValue;

use crate::convert::argument::{Argument, arg};
use crate::convert::error::Result;
use crate::convert::options::Options;

/// The corrector among a binding's options. The only other is `create`, which the TypeScript calls.
pub fn corrector_option(options: JsValue) -> Result<Option<Argument>> {
    Options::read(arg!(options), |options| {
        options.get("create")?;
        options.get("corrector")
    })
}

/// The class has the fields `bridge`, `scale` and `binding`. The last gives poses, and `$bodies` and `$bodies_mut`
/// lead from it to its `BoundBodies`.
macro_rules! bound_methods {
    ($class:ident, $bodies:ident, $bodies_mut:ident) => {
        #[wasm_bindgen]
        impl $class {
            pub fn publish_pose(&self, id: JsValue, fraction: JsValue) -> Result<bool> {
                let (id, fraction) = (arg!(id).entity()?, arg!(fraction).float()?);
                Ok(either!(&self.binding, it => rows::publish_pose(it.pose_between(id, fraction))))
            }

            pub fn publish_poses(&self, fraction: JsValue) -> Result<usize> {
                let fraction = arg!(fraction).float()?;
                Ok(either!(&self.binding, it => rows::publish_poses(it.poses(fraction))))
            }

            pub fn body(&self, id: JsValue) -> Result<Option<u32>> {
                let id = arg!(id).entity()?;
                Ok(either!(&self.binding, it => it.$bodies().handle(id)))
            }

            pub fn id_of(&self, body: u32) -> JsValue {
                either!(&self.binding, it => it.$bodies().id(body)).to_js()
            }

            pub fn outcome(&self, id: JsValue) -> Result<Option<String>> {
                let id = arg!(id).entity()?;
                Ok(either!(&self.binding, it => it.$bodies().outcome(id)).map(|outcome| outcome.to_string()))
            }

            pub fn set_corrector(&mut self, id: JsValue, corrector: JsValue) -> Result {
                let id = arg!(id).entity()?;
                let unbound = || Thrown::new(&"the entity has no body here");
                either!(&mut self.binding, it => {
                    let follower = self.bridge.follower(Some(arg!(corrector)), self.scale)?;
                    *it.$bodies_mut().follower_mut(id).ok_or_else(unbound)? = follower;
                });
                Ok(())
            }
        }
    };
}

pub(super) use bound_methods;
