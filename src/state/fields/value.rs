//! One field's value, as the application gives it and as it is kept.

use super::kind::Kind;
use super::scale::Scale;
use crate::state::error::Problem;
use crate::state::limits::MAX_FIELD_BYTES;

/// The value of a field of any kind, for tools and bindings.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value<'a> {
    /// Of a [`Kind::Bool`].
    Bool(bool),
    /// Of a [`Kind::Integer`]. You can also set a float or an angle field with this.
    Integer(i64),
    /// Of a [`Kind::Float`] or a [`Kind::Angle`]. You can also set an integer field with a whole number.
    Float(f64),
    /// Of a [`Kind::Vector2`].
    Vector2([f64; 2]),
    /// Of a [`Kind::Vector3`].
    Vector3([f64; 3]),
    /// Of a [`Kind::Text`] or a [`Kind::Entity`].
    Text(&'a str),
    /// Of a [`Kind::Bytes`].
    Bytes(&'a [u8]),
}

/// A value that has been checked and quantised.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Stored<'a> {
    /// Those beyond the kind's width are zero.
    Steps([i64; 3]),
    Bytes(&'a [u8]),
}

impl<'a> Stored<'a> {
    #[inline]
    pub(super) fn new(value: Value<'a>, kind: Kind, scale: &Scale) -> Result<Self, Problem> {
        let one = |steps| Self::Steps([steps, 0, 0]);
        let steps = |number| scale.quantise(number);
        match (kind, value) {
            (Kind::Bool, Value::Bool(flag)) => Ok(one(flag.into())),
            (Kind::Integer { .. }, Value::Integer(number)) => scale.check(number).map(one),
            (Kind::Integer { .. }, Value::Float(number)) if number.fract() == 0.0 => steps(number).map(one),
            (Kind::Float { .. } | Kind::Angle { .. }, Value::Float(number)) => steps(number).map(one),
            (Kind::Float { .. } | Kind::Angle { .. }, Value::Integer(number)) => {
                steps(number as f64).map(one)
            }
            (Kind::Vector2 { .. }, Value::Vector2([x, y])) => Ok(Self::Steps([steps(x)?, steps(y)?, 0])),
            (Kind::Vector3 { .. }, Value::Vector3([x, y, z])) => {
                Ok(Self::Steps([steps(x)?, steps(y)?, steps(z)?]))
            }
            (Kind::Text | Kind::Entity, Value::Text(text)) => Self::short(text.as_bytes()),
            (Kind::Bytes, Value::Bytes(bytes)) => Self::short(bytes),
            _ => Err(Problem::WrongType { expected: kind.expected() }),
        }
    }

    #[inline]
    pub fn steps(self) -> Option<[i64; 3]> {
        if let Self::Steps(steps) = self { Some(steps) } else { None }
    }

    fn short(bytes: &'a [u8]) -> Result<Self, Problem> {
        if bytes.len() > MAX_FIELD_BYTES {
            return Err(Problem::TooLong { bytes: bytes.len(), limit: MAX_FIELD_BYTES });
        }
        Ok(Self::Bytes(bytes))
    }

    #[inline]
    pub(super) fn restore(self, kind: Kind, scale: &Scale) -> Value<'a> {
        match (kind, self) {
            (Kind::Bool, Self::Steps([flag, ..])) => Value::Bool(flag != 0),
            (Kind::Integer { .. }, Self::Steps([number, ..])) => Value::Integer(number),
            (Kind::Vector2 { .. }, Self::Steps([x, y, _])) => {
                Value::Vector2([x, y].map(|it| scale.restore(it)))
            }
            (Kind::Vector3 { .. }, Self::Steps(steps)) => Value::Vector3(steps.map(|it| scale.restore(it))),
            (_, Self::Steps([steps, ..])) => Value::Float(scale.restore(steps)),
            (Kind::Bytes, Self::Bytes(bytes)) => Value::Bytes(bytes),
            (_, Self::Bytes(bytes)) => {
                Value::Text(str::from_utf8(bytes).expect("text is checked on its way in"))
            }
        }
    }
}
