//! The game's own fields: what is declared, and the quantised values that entities have.

mod agreement;
mod error;
mod json;
mod key;
mod kind;
mod read;
mod rows;
mod scale;
mod schema;
mod set;
mod spelling;
mod timeline;
mod value;
mod values;

pub(crate) use agreement::check_agreement;
pub(crate) use error::FieldFault;
pub use error::{FieldError, SchemaError};
pub(crate) use json::{check_data, json_bound, merge_data, split_data};
pub use key::{FieldType, Key};
pub use kind::Kind;
pub use read::Fields;
pub(crate) use rows::Rows;
pub use schema::{Declaration, Lookup, Schema};
pub use set::FieldSet;
pub(crate) use timeline::{Playback, Timeline};
pub(crate) use value::Stored;
pub use value::Value;
pub(crate) use values::{Row, Values};
