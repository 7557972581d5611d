//! Makes one release's senders, receivers and rooms.

use super::room::RoomAdapter;
use super::stream::{ReceiverAdapter, SenderAdapter};
use crate::ends::{Receiver, Release, Room, Sender};
use crate::values::Settings;

pub struct Adapter;

impl Release for Adapter {
    fn sender(&self, settings: Settings, peers: usize) -> Box<dyn Sender> {
        Box::new(SenderAdapter::new(settings, peers))
    }

    fn receiver(&self, settings: Settings) -> Box<dyn Receiver> {
        Box::new(ReceiverAdapter::new(settings))
    }

    fn room(&self, name: &str, settings: Settings, relay: Option<&str>) -> Box<dyn Room> {
        Box::new(RoomAdapter::new(name, settings, relay))
    }
}
