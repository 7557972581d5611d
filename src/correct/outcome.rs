use std::fmt;

/// What a corrector did in one call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CorrectionOutcome {
    /// The replica was left alone.
    #[default]
    None,
    /// It was moved toward the target.
    Blend,
    /// It jumped to the target.
    Snap,
    /// It was put to sleep, like its owner.
    Sleep,
    /// The stream has gone silent, so the body runs free.
    Coast,
}

impl fmt::Display for CorrectionOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::None => "none",
            Self::Blend => "blend",
            Self::Snap => "snap",
            Self::Sleep => "sleep",
            Self::Coast => "coast",
        })
    }
}
