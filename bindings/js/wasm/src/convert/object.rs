//! Makes plain JavaScript values.

use std::cell::RefCell;
use std::time::Duration;

use js_sys::{Array, Reflect, Uint8Array};
use rustc_hash::FxHashMap;
use snapwire::{EntityId, PeerId, Timestamp};
use wasm_bindgen::JsValue;

use super::argument::id_number;

/// An object literal, whose values are [`ToJs`].
macro_rules! object {
    ($($key:literal: $value:expr),* $(,)?) => {
        $crate::convert::object::from_entries(&[$(($key, $crate::convert::object::ToJs::to_js(&$value))),*])
    };
}
pub(crate) use object;

thread_local! {
    /// Decoding a string takes longer than all the rest of setting a property.
    static KEYS: RefCell<FxHashMap<&'static str, JsValue>> = RefCell::default();
}

pub fn from_entries(entries: &[(&'static str, JsValue)]) -> JsValue {
    let object = js_sys::Object::new().into();
    entries.iter().for_each(|(key, value)| set(&object, key, value));
    object
}

pub fn set(object: &JsValue, key: &'static str, value: &JsValue) {
    let outcome = KEYS
        .with_borrow_mut(|keys| Reflect::set(object, keys.entry(key).or_insert_with(|| key.into()), value));
    debug_assert_eq!(outcome, Ok(true), "the object is one of ours");
}

pub fn array(items: impl IntoIterator<Item = impl ToJs>) -> JsValue {
    items.into_iter().map(|item| item.to_js()).collect::<Array>().into()
}

/// Ids are numbers, times are milliseconds, and what is absent is `undefined`.
pub trait ToJs {
    fn to_js(&self) -> JsValue;
}

/// Implements [`ToJs`] for each `Type, |value| expression;`.
macro_rules! to_js {
    ($($type:ty, |$value:ident| $convert:expr;)*) => {$(
        impl $crate::convert::object::ToJs for $type {
            fn to_js(&self) -> wasm_bindgen::JsValue {
                let $value = self;
                $convert.into()
            }
        }
    )*};
}
pub(crate) use to_js;

to_js! {
    JsValue, |value| value.clone();
    bool, |flag| *flag;
    f32, |number| *number;
    f64, |number| *number;
    u32, |number| *number;
    u64, |number| *number as f64;
    i64, |number| *number as f64;
    usize, |number| *number;
    str, |text| text;
    String, |text| text;
    [u8], |bytes| Uint8Array::from(bytes);
    EntityId, |id| id_number(id.to_bits());
    PeerId, |id| id_number(id.to_bits());
    Timestamp, |time| time.as_millis_f64();
    Duration, |duration| duration.as_secs_f64() * 1000.0;
}

impl<T: ToJs + ?Sized> ToJs for &T {
    fn to_js(&self) -> JsValue {
        T::to_js(self)
    }
}

impl<T: ToJs> ToJs for Option<T> {
    fn to_js(&self) -> JsValue {
        self.as_ref().map_or(JsValue::UNDEFINED, T::to_js)
    }
}
