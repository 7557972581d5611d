//! The receiving end: the states and packets that later ones may build on, and how a packet is applied.

mod anchors;
mod applying;
mod body;
mod observer;
mod reading;
mod revisions;
mod tracks;

pub(crate) use reading::V2Decoder;
