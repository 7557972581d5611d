//! Fixed limits. Input beyond one is refused with an error that names it.

/// The longest entity or peer name, in bytes of UTF-8.
pub const MAX_NAME_BYTES: usize = 255;

/// The largest [`Payload`](crate::Payload), in bytes. Only version 2 of the binary format sends data
/// and descriptions that do not fit one packet with their entity.
pub const MAX_PAYLOAD_BYTES: usize = 16_384;

/// The deepest nesting of arrays and objects in a JSON payload.
pub const MAX_JSON_DEPTH: usize = 32;

/// The largest packet that is read or written, in bytes.
pub const MAX_PACKET_BYTES: usize = 65_535;

/// The most fields in a [`Schema`](crate::fields::Schema).
pub const MAX_FIELDS: usize = 64;

/// The longest name of a field, in bytes of UTF-8.
pub const MAX_FIELD_NAME_BYTES: usize = 64;

/// The longest string or run of bytes in a field.
pub const MAX_FIELD_BYTES: usize = 255;

/// The largest magnitude of an integer field: the largest integer that JavaScript reads exactly.
pub const MAX_FIELD_INTEGER: i64 = (1 << 53) - 1;

/// The highest ownership epoch: the largest integer that JavaScript reads exactly.
pub const MAX_EPOCH: i64 = (1 << 53) - 1;

/// The largest [`Message`](crate::Message), in bytes.
pub const MAX_MESSAGE_BYTES: usize = 256 * 1024;

/// The most bytes of messages that can be queued for one peer, whether unsent or unacknowledged. Reliable and
/// unreliable messages each have this much. It also limits the unread messages from one peer. Each message counts
/// as its length plus 128 bytes.
pub const MAX_QUEUED_BYTES: usize = 1024 * 1024;
