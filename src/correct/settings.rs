use crate::state::SettingError;

/// Declares a settings type: private fields with defaults, getters, and `with_` setters. A setting
/// that names a check is refused by its name when the check fails.
macro_rules! settings {
    (
        $(#[$type_doc:meta])*
        $type:ident {
            $($(#[$doc:meta])* $name:ident, $setter:ident: $value:ty = $default:expr $(, $check:path)?;)*
        }
    ) => {
        $(#[$type_doc])*
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub struct $type {
            $($name: $value,)*
        }

        impl Default for $type {
            fn default() -> Self {
                Self { $($name: $default,)* }
            }
        }

        impl $type {$(
            $(#[$doc])*
            pub fn $name(&self) -> $value {
                self.$name
            }

            settings!(@setter $name, $setter, $value $(, $check)?);
        )*}
    };
    (@setter $name:ident, $setter:ident, $value:ty) => {
        #[doc = concat!("Sets [`", stringify!($name), "`](Self::", stringify!($name), ").")]
        #[must_use]
        pub fn $setter(self, $name: $value) -> Self {
            Self { $name, ..self }
        }
    };
    (@setter $name:ident, $setter:ident, $value:ty, $check:path) => {
        #[doc = concat!("Sets [`", stringify!($name), "`](Self::", stringify!($name), "), or refuses the value.")]
        pub fn $setter(self, $name: $value) -> Result<Self, $crate::state::SettingError> {
            $check(stringify!($name), $name)?;
            Ok(Self { $name, ..self })
        }
    };
}

pub(super) use settings;

pub(super) fn fraction(name: &'static str, value: f32) -> Result<(), SettingError> {
    SettingError::require((0.0..=1.0).contains(&value), name, "from 0 to 1", value)
}

pub(super) fn optional_limit(name: &'static str, value: Option<f32>) -> Result<(), SettingError> {
    value.map_or(Ok(()), |limit| SettingError::non_negative(name, limit))
}
