//! Who owns each entity. `claims` has the state, and the other files are the rules that change it.

mod claims;
pub mod edits;
pub mod fields;
pub mod lifecycle;
pub mod offers;
pub mod takeover;
pub mod withholding;

pub use claims::Ownership;
