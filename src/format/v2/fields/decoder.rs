//! Reads a packet's section of fields, and later keeps and applies it.

use super::baselines::Baselines;
use super::change::ChangeReader;
use super::numbers::take_rice;
use super::tuning::Tuning;
use crate::format::bits::BitReader;
use crate::format::meter::Meter;
use crate::format::packet_error::PacketError;
use crate::state::SparseMap;
use crate::state::fields::{FieldSet, Row, Rows, Schema, Values};

/// The fields of one sender's stream.
#[derive(Debug)]
pub(crate) struct FieldsDecoder {
    pub schema: Schema,
    /// By entity number.
    baselines: SparseMap<Box<Baselines>>,
    baseline_bytes: usize,
    /// A sender changes its tuning only once the last is acknowledged, so two serve all but the latest packets.
    tuning: KeptTuning,
    earlier_tuning: KeptTuning,
    /// What the last packet brought.
    new_tuning: Tuning,
    has_tuning: bool,
    changes: Rows<Subject>,
    change_reader: ChangeReader,
    draft: Values,
}

#[derive(Clone, Debug)]
struct KeptTuning {
    tuning: Tuning,
    /// A packet that had it. Any that relies on it without having it is later.
    sequence: u64,
}

/// What the rest of a packet says of one of its updates.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Subject {
    pub number: u32,
    /// Its baseline is the newest that came at or before this packet.
    pub baseline: Option<u64>,
}

impl FieldsDecoder {
    pub fn new(schema: &Schema) -> Self {
        let tuning = Tuning::new(schema);
        let first = KeptTuning { tuning: tuning.clone(), sequence: 0 };
        Self {
            schema: schema.clone(),
            baselines: SparseMap::default(),
            baseline_bytes: 0,
            tuning: first.clone(),
            earlier_tuning: first,
            new_tuning: tuning,
            has_tuning: false,
            changes: Rows::new(schema),
            change_reader: ChangeReader::default(),
            draft: Values::new(schema),
        }
    }

    /// Reads the section of a packet with this many updates. `subject` gives none for a removal.
    ///
    /// A packet that builds on what is not kept, or whose fields cannot be kept, lacks a baseline.
    pub fn read(
        &mut self,
        reader: &mut BitReader,
        sequence: u64,
        updates: usize,
        subject: impl Fn(usize) -> Option<Subject>,
        meter: &mut impl Meter,
    ) -> Result<(), PacketError> {
        let Self { schema, baselines, changes, draft, .. } = self;
        changes.remove(0..changes.len());
        let is_unusual = reader.take_flag();
        let plain_changes = if is_unusual { reader.take_number(0)?.checked_sub(1) } else { None };
        self.has_tuning = is_unusual && reader.take_flag();
        let tuning = if self.has_tuning {
            self.new_tuning.read(reader, schema)?;
            Some(&self.new_tuning)
        } else {
            let kept =
                [&self.tuning, &self.earlier_tuning].into_iter().find(|kept| kept.sequence <= sequence);
            kept.map(|kept| &kept.tuning)
        };

        let mut place = 0;
        while place < updates {
            let gap = take_rice(reader, 0)?;
            if gap == (updates - place) as u64 {
                break;
            }
            place = place.saturating_add(gap.try_into().unwrap_or(usize::MAX));
            let Subject { number, baseline } = ((place < updates).then(|| subject(place)).flatten())
                .ok_or_else(|| reader.malformed("it has fields of no update"))?;
            let names_set =
                plain_changes.is_some_and(|count| changes.len() as u64 >= count) && reader.take_flag();
            let kept = baselines.get(number);
            let before = match !names_set || reader.take_flag() {
                true => baseline.and_then(|sequence| kept?.at(sequence)),
                false => Some(Row::default()),
            };
            let (before, tuning) = before.zip(tuning).ok_or(PacketError::MissingBaseline(number))?;
            let set =
                if names_set { FieldSet(reader.take_wide(schema.fields().len() as u32)) } else { before.set };
            draft.reset(schema, before);
            self.change_reader
                .read(reader, schema, tuning, set, draft, |field, bits| meter.field(number, field, bits))?;
            reader.check()?;
            if kept.is_some_and(|kept| !kept.has_place_for(schema, sequence, draft.row())) {
                return Err(PacketError::MissingBaseline(number));
            }
            changes.push(Subject { number, baseline }, draft.row());
            place += 1;
        }
        Ok(())
    }

    /// The fields that the last packet brought, with their entities' numbers.
    #[inline]
    pub fn changes(&self) -> impl Iterator<Item = (u32, Row<'_>)> {
        self.changes
            .labels()
            .iter()
            .enumerate()
            .map(|(place, subject)| (subject.number, self.changes.row(place)))
    }

    /// Keeps what the last packet brought, for later ones to build on.
    pub fn keep(&mut self, sequence: u64) {
        if self.has_tuning && sequence > self.tuning.sequence && self.new_tuning != self.tuning.tuning {
            std::mem::swap(&mut self.tuning, &mut self.earlier_tuning);
            std::mem::swap(&mut self.tuning.tuning, &mut self.new_tuning);
            self.tuning.sequence = sequence;
        }
        for (place, &Subject { number, baseline }) in self.changes.labels().iter().enumerate() {
            self.baseline_bytes -= self.baselines.get(number).map_or(0, |kept| kept.bytes_held());
            let kept = self.baselines.get_or_insert_with(number, || Box::new(Baselines::new(&self.schema)));
            kept.keep(&self.schema, sequence, baseline.unwrap_or(0), self.changes.row(place));
            self.baseline_bytes += kept.bytes_held();
        }
    }

    /// Drops what is kept under an entity number.
    pub fn forget(&mut self, number: u32) {
        self.baseline_bytes -= self.baselines.remove(number).map_or(0, |kept| kept.bytes_held());
    }

    /// About what the last packet adds to the baselines and the replicas, at most.
    #[inline]
    pub fn growth(&self) -> usize {
        // Each change goes in two lists, which begin with space for two rows.
        4 * self.changes.bytes_used() + 2 * self.changes.len() * size_of::<Baselines>()
    }

    #[inline]
    pub fn bytes_held(&self) -> usize {
        self.baseline_bytes + self.changes.bytes_held()
    }
}
