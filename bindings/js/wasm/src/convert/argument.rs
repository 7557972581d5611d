//! Checks a value from JavaScript, and names it in the error.

use std::borrow::Cow;
use std::time::Duration;

use js_sys::{ArrayBuffer, JsString, Promise, Reflect, Uint8Array};
use snapwire::limits::MAX_FIELD_INTEGER as MAX_SAFE_INTEGER;
use snapwire::{EntityId, PeerId, Timestamp};
use wasm_bindgen::{JsCast, JsValue};

use super::error::{Result, Thrown};

/// Far more than any call takes. Copying gigabytes would run out of memory, which is a trap.
const MAX_LENGTH: u32 = 1 << 28;

/// The [`Argument`] of a parameter, under that parameter's name.
macro_rules! arg {
    ($parameter:ident) => {
        $crate::convert::argument::Argument::new(stringify!($parameter), $parameter)
    };
}
pub(crate) use arg;

pub struct Argument {
    pub name: Cow<'static, str>,
    pub value: JsValue,
}

impl Argument {
    pub fn new(name: impl Into<Cow<'static, str>>, value: JsValue) -> Self {
        Self { name: name.into(), value }
    }

    pub fn is_not(&self, expected: &str) -> Thrown {
        Thrown::wrong_argument(&format_args!("{} must be {expected}, but is {}", self.name, self.describe()))
    }

    fn describe(&self) -> String {
        const SHORT: u32 = 40;
        if let Some(number) = self.value.dyn_ref::<js_sys::Number>() {
            return number.to_string_with_radix(10).map(String::from).unwrap_or_default();
        }
        if let Some(text) = self.value.dyn_ref::<JsString>().filter(|text| text.length() <= SHORT) {
            return format!("{:?}", String::from(text));
        }
        match self.value.js_typeof().as_string().unwrap_or_default().as_str() {
            "undefined" => "undefined".into(),
            "object" if self.value.is_null() => "null".into(),
            "object" if self.value.is_array() => "an array".into(),
            "object" if self.value.is_instance_of::<ArrayBuffer>() => "an ArrayBuffer".into(),
            "object" if self.value.is_instance_of::<Promise>() => "a Promise".into(),
            "object" => "an object".into(),
            other => format!("a {other}"),
        }
    }

    /// `None` for `undefined` and `null`.
    pub fn given(self) -> Option<Self> {
        (!self.value.is_null_or_undefined()).then_some(self)
    }

    pub fn optional<T>(self, read: impl FnOnce(&Self) -> Result<T>) -> Result<Option<T>> {
        self.given().as_ref().map(read).transpose()
    }

    pub fn property(&self, key: &str) -> Result<Self> {
        if !self.value.is_object() {
            return Err(self.is_not("an object"));
        }
        let value = Reflect::get(&self.value, &key.into()).map_err(Thrown::again)?;
        Ok(Self::new(format!("{}.{key}", self.name), value))
    }

    pub fn flag(&self) -> Result<bool> {
        self.value.as_bool().ok_or_else(|| self.is_not("true or false"))
    }

    /// This is quicker than `as_f64`, whose answer comes through memory.
    fn finite(&self) -> Option<f64> {
        js_sys::Number::is_finite(&self.value).then(|| self.value.unchecked_into_f64())
    }

    pub fn number(&self) -> Result<f64> {
        self.finite().ok_or_else(|| self.is_not("a finite number"))
    }

    pub fn float(&self) -> Result<f32> {
        let float = self.number()? as f32;
        float.is_finite().then_some(float).ok_or_else(|| self.is_not("within the range of a 32-bit float"))
    }

    pub fn integer(&self) -> Result<i64> {
        self.finite().and_then(whole).ok_or_else(|| self.is_not("a whole number"))
    }

    pub fn count(&self) -> Result<u32> {
        let count = self.finite().and_then(whole).and_then(|it| it.try_into().ok());
        count.ok_or_else(|| self.is_not("a whole number from 0 to 4294967295"))
    }

    pub fn size(&self) -> Result<usize> {
        Ok(self.count()? as usize)
    }

    pub fn time(&self) -> Result<Timestamp> {
        let time = self.finite().and_then(Timestamp::from_millis_f64);
        time.ok_or_else(|| self.is_not("a time in milliseconds, within 142 years of zero"))
    }

    pub fn duration(&self) -> Result<Duration> {
        let duration = self.finite().and_then(|it| Duration::try_from_secs_f64(it / 1000.0).ok());
        duration.ok_or_else(|| self.is_not("a number of milliseconds, from 0 up"))
    }

    pub fn entity(&self) -> Result<EntityId> {
        self.finite().and_then(entity_id).ok_or_else(|| self.is_not("the id of an entity"))
    }

    pub fn peer(&self) -> Result<PeerId> {
        let id = self.finite().and_then(bits).and_then(PeerId::from_bits);
        id.ok_or_else(|| self.is_not("the id of a peer"))
    }

    pub fn text(&self) -> Result<String> {
        let string = self.value.dyn_ref::<JsString>().ok_or_else(|| self.is_not("a string"))?;
        self.check_length(string.length())?;
        let text = String::from(string);
        // Half of a surrogate pair has been replaced, and two names could then become one.
        if text.contains(char::REPLACEMENT_CHARACTER) && !string.is_valid_utf16() {
            return Err(self.is_not("well-formed Unicode"));
        }
        Ok(text)
    }

    pub fn bytes(&self) -> Result<Vec<u8>> {
        let array = self.value.dyn_ref::<Uint8Array>().ok_or_else(|| self.is_not("a Uint8Array"))?;
        let length = array.length();
        self.check_length(length)?;
        // An array whose buffer was transferred away is empty, and cannot be copied.
        Ok(if length == 0 { Vec::new() } else { array.to_vec() })
    }

    fn check_length(&self, length: u32) -> Result {
        let fault = || Thrown::wrong_argument(&format_args!("{} is too long, at {length}", self.name));
        (length <= MAX_LENGTH).then_some(()).ok_or_else(fault)
    }

    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T> {
        let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
        Ok(choices[self.position_in(&names)?].1)
    }

    fn position_in(&self, names: &[&str]) -> Result<usize> {
        let position = names.iter().position(|name| self.value == **name);
        position.ok_or_else(|| self.is_not(&format!("one of \"{}\"", names.join("\", \""))))
    }

    /// An `{x, y}` or an `{x, y, z}`.
    pub fn vector(&self) -> Result<Vector> {
        let (x, y) = (self.property("x")?.number()?, self.property("y")?.number()?);
        Ok(self
            .property("z")?
            .optional(Self::number)?
            .map_or(Vector::Two([x, y]), |z| Vector::Three([x, y, z])))
    }
}

pub enum Vector {
    Two([f64; 2]),
    Three([f64; 3]),
}

pub fn entity_id(number: f64) -> Option<EntityId> {
    EntityId::from_bits(bits(number)?)
}

fn bits(number: f64) -> Option<u64> {
    (whole(number)? - 1).try_into().ok()
}

/// Ids begin at 1, since a caller may well write `if (id)`.
pub fn id_number(bits: u64) -> f64 {
    (bits + 1) as f64
}

fn whole(number: f64) -> Option<i64> {
    let whole = number as i64;
    (whole as f64 == number && whole.unsigned_abs() <= MAX_SAFE_INTEGER as u64).then_some(whole)
}
