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

    /// Reads one of the command's fields. It returns `None` only for a field that commands do not declare. A field
    /// that was never set is false, empty, or as near zero as its bounds allow.
    pub fn get<K: Lookup>(self, key: K) -> Option<<K::Type as FieldType>::Ref<'a>> {
        self.fields.get(key)
    }

    /// Whether this tick's command is missing, so that the newest earlier one is used instead, even one that
    /// arrived too late for its own tick. Keep walking, but do not shoot again. After 600 ms without a newer
    /// command, a server uses a neutral one.
    pub fn is_repeat(self) -> bool {
        self.is_repeat
    }
}
