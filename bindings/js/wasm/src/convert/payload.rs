//! The game's own data and messages. JavaScript hands over either JSON text or a `Uint8Array`.

use js_sys::JSON;
use snapwire::{Message, MessageError, Payload};
use wasm_bindgen::JsValue;

use super::argument::{Argument, arg};
use super::error::{Result, Thrown};
use super::object::{array, object, to_js};
use super::options::Options;

pub fn payload(data: &Argument) -> Result<Payload> {
    let payload = if data.value.is_string() {
        Payload::from_json_text(&data.text()?)
    } else {
        Payload::from_bytes(data.bytes()?)
    };
    Ok(payload?)
}

pub fn message(message: JsValue, options: JsValue) -> Result<Message> {
    let content = arg!(message);
    let bytes = if content.value.is_string() { content.text()?.into_bytes() } else { content.bytes()? };
    let mut message = Message::from_bytes(bytes)?;
    Options::read(arg!(options), |options| {
        if options.optional("reliable", Argument::flag)? == Some(false) {
            message = message.unreliable();
        }
        if let Some(entity) = options.optional("about", Argument::entity)? {
            message = message.about(entity);
        }
        let is_at_playback = options.optional("atPlayback", Argument::flag)? == Some(true);
        Ok(if is_at_playback { message.at_playback() } else { message })
    })
}

/// The error of a full queue lists the peers that were left out.
pub fn unsent(error: MessageError) -> Thrown {
    match &error {
        MessageError::QueueFull(peers) => Thrown::new(&error).with("peers", &array(peers)),
        _ => error.into(),
    }
}

to_js! {
    Payload, |payload| match payload.as_json_text().map(JSON::parse) {
        Some(Ok(value)) => value,
        _ => payload.as_bytes().to_js(),
    };
    Message, |it| object! { "bytes": it.as_bytes(), "about": it.entity(), "isReliable": it.is_reliable() };
}
