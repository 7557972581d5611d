use std::fmt::Display;

use wasm_bindgen::JsValue;

pub type Result<T = ()> = std::result::Result<T, Thrown>;

/// An `Error` for JavaScript to throw.
pub struct Thrown(JsValue);

impl Thrown {
    pub fn new(message: &dyn Display) -> Self {
        Self(js_sys::Error::new(&message.to_string()).into())
    }

    pub fn wrong_argument(message: &dyn Display) -> Self {
        Self(js_sys::TypeError::new(&message.to_string()).into())
    }

    /// What the caller's own code threw, such as a getter.
    pub fn again(thrown: JsValue) -> Self {
        Self(thrown)
    }

    pub fn with(self, key: &'static str, value: &JsValue) -> Self {
        super::object::set(&self.0, key, value);
        self
    }
}

impl<E: std::error::Error> From<E> for Thrown {
    fn from(error: E) -> Self {
        Self::new(&error)
    }
}

impl From<Thrown> for JsValue {
    fn from(thrown: Thrown) -> Self {
        thrown.0
    }
}
