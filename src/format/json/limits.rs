//! The limits that only the JSON reader has.

use crate::state::limits::MAX_JSON_DEPTH;

/// The deepest nesting of any value. It is above the limit for payloads, so that a payload that is a little
/// too deep costs only its own item.
pub(super) const MAX_SKIPPED_DEPTH: usize = 2 * MAX_JSON_DEPTH;

/// The most bad items in a message. The largest packet cannot hold this many whole items.
pub(super) const MAX_REFUSED: usize = 1024;
