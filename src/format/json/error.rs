use std::fmt;

use super::limits::{MAX_REFUSED, MAX_SKIPPED_DEPTH};
use crate::state::{BadKey, KeyProblem, PayloadError, Problem};

/// Why a whole message was refused.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The message is longer than the reader accepts.
    #[error("a message of {bytes} bytes is over the limit of {limit}")]
    TooLong {
        /// The size of the message.
        bytes: usize,
        /// The most that the reader accepts.
        limit: usize,
    },
    /// The message is not one JSON object in UTF-8.
    #[error("invalid JSON at byte {offset}: expected {expected}")]
    Syntax {
        /// Where the fault is, in bytes from the start.
        offset: usize,
        /// What should have stood there.
        expected: &'static str,
    },
    /// A value is nested far deeper than any payload may be.
    #[error("the value at byte {offset} is nested deeper than the limit of {MAX_SKIPPED_DEPTH}")]
    TooDeep {
        /// Where the limit was passed, in bytes from the start.
        offset: usize,
    },
    /// One of the message's own keys is missing or wrong.
    #[error("the message's key {key:?} {fault}")]
    Key {
        /// The key.
        key: &'static str,
        /// What is wrong with it.
        fault: Fault,
    },
    /// The message has too many bad items to list. This is the first.
    #[error("the message is over the limit of {MAX_REFUSED} bad items; the first is {0}")]
    TooManyRefused(Box<ItemError>),
}

impl Error {
    /// Where the fault is, in bytes from the start of the message, if it has one place.
    pub fn offset(&self) -> Option<usize> {
        match *self {
            Self::Syntax { offset, .. } | Self::TooDeep { offset } => Some(offset),
            _ => None,
        }
    }
}

/// Text that cannot be followed any further. It is smaller than an [`Error`], which keeps scanning fast.
#[derive(Clone, Copy, Debug)]
pub(super) struct Malformed {
    pub offset: usize,
    /// `None` if the text is nested too deeply.
    pub expected: Option<&'static str>,
}

impl From<Malformed> for Error {
    fn from(Malformed { offset, expected }: Malformed) -> Self {
        expected.map_or(Self::TooDeep { offset }, |expected| Self::Syntax { offset, expected })
    }
}

impl From<KeyFault> for Error {
    fn from(KeyFault { key, fault }: KeyFault) -> Self {
        Self::Key { key, fault }
    }
}

/// Why one item of a state message was refused. The message's other items still apply.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub struct ItemError {
    /// The entity's name, unless that could not be read.
    pub entity: Option<String>,
    /// The first key at fault, such as `p` or `epoch`.
    pub key: &'static str,
    /// What is wrong with it.
    pub fault: Fault,
    /// Where the item starts, in bytes from the start of the message.
    pub offset: usize,
}

impl fmt::Display for ItemError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.entity {
            Some(entity) => write!(f, "entity {entity:?}")?,
            None => write!(f, "the item at byte {}", self.offset)?,
        }
        write!(f, ": key {:?} {}", self.key, self.fault)
    }
}

/// What is wrong with a key.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// It is required, but absent.
    #[error("is missing")]
    Missing,
    /// Its value has the wrong type or shape. This is the right one.
    #[error("must be {0}")]
    Expected(&'static str),
    /// Its value cannot be used.
    #[error(transparent)]
    Value(Problem),
    /// It holds application data that is past a limit.
    #[error("was refused: {0}")]
    Payload(PayloadError),
}

/// A key of a message or an item, and what is wrong with it.
pub(super) struct KeyFault {
    pub key: &'static str,
    pub fault: Fault,
}

impl KeyFault {
    pub fn missing(key: &'static str) -> Self {
        Self { key, fault: Fault::Missing }
    }
}

impl From<BadKey> for KeyFault {
    fn from(BadKey { key, problem }: BadKey) -> Self {
        let fault = match problem {
            KeyProblem::Missing => Fault::Missing,
            KeyProblem::Expected(expected) => Fault::Expected(expected),
            KeyProblem::Value(problem) => Fault::Value(problem),
        };
        Self { key: key.name(), fault }
    }
}

/// A value that was read to its end, whether or not it is usable.
pub(super) type Checked<T> = Result<T, Fault>;

/// Names the key of a value's fault.
pub(super) fn at<T>(key: &'static str, value: Checked<T>) -> Result<T, KeyFault> {
    value.map_err(|fault| KeyFault { key, fault })
}
