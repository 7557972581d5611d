//! `Deserialize` for bodies, movers and [`NetState`].

use std::fmt;

use serde::de::{
    Deserialize, DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Unexpected, Visitor,
};

use super::layout::{Layout, STATE_NAME};
use super::read_value::{NameSeed, ValueSeed};
use crate::state::body::RigidBodyNetState;
use crate::state::dim::Dim;
use crate::state::mover::MoverNetState;
use crate::state::net_state::NetState;
use crate::state::short_keys::{KeyValues, StateKey, StateKind};

/// Reads the short keys in any order, and ignores other keys.
impl<'de, D: Dim> Deserialize<'de> for RigidBodyNetState<D> {
    fn deserialize<De: Deserializer<'de>>(deserializer: De) -> Result<Self, De::Error> {
        let layout = Layout { kind: StateKind::Body, is_planar: D::BRIDGE.is_planar };
        layout.deserialize(deserializer)?.body().ok_or_else(|| wrong_dimension(layout))
    }
}

/// Reads the short keys in any order, and ignores other keys.
impl<'de, D: Dim> Deserialize<'de> for MoverNetState<D> {
    fn deserialize<De: Deserializer<'de>>(deserializer: De) -> Result<Self, De::Error> {
        let layout = Layout { kind: StateKind::Mover, is_planar: D::BRIDGE.is_planar };
        layout.deserialize(deserializer)?.mover().ok_or_else(|| wrong_dimension(layout))
    }
}

/// Tells the kind and the dimension from the keys. An object that is neither a body nor a mover is
/// [`NetState::Empty`].
impl<'de> Deserialize<'de> for NetState {
    fn deserialize<De: Deserializer<'de>>(deserializer: De) -> Result<Self, De::Error> {
        if deserializer.is_human_readable() {
            deserializer.deserialize_struct(STATE_NAME, StateKey::NAMES, AnyState)
        } else {
            deserializer.deserialize_tuple(2, AnyState)
        }
    }
}

fn wrong_dimension<E: Error>(layout: Layout) -> E {
    E::invalid_value(Unexpected::Other("a state of the other dimension"), &layout)
}

/// Reads a state whose kind and dimension are known.
impl<'de> DeserializeSeed<'de> for Layout {
    type Value = NetState;

    fn deserialize<De: Deserializer<'de>>(self, deserializer: De) -> Result<NetState, De::Error> {
        deserializer.deserialize_struct(STATE_NAME, self.fields(), self)
    }
}

impl<'de> Visitor<'de> for Layout {
    type Value = NetState;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let kind = if self.kind == StateKind::Body { "rigid body" } else { "mover" };
        write!(f, "a {kind} in {}D", if self.is_planar { 2 } else { 3 })
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<NetState, A::Error> {
        read_map(map, Some(self))?.to_state(self.kind).map_err(A::Error::custom)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<NetState, A::Error> {
        let mut values = KeyValues::default();
        for key in self.fields().iter().filter_map(|name| StateKey::from_name(name.as_bytes())) {
            let Some(value) = seq.next_element_seed(ValueSeed::new(key, Some(self)))? else { break };
            if let Some(value) = value {
                *values.insert(key) = value;
            }
        }
        values.to_state(self.kind).map_err(A::Error::custom)
    }
}

/// Reads a state of any kind: an object with short keys, or a tag followed by the fields.
struct AnyState;

impl<'de> Visitor<'de> for AnyState {
    type Value = NetState;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a rigid body, a mover or an empty state")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<NetState, A::Error> {
        let values = read_map(map, None)?;
        let Some(kind) = values.present().kind() else { return Ok(NetState::Empty) };
        values.to_state(kind).map_err(A::Error::custom)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<NetState, A::Error> {
        #[derive(serde::Deserialize)]
        #[serde(rename = "NetState")]
        struct Empty {}

        let tag: u8 = seq.next_element()?.ok_or_else(|| A::Error::invalid_length(0, &self))?;
        let state = match Layout::BY_TAG.get(usize::from(tag)) {
            Some(Some(layout)) => seq.next_element_seed(*layout)?,
            Some(None) => seq.next_element()?.map(|Empty {}| NetState::Empty),
            None => return Err(A::Error::invalid_value(Unexpected::Unsigned(tag.into()), &self)),
        };
        state.ok_or_else(|| A::Error::invalid_length(1, &self))
    }
}

/// Collects the values of the layout's keys, or of all short keys if the layout is not known.
fn read_map<'de, A: MapAccess<'de>>(mut map: A, layout: Option<Layout>) -> Result<KeyValues, A::Error> {
    let names = layout.map_or(StateKey::NAMES, Layout::fields);
    let mut values = KeyValues::default();
    while let Some(index) = map.next_key_seed(NameSeed(names))? {
        let Some(key) = index.and_then(|index| StateKey::from_name(names[index].as_bytes())) else {
            map.next_value::<IgnoredAny>()?;
            continue;
        };
        if let Some(value) = map.next_value_seed(ValueSeed::new(key, layout))? {
            *values.insert(key) = value;
        }
    }
    Ok(values)
}
