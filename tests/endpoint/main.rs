//! `Server` and `Client`, through the public API. `SNAPWIRE_ENDPOINT_SEEDS=0..500` runs the properties on other seeds.

mod bad_input;
mod commands;
mod entity_messages;
mod lead;
mod messages;
mod queues;
mod rewind;
mod sessions;
mod support;
mod traffic;
