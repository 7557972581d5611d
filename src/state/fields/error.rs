use crate::state::error::Problem;

/// A value of one of the game's fields that cannot be set, or was refused on arrival.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("entity {entity:?}: field {field:?} {problem}")]
#[non_exhaustive]
pub struct FieldError {
    /// The entity's name.
    pub entity: String,
    /// The field's name.
    pub field: String,
    /// What is wrong with the value.
    pub problem: Problem,
}

/// A [`FieldError`] before it is known which entity it is of.
#[derive(Clone, Debug)]
pub(crate) struct FieldFault {
    pub field: String,
    pub problem: Problem,
}

impl FieldFault {
    #[cold]
    pub fn new(field: &str, problem: Problem) -> Self {
        Self { field: field.to_owned(), problem }
    }

    pub fn of(self, entity: &str) -> FieldError {
        FieldError { entity: entity.to_owned(), field: self.field, problem: self.problem }
    }
}

/// A field that cannot be declared or looked up, or that two ends of a stream declare differently.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("field {field:?} {reason}")]
#[non_exhaustive]
pub struct SchemaError {
    /// The field's name.
    pub field: String,
    /// What is wrong with it.
    pub reason: String,
}

impl SchemaError {
    pub(super) fn new(field: &str, reason: impl Into<String>) -> Self {
        Self { field: field.to_owned(), reason: reason.into() }
    }
}
