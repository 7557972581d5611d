//! The codec commands, run as a user runs them.
#![cfg(feature = "cli")]

mod bad_input;
mod compare;
mod fields;
mod outputs;
mod profile_fields;
mod round_trip;
mod saved_files;
mod suggestion;
mod support;
mod unix;
