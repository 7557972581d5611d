//! Typed handles to fields.

use std::fmt;
use std::marker::PhantomData;

use super::kind::Kind;
use super::scale::Scale;
use super::value::Value;

/// A handle to a field, which sets and reads it as a `T` without looking up its name.
///
/// It is valid with every schema that has the same field in the same place.
pub struct Key<T: ?Sized> {
    pub(super) index: u8,
    /// That of the field's declaration.
    pub(super) checksum: u32,
    pub(super) value: PhantomData<fn(&T)>,
}

impl<T: ?Sized> Clone for Key<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Key<T> {}

impl<T: ?Sized> fmt::Debug for Key<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Key").field(&self.index).finish()
    }
}

pub(super) mod sealed {
    pub trait Sealed {}
}

/// A type that a field can be set and read as.
///
/// | Type | Kinds |
/// |---|---|
/// | `bool` | `Bool` |
/// | `u8` to `u64`, `i8` to `i64` | An `Integer` whose bounds it holds. `i64` also suits a `Float` with a whole step |
/// | `f32`, `f64` | `Float`, `Angle` |
/// | `[f32; 2]`, `[f32; 3]` | `Vector2`, `Vector3` |
/// | `str` | `Text`, `Entity` |
/// | `[u8]` | `Bytes` |
/// | [`Value`] | Any |
pub trait FieldType: sealed::Sealed {
    /// What is given and returned: the type itself, or a reference to a `str` or a `[u8]`.
    type Ref<'a>;

    #[doc(hidden)]
    fn suits(kind: Kind) -> bool;

    #[doc(hidden)]
    fn to_value<'a>(value: Self::Ref<'a>) -> Value<'a>;

    #[doc(hidden)]
    fn from_value(value: Value<'_>) -> Option<Self::Ref<'_>>;
}

macro_rules! field_types {
    ($($type:ty as $ref:ty: $kinds:pat, |$given:ident| $to:expr, $value:pat => $from:expr;)*) => {$(
        impl sealed::Sealed for $type {}

        impl FieldType for $type {
            type Ref<'a> = $ref;

            fn suits(kind: Kind) -> bool {
                matches!(kind, $kinds)
            }

            #[inline]
            fn to_value<'a>($given: Self::Ref<'a>) -> Value<'a> {
                $to
            }

            #[inline]
            fn from_value(value: Value<'_>) -> Option<Self::Ref<'_>> {
                if let $value = value { Some($from) } else { None }
            }
        }
    )*};
}

field_types! {
    bool as bool: Kind::Bool, |it| Value::Bool(it), Value::Bool(it) => it;
    f32 as f32: Kind::Float { .. } | Kind::Angle { .. }, |it| Value::Float(it.into()), Value::Float(it) => it as f32;
    f64 as f64: Kind::Float { .. } | Kind::Angle { .. }, |it| Value::Float(it), Value::Float(it) => it;
    [f32; 2] as [f32; 2]: Kind::Vector2 { .. }, |it| Value::Vector2(it.map(f64::from)),
        Value::Vector2(it) => it.map(|axis| axis as f32);
    [f32; 3] as [f32; 3]: Kind::Vector3 { .. }, |it| Value::Vector3(it.map(f64::from)),
        Value::Vector3(it) => it.map(|axis| axis as f32);
    str as &'a str: Kind::Text | Kind::Entity, |it| Value::Text(it), Value::Text(it) => it;
    [u8] as &'a [u8]: Kind::Bytes, |it| Value::Bytes(it), Value::Bytes(it) => it;
}

macro_rules! integer_types {
    ($($type:ty),*) => {$(
        impl sealed::Sealed for $type {}

        impl FieldType for $type {
            type Ref<'a> = Self;

            fn suits(kind: Kind) -> bool {
                let scale = Scale::of(kind);
                let holds = |steps| Self::try_from(scale.restore(steps) as i128).is_ok();
                matches!(kind, Kind::Integer { .. } | Kind::Float { .. })
                    && scale.is_whole()
                    && holds(scale.min)
                    && holds(scale.max)
            }

            #[inline]
            fn to_value<'a>(number: Self::Ref<'a>) -> Value<'a> {
                // What an `i64` cannot hold is beyond every field's range, as its greatest value is.
                Value::Integer(i64::try_from(i128::from(number)).unwrap_or(i64::MAX))
            }

            #[inline]
            fn from_value(value: Value<'_>) -> Option<Self> {
                match value {
                    Value::Integer(number) => Self::try_from(i128::from(number)).ok(),
                    Value::Float(number) => Some(number.round() as Self),
                    _ => None,
                }
            }
        }
    )*};
}

integer_types!(u8, u16, u32, u64, i8, i16, i32, i64);

impl sealed::Sealed for Value<'_> {}

impl FieldType for Value<'_> {
    type Ref<'a> = Value<'a>;

    fn suits(_: Kind) -> bool {
        true
    }

    #[inline]
    fn to_value<'a>(value: Self::Ref<'a>) -> Value<'a> {
        value
    }

    #[inline]
    fn from_value(value: Value<'_>) -> Option<Value<'_>> {
        Some(value)
    }
}
