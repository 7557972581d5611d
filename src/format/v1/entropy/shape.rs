//! The symbols that residual vectors are coded with. `residual` explains shapes, classes and levels.

pub(super) const SHAPES: usize = 91;
/// Larger sizes all have this level.
pub(super) const TOP_LEVEL: i32 = 11;

/// The classes of a shape's axes. One of them is always 0.
pub(super) const fn classes(shape: usize) -> [usize; 3] {
    match shape {
        ..36 => [0, shape % 6, shape / 6],
        36..66 => [(shape - 36) % 5 + 1, 0, (shape - 36) / 5],
        _ => [(shape - 66) % 5 + 1, (shape - 66) / 5 + 1, 0],
    }
}
