//! The JSON format through its public API.

mod bad_input;
mod round_trip;
mod schema;
mod support;
mod vectors;
