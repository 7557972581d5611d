//! What the fuzz targets do with their input. A broken promise is a panic.

mod bystander;
pub mod endpoints;
pub mod exchange;
pub mod fields;
mod forger;
mod imprint;
pub mod json;
pub mod recording;
pub mod room;
pub mod saved_room;
mod script;
mod setup;
mod truth;
pub mod values;
mod watch;

use snapwire::fields::Value;
use snapwire::{Attributes, Bytes, Config, D2, D3, Format, MoverNetState, NetState, Payload};
use snapwire::{PeerId, Receiver, RigidBodyNetState, Sender, Timestamp};

/// A stream in mid-flow, the same every time, and the packets that went either way.
pub struct Sample {
    pub sender: Sender,
    pub peer: PeerId,
    pub receiver: Receiver,
    pub now: Timestamp,
    pub forth: Vec<Bytes>,
    pub back: Vec<Bytes>,
}

impl Sample {
    /// Runs a stream of every kind of entity for this many ticks. The last one's packets do not arrive.
    pub fn new(config: &Config, ticks: i64) -> Self {
        let config = config.clone().with_nonce(1);
        let (mut sender, mut receiver) =
            (Sender::new("host", &config).unwrap(), Receiver::new(&config).unwrap());
        let peer = sender.add_peer().unwrap();
        let ids = ["ball", "puck", "hero", "knight", "score"].map(|name| sender.spawn(name).unwrap());
        let (mut forth, mut back, mut now) = (Vec::new(), Vec::new(), Timestamp::ZERO);
        for tick in 0..ticks {
            now = Timestamp::from_millis(50 * tick);
            for (id, state) in ids.into_iter().zip(states(tick as f32)) {
                sender.set_state(id, now, state).unwrap();
            }
            for field in config.fields().into_iter().flat_map(|schema| schema.fields()) {
                let set = |value: Value| sender.set_field(ids[3], field.name(), value);
                fields::with_value(field, 60 + 5 * tick as u8, set).unwrap();
            }
            sender.set_input(ids[2], Payload::from_json(&[tick]).ok()).unwrap();
            if tick == 2 {
                let mut attributes = Attributes::new("guest");
                (attributes.holder, attributes.parent) = (Some("guest".into()), Some("hero".into()));
                (attributes.epoch, attributes.teleports) = (3, 1);
                attributes.data = Payload::from_json_text(r#"{"health":[80,"é"]}"#).ok();
                attributes.description = Payload::from_bytes(&b"round"[..]).ok();
                sender.set_attributes(ids[1], &attributes).unwrap();
                sender.set_relevant(peer, ids[0], false).unwrap();
                if config.format() == Format::BinaryV2 {
                    sender.set_data(ids[4], script::payload(script::FIRST_LARGE)).unwrap();
                }
            }
            while let Some((_, packet)) = sender.poll_transmit(now) {
                if tick + 1 < ticks {
                    receiver.receive(now, &packet).unwrap();
                }
                forth.push(packet);
            }
            while let Some(packet) = receiver.poll_transmit(now) {
                sender.receive(peer, now, &packet).unwrap();
                back.push(packet);
            }
        }
        Self { sender, peer, receiver, now, forth, back }
    }
}

/// One state of each kind.
pub fn states(x: f32) -> [NetState; 5] {
    let ball = RigidBodyNetState::<D3>::new([x, 1.0, -2.5], [0.0, 0.6, 0.0, 0.8]);
    let mut knight = MoverNetState::<D3>::new([0.0, x, 0.0], [0.0, 0.0, 0.0, 1.0]);
    knight.velocity = Some([0.0, 20.0, 0.0]);
    [
        ball.with_velocities([20.0, 0.0, 0.0], [0.0, 1.0, 0.0]).into(),
        RigidBodyNetState::<D2>::new([x, 0.25], x).with_asleep(true).into(),
        MoverNetState::<D2>::new([1.0, x], 0.0).into(),
        knight.into(),
        NetState::Empty,
    ]
}
