//! The client's end. From the top: `frame` drives it, `events` applies the server's news, `rules` runs the game for
//! the prediction, `fields`, `commands` and `messages` handle the game's types, and `resource` holds its state.

mod commands;
mod events;
mod fields;
mod frame;
mod messages;
mod replicas;
mod resource;
mod rules;

pub(crate) use commands::add_command;
pub use events::{Connected, Connection, Disconnected};
pub(crate) use fields::add_field;
pub(crate) use frame::{
    forget, handle_events, install, is_leaving, leave, receive, run_ticks, send_messages, start, transmit,
};
pub(crate) use messages::add_message;
pub(crate) use resource::ReplicaBodies;
pub(crate) use rules::Rules;
