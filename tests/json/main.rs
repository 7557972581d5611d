//! The JSON format through its public API.

mod allocation;
mod bad_input;
mod payloads;
mod plain_data;
mod round_trip;
mod schema;
mod serde_parts;
mod serde_states;
mod support;
mod vectors;
