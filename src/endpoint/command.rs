use crate::state::fields::{FieldType, Fields, Lookup, Schema, Values};

/// What a player asks for on one tick. Both ends read the same quantised values.
#[derive(Clone, Copy, Debug)]
pub struct Command<'a> {
    fields: Fields<'a>,
    is_repeat: bool,
}

impl<'a> Command<'a> {
    pub(super) fn new(schema: &'a Schema, values: &'a Values, is_repeat: bool) -> Self {
        Self { fields: Fields::current(schema, values.row()), is_repeat }
    }

    /// One of its fields. It is `None` only for a field that commands do not declare: one that was never set is
    /// false, empty, or as near zero as it can be.
    pub fn get<K: Lookup>(self, key: K) -> Option<<K::Type as FieldType>::Ref<'a>> {
        self.fields.get(key)
    }

    /// Whether this tick's command is missing, so that the newest earlier one stands in for it, even if that came
    /// too late for its own tick. Go on walking, but do not shoot again. After 600 ms without a newer one, a server
    /// gives a neutral command.
    pub fn is_repeat(self) -> bool {
        self.is_repeat
    }
}
