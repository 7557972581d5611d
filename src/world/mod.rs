//! The sender's entities, what each peer has of them, and the receiver's replicas, free of any format.

mod apart;
mod attribute_set;
mod entities;
mod entity_fields;
mod event;
mod grid;
mod interest;
mod locator;
mod relevance;
mod replica_fields;
mod replicas;
mod tombstones;
mod view;
mod views;

pub(crate) use apart::{Apart, Separable};
pub(crate) use attribute_set::AttributeSet;
pub(crate) use entities::{Description, World};
pub(crate) use entity_fields::EntityFields;
pub use event::{Event, RemovalReason};
pub use interest::{Interest, Visibility};
pub(crate) use locator::Locator;
pub(crate) use relevance::Relevance;
pub(crate) use replicas::{Inputs, LastTick, Replica, Replicas, Snapshot, attribute_bytes};
pub(crate) use tombstones::Tombstones;
pub(crate) use view::{Presence, View};
pub(crate) use views::{Acked, Views};
