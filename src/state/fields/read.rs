//! What the application reads of an entity's fields.

use std::fmt;

use super::json::{merge_data, to_json};
use super::key::FieldType;
use super::schema::{Lookup, Schema};
use super::timeline::{Playback, Timeline};
use super::value::Value;
use super::values::Row;
use crate::state::payload::{Payload, PayloadError};
use crate::state::time::Timestamp;

/// The fields of one entity. One that is unset, or not declared, reads as `None`.
#[derive(Clone, Copy, Default)]
pub struct Fields<'a> {
    pub(crate) schema: Option<&'a Schema>,
    pub(crate) row: Row<'a>,
    timeline: Option<&'a Timeline>,
    playback: Option<Playback>,
}

impl<'a> Fields<'a> {
    /// Those of an entity that is simulated here, and so has no past to play back.
    pub(crate) fn current(schema: &'a Schema, row: Row<'a>) -> Self {
        Self { schema: Some(schema), row, ..Self::default() }
    }

    #[inline]
    pub(crate) fn replicated(timeline: &'a Timeline, playback: Option<Playback>) -> Self {
        Self { schema: Some(&timeline.schema), row: timeline.latest(), timeline: Some(timeline), playback }
    }

    pub(crate) fn without_holder_only(self) -> Self {
        Self { row: self.row.hiding(self.schema.map(Schema::holder_only).unwrap_or_default()), ..self }
    }

    /// When a replica's last changed.
    pub(crate) fn changed_at(self) -> Option<Timestamp> {
        self.timeline?.changed_at()
    }

    /// A field's latest value.
    #[inline]
    pub fn get<K: Lookup>(self, key: K) -> Option<<K::Type as FieldType>::Ref<'a>> {
        K::Type::from_value(self.row.value(key.find_in(self.schema?)?)?)
    }

    /// A field's value at the last tick's playback time, where [`Interpolation`](crate::correct::Interpolation) draws.
    ///
    /// Floats, angles and vectors are interpolated, angles the short way round. The other kinds change when
    /// playback reaches the change. Before the first tick, and on the entity's owner, this is the latest value.
    pub fn drawn<K: Lookup>(self, key: K) -> Option<<K::Type as FieldType>::Ref<'a>> {
        let Some((timeline, playback)) = self.timeline.zip(self.playback) else { return self.get(key) };
        K::Type::from_value(timeline.value_at(key.find_in(&timeline.schema)?, playback)?)
    }

    /// Like [`drawn`](Self::drawn), for any time within the last second. The time is on the sender's clock, as
    /// capture times are. In a room, it is on this peer's clock.
    pub fn at<K: Lookup>(self, key: K, time: Timestamp) -> Option<<K::Type as FieldType>::Ref<'a>> {
        let interval = self.playback.map_or(f32::INFINITY, |playback| playback.interval);
        Self { playback: Some(Playback { time, interval }), ..self }.drawn(key)
    }

    /// The names and latest values of the fields that are set, in the order of their declaration.
    pub fn iter(self) -> impl Iterator<Item = (&'a str, Value<'a>)> {
        let fields = self.schema.into_iter().flat_map(move |schema| schema.select(self.row.set));
        fields.filter_map(move |field| Some((field.name(), self.row.value(field)?)))
    }

    /// The fields that are set, as a JSON object.
    pub fn to_json(self) -> String {
        self.schema.map_or_else(|| "{}".to_owned(), |schema| to_json(schema, self.row))
    }

    /// The fields and `data` as one JSON object, with the fields first. This is how JSON and version 1 send them.
    /// [`Sender::set_fields_and_data`](crate::Sender::set_fields_and_data) splits such an object again.
    pub fn merged_with(self, data: Option<&Payload>) -> Result<Option<Payload>, PayloadError> {
        self.schema.map_or(Ok(data.cloned()), |schema| merge_data(schema, self.row, data))
    }
}

impl fmt::Debug for Fields<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}
