use bevy::math::{DVec2, DVec3, Vec2, Vec3};
use snapwire::fields::{FieldType, Value};

/// A type that a [`Codec`](super::Codec) can send as one [`Kind`](snapwire::fields::Kind) of value.
///
/// | Type | Kinds |
/// |---|---|
/// | `bool` | `Bool` |
/// | `u8` to `u32`, `i8` to `i64` | An `Integer` whose bounds it holds |
/// | `f32`, `f64` | `Float`, `Angle` |
/// | `Vec2`, `Vec3` | `Vector2`, `Vector3` |
/// | `String` | `Text` |
///
/// A game can implement it too, such as for an enum that travels as an integer.
pub trait Member: Sized + 'static {
    /// The type whose kinds suit this one.
    type Wire: FieldType + ?Sized;

    /// What is sent.
    fn to_value(&self) -> Value<'_>;

    /// What arrives, or `None` if that makes no sense.
    fn from_value(value: Value<'_>) -> Option<Self>;
}

macro_rules! members {
    ($($type:ty as $wire:ty: $variant:ident, $to:expr, $from:expr;)*) => {$(
        impl Member for $type {
            type Wire = $wire;

            fn to_value(&self) -> Value<'_> {
                Value::$variant($to(self))
            }

            fn from_value(value: Value<'_>) -> Option<Self> {
                if let Value::$variant(value) = value { Some($from(value)) } else { None }
            }
        }
    )*};
}

members! {
    bool as bool: Bool, bool::clone, bool::from;
    f32 as f32: Float, |it: &f32| f64::from(*it), |it| it as f32;
    f64 as f64: Float, f64::clone, f64::from;
    Vec2 as [f32; 2]: Vector2, |it: &Vec2| it.as_dvec2().into(), |it| DVec2::from(it).as_vec2();
    Vec3 as [f32; 3]: Vector3, |it: &Vec3| it.as_dvec3().into(), |it| DVec3::from(it).as_vec3();
    String as str: Text, String::as_str, String::from;
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Member for $type {
            type Wire = Self;

            fn to_value(&self) -> Value<'_> {
                Value::Integer((*self).into())
            }

            fn from_value(value: Value<'_>) -> Option<Self> {
                match value {
                    Value::Integer(number) => number.try_into().ok(),
                    // A float whose step is whole.
                    Value::Float(number) => (number.round() as i64).try_into().ok(),
                    _ => None,
                }
            }
        }
    )*};
}

integers!(u8, u16, u32, i8, i16, i32, i64);
