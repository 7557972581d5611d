//! Checks that a codec delivers each entity's fields and data.

use std::rc::Rc;

use snapwire::Payload;

use super::ends::Subject;
use super::fields::Record;
use super::script::Description;

/// One entity's fields and data, as they were given and as they last came back.
#[derive(Default)]
pub struct Delivery {
    /// As the trace has it, which is what a stream without fields returns.
    data: Option<Payload>,
    /// With the declared keys rounded, which is what a stream with fields returns.
    merged: Option<Payload>,
    record: Rc<Record>,
    decoded: Decoded,
}

#[derive(Default)]
enum Decoded {
    #[default]
    Nothing,
    Record(Record),
    Data(Option<Payload>),
    Invalid,
}

impl Delivery {
    pub fn expect_data(&mut self, description: &Description) {
        self.data.clone_from(&description.attributes.data);
        self.merged.clone_from(&description.declared.merged);
    }

    pub fn expect_record(&mut self, record: &Rc<Record>) {
        self.record = Rc::clone(record);
    }

    pub fn observe(&mut self, subject: Subject) {
        self.decoded = match subject {
            Subject::Row { record, .. } => record.cloned().map_or(Decoded::Nothing, Decoded::Record),
            Subject::Replica(entity) => {
                let merged = entity.fields().merged_with(entity.attributes().data.as_ref());
                merged.map_or(Decoded::Invalid, Decoded::Data)
            }
        };
    }

    /// Whether what came back is the latest that was given.
    pub fn is_current(&self) -> bool {
        match &self.decoded {
            Decoded::Nothing => self.merged.is_none(),
            Decoded::Record(record) => self.record.is_close_to(record),
            Decoded::Data(data) => *data == self.data || *data == self.merged,
            Decoded::Invalid => false,
        }
    }

    /// Whether it comes by the library's stream, which repairs losses.
    pub fn is_repaired(&self) -> bool {
        matches!(self.decoded, Decoded::Data(_) | Decoded::Invalid)
    }
}
