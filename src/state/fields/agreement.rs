//! Whether two ends of a stream declare the same fields.

use super::error::SchemaError;
use super::schema::{Declaration, Schema};
use super::spelling::spell;

/// Refuses a stream's schema that is not ours, and names the first field that differs.
pub(crate) fn check_agreement(ours: &Schema, theirs: Option<&Schema>) -> Result<(), SchemaError> {
    let refuse = |field: &Declaration, reason: &str| Err(SchemaError::new(field.name(), reason));
    for field in ours.fields() {
        let Some(other) = theirs.and_then(|theirs| theirs.find(field.name())) else {
            return refuse(field, "is declared here, but not in the stream");
        };
        if (field.kind(), field.is_holder_only()) != (other.kind(), other.is_holder_only()) {
            return refuse(field, &format!("is {} in the stream, but {} here", spell(other), spell(field)));
        }
    }
    let theirs = theirs.map_or(&[][..], Schema::fields);
    if let Some(field) = theirs.iter().find(|field| ours.find(field.name()).is_none()) {
        return refuse(field, "is declared in the stream, but not here");
    }
    match ours.fields().iter().zip(theirs).find(|(field, other)| field.name() != other.name()) {
        Some((field, _)) => refuse(field, "is declared in another place in the stream than here"),
        None => Ok(()),
    }
}
