//! Reads an option object, and refuses the keys that nothing asked for.

use js_sys::{Object, Reflect};
use snapwire::SettingError;
use wasm_bindgen::{JsCast, JsValue};

use super::argument::Argument;
use super::error::{Result, Thrown};

/// Passes each option that is given, as `key => setter(reader)`, to a builder.
macro_rules! apply {
    ($options:expr, $target:ident { $($key:literal => $setter:ident($read:expr),)* }) => {$(
        if let Some(argument) = $options.get($key)? {
            $target = $crate::convert::options::Built::checked($target.$setter($read(&argument)?))?;
        }
    )*};
}
pub(crate) use apply;

/// What a setter gives, whether or not it can refuse its value.
pub trait Built<T> {
    fn checked(self) -> Result<T>;
}

impl<T> Built<T> for T {
    fn checked(self) -> Result<T> {
        Ok(self)
    }
}

impl<T> Built<T> for std::result::Result<T, SettingError> {
    fn checked(self) -> Result<T> {
        Ok(self?)
    }
}

pub struct Options {
    /// `None` if the whole object was left out.
    object: Option<Argument>,
    known: Vec<&'static str>,
}

impl Options {
    /// Lends the options to `read`. A misspelt key is an error, so that it is not taken for the default.
    pub fn read<T>(object: Argument, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let mut options = Self { object: object.given(), known: Vec::new() };
        let result = read(&mut options)?;
        options.refuse_unknown()?;
        Ok(result)
    }

    pub fn get(&mut self, key: &'static str) -> Result<Option<Argument>> {
        self.known.push(key);
        self.object.as_ref().map_or(Ok(None), |object| Ok(object.property(key)?.given()))
    }

    pub fn optional<T>(&mut self, key: &'static str, read: fn(&Argument) -> Result<T>) -> Result<Option<T>> {
        self.get(key)?.as_ref().map(read).transpose()
    }

    /// An option that cannot be left out, for its reader to refuse if it is.
    pub fn require(&mut self, key: &'static str) -> Result<Argument> {
        let name = self.object.as_ref().map_or("options", |object| &object.name).to_owned();
        Ok(self.get(key)?.unwrap_or_else(|| Argument::new(format!("{name}.{key}"), Default::default())))
    }

    fn refuse_unknown(&self) -> Result {
        let Some(object) = &self.object else { return Ok(()) };
        let Some(key) = keys(object)?.into_iter().find(|key| !self.known.contains(&key.as_str())) else {
            return Ok(());
        };
        let (name, known) = (&object.name, self.known.join(", "));
        Err(Thrown::wrong_argument(&format_args!("{name} has the unknown key {key:?}, and may have {known}")))
    }
}

/// The keys of a plain object. What a `Map` holds or a class inherits would be missed, so any other is refused.
pub fn keys(object: &Argument) -> Result<Vec<String>> {
    let prototype_of =
        |value: &JsValue| Reflect::get_prototype_of(value).map(JsValue::from).map_err(Thrown::again);
    let is_plain = object.value.is_object() && {
        let prototype = prototype_of(&object.value)?;
        prototype.is_null() || prototype_of(&prototype)?.is_null()
    };
    if !is_plain {
        return Err(object.is_not("a plain object"));
    }
    Ok(Object::keys(object.value.unchecked_ref::<Object>())
        .iter()
        .filter_map(|key| key.as_string())
        .collect())
}
