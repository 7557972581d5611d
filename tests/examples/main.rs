//! Runs the examples and the tutorial as a user would: separate processes, and real sockets on loopback.
#![cfg(feature = "cli")]

mod programs;
mod support;
mod tutorial;
