//! Correctors and bindings, on an engine that is written in JavaScript.
//!
//! A body is a number here, which the TypeScript's bridge knows it by. No bridge throws: it keeps the error until
//! our call has returned, since an exception would pass over the Rust frames without unwinding them.

mod bound;
mod client_binding;
mod dimension;
mod engine;
mod follower;
mod mover;
mod room_binding;
mod server_binding;
mod simulation;
mod stream_binding;
