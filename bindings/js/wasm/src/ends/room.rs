//! A room's peers, packets and events. `room_entities` has the rest of the class.

use std::iter::from_fn;

use js_sys::Function;
use snapwire::fields::Schema;
use snapwire::room::{DeliveryFailure, Event};
use wasm_bindgen::prelude::*;

use super::updates::{Update, Updates};
use crate::convert::argument::arg;
use crate::convert::error::Result;
use crate::convert::fields::names;
use crate::convert::object::{ToJs, array, object, to_js};
use crate::convert::options::Options;
use crate::convert::payload;
use crate::settings;

#[wasm_bindgen]
pub struct Room {
    pub(crate) end: snapwire::room::Room,
    pub(super) fields: Option<Schema>,
    /// The one that was polled last, for a binding to apply.
    pub(crate) event: Option<Event>,
}

#[wasm_bindgen]
impl Room {
    #[wasm_bindgen(constructor)]
    pub fn new(name: JsValue, options: JsValue) -> Result<Self> {
        let (fields, config) = Options::read(arg!(options), |options| {
            let stream = settings::stream::config(options)?;
            Ok((stream.fields().cloned(), settings::room::config(options, stream)?))
        })?;
        Ok(Self { end: snapwire::room::Room::new(&arg!(name).text()?, &config)?, fields, event: None })
    }

    /// `refuses` does not throw.
    pub fn set_veto(&mut self, refuses: Function) {
        self.end.set_veto(move |it| {
            let claim =
                object! { "entity": it.entity, "claimant": it.claimant, "owner": it.owner, "isHeld": it.held };
            refuses.call1(&JsValue::UNDEFINED, &claim).is_ok_and(|answer| answer.is_truthy())
        });
    }

    pub fn add_peer(&mut self, name: JsValue) -> Result<JsValue> {
        Ok(self.end.add_peer(&arg!(name).text()?)?.to_js())
    }

    pub fn remove_peer(&mut self, peer: JsValue) -> Result {
        Ok(self.end.remove_peer(arg!(peer).peer()?)?)
    }

    pub fn members(&self) -> JsValue {
        array(self.end.members())
    }

    pub fn receive(&mut self, peer: JsValue, now: JsValue, packet: JsValue) -> Result<JsValue> {
        Ok(self.end.receive(arg!(peer).peer()?, arg!(now).time()?, &arg!(packet).bytes()?)?.to_js())
    }

    pub fn poll_transmit(&mut self, now: JsValue) -> Result<JsValue> {
        let now = arg!(now).time()?;
        let packets = from_fn(|| self.end.poll_transmit(now));
        Ok(array(packets.map(|(peer, packet)| object! { "peer": peer, "packet": &*packet })))
    }

    pub fn poll_event(&mut self, now: JsValue) -> Result<JsValue> {
        let now = arg!(now).time()?;
        let mut known =
            from_fn(|| self.end.poll_event(now)).filter_map(|it| Some((event(&it, &self.fields)?, it)));
        let (for_js, event) = known.next().unzip();
        self.event = event;
        Ok(for_js.to_js())
    }

    pub fn updates(&mut self, now: JsValue, dt: JsValue) -> Result<Updates> {
        let due = self.end.tick(arg!(now).time()?, arg!(dt).duration()?);
        Ok(due
            .filter_map(|(it, context)| Some(Update { id: it.id(), state: it.state()?, context }))
            .collect())
    }

    pub fn send(&mut self, to: JsValue, message: JsValue, options: JsValue) -> Result {
        Ok(self.end.send(&arg!(to).text()?, &payload::message(message, options)?)?)
    }

    pub fn broadcast(&mut self, message: JsValue, options: JsValue) -> Result {
        Ok(self.end.broadcast(&payload::message(message, options)?)?)
    }

    pub fn leave(&mut self) {
        self.end.leave();
    }

    pub fn has_left(&self) -> bool {
        self.end.has_left()
    }

    pub fn save(&self) -> Vec<u8> {
        self.end.save()
    }

    pub fn restore(&mut self, now: JsValue, saved: JsValue) -> Result {
        Ok(self.end.restore(arg!(now).time()?, &arg!(saved).bytes()?)?)
    }

    pub fn stats(&self) -> JsValue {
        self.end.stats().to_js()
    }

    pub fn stats_to(&self, peer: JsValue) -> Result<JsValue> {
        Ok(self.end.stats_to(arg!(peer).peer()?).to_js())
    }

    pub fn stats_from(&self, peer: JsValue) -> Result<JsValue> {
        Ok(self.end.stats_from(arg!(peer).peer()?).to_js())
    }
}

fn event(event: &Event, fields: &Option<Schema>) -> Option<JsValue> {
    let about = |kind: &str, id| object! { "type": kind, "id": id };
    Some(match event {
        Event::PeerJoined(name) => object! { "type": "peerJoined", "name": name },
        Event::PeerLeft(name) => object! { "type": "peerLeft", "name": name },
        Event::Spawned(id) => about("spawned", id),
        Event::Removed { id, name } => object! { "type": "removed", "id": id, "name": name },
        Event::OwnerChanged(id) => about("ownerChanged", id),
        Event::MakeKinematic(id) => about("makeKinematic", id),
        Event::MakeDynamic(id) => about("makeDynamic", id),
        Event::Show(id) => about("show", id),
        Event::Fields { id, changed, .. } => {
            object! { "type": "fields", "id": id, "changed": names(fields.as_ref(), *changed) }
        }
        Event::Message { from, message, .. } => {
            object! { "type": "message", "from": from, "message": message }
        }
        Event::Undelivered { to, message, reason, .. } => {
            object! { "type": "undelivered", "to": to, "message": message, "reason": reason }
        }
        _ => return None,
    })
}

to_js! {
    DeliveryFailure, |failure| match failure {
        DeliveryFailure::Unsupported => "unsupported",
        DeliveryFailure::NotReading => "notReading",
        _ => "disconnected",
    };
}
