//! What the ends tell about entities and links, as plain objects.

use snapwire::endpoint::DisconnectReason;
use snapwire::room::{self, RoomStats};
use snapwire::{Entity, RemovalReason, Stats};
use wasm_bindgen::JsValue;

use super::object::{ToJs, object, to_js};
use super::rows::{self, Row};

/// All of an entity but its state, which is published as a row.
pub fn replica(entity: Entity) -> JsValue {
    let attributes = entity.attributes();
    rows::publish([Row::of_state(entity.state())]);
    object! {
        "id": entity.id(),
        "name": entity.name(),
        "owner": attributes.owner,
        "epoch": attributes.epoch,
        "holder": attributes.holder,
        "parent": attributes.parent,
        "description": attributes.description,
        "data": attributes.data,
        "input": entity.input(),
        "fields": entity.fields(),
        "capturedAt": entity.captured_at(),
        "receivedAt": entity.received_at(),
    }
}

/// Like [`replica`], in a room.
pub fn shared(entity: room::Entity) -> JsValue {
    rows::publish([entity.state().map_or(Row::EMPTY, |state| Row::of_state(&state))]);
    object! {
        "id": entity.id(),
        "name": entity.name(),
        "owner": entity.owner(),
        "epoch": entity.epoch(),
        "parent": entity.attachment().map(|(parent, _)| parent),
        "description": entity.description(),
        "data": entity.data(),
        "input": entity.input(),
        "fields": entity.fields(),
        "isMine": entity.is_mine(),
        "isHeld": entity.is_held(),
        "isLocked": entity.is_locked(),
        "isPersistent": entity.is_persistent(),
        "isShown": entity.is_shown(),
        "isKinematic": entity.is_kinematic(),
    }
}

/// Why a client was refused, in words.
pub fn refusal(departure: &DisconnectReason) -> JsValue {
    match departure {
        DisconnectReason::Refused(why) => why.to_js(),
        _ => JsValue::UNDEFINED,
    }
}

to_js! {
    Stats, |stats| object! {
        "roundTrip": stats.round_trip,
        "jitter": stats.jitter,
        "loss": stats.loss,
        "estimatedRate": stats.estimated_rate,
        "bytesInFlight": stats.bytes_in_flight,
        "isCongested": stats.is_congested,
        "bytesSent": stats.bytes_sent,
        "bytesReceived": stats.bytes_received,
        "packetsSent": stats.packets_sent,
        "packetsReceived": stats.packets_received,
        "stale": stats.stale,
        "duplicate": stats.duplicate,
        "refused": stats.refused,
    };
    RoomStats, |stats| object! {
        "ignored": stats.ignored,
        "forged": stats.forged,
        "vetoed": stats.vetoed,
        "refused": stats.refused,
        "entities": stats.entities,
        "removals": stats.removals,
    };
    RemovalReason, |reason| match reason {
        RemovalReason::OutOfRange => "outOfRange",
        RemovalReason::Restarted => "restarted",
        _ => "despawned",
    };
    DisconnectReason, |reason| match reason {
        DisconnectReason::ClosedByPeer => "closedByPeer",
        DisconnectReason::TimedOut => "timedOut",
        DisconnectReason::Replaced => "replaced",
        DisconnectReason::Refused(_) => "refused",
        _ => "closedLocally",
    };
}
