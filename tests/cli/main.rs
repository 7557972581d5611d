//! The codec commands, run as a user runs them.
#![cfg(feature = "cli")]

mod bad_input;
mod compare;
mod round_trip;
mod saved_files;
mod support;
