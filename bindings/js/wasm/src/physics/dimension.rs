/// The crate's types are generic over the dimension, which JavaScript chooses at run time.
pub enum ByDimension<Two, Three> {
    Two(Two),
    Three(Three),
}

/// Evaluates an expression for whichever of the two there is.
macro_rules! either {
    ($value:expr, $it:ident => $expression:expr) => {
        match $value {
            $crate::physics::dimension::ByDimension::Two($it) => $expression,
            $crate::physics::dimension::ByDimension::Three($it) => $expression,
        }
    };
}

/// Makes the one that suits an engine, from an expression that is generic over the dimension.
macro_rules! for_engine {
    ($bridge:expr, $expression:expr) => {
        if $bridge.is_2d() {
            $crate::physics::dimension::ByDimension::Two($expression)
        } else {
            $crate::physics::dimension::ByDimension::Three($expression)
        }
    };
}

pub(super) use {either, for_engine};
