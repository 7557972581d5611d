//! Collects the fields of a packet's updates, and writes them as its section.

use super::change::Change;
use super::numbers::put_rice;
use super::schema::schema_bytes;
use super::tuner::Tuner;
use super::tuning::Tuning;
use crate::format::bits::BitWriter;
use crate::format::interface::PacketPlan;
use crate::state::fields::Schema;
use crate::world::EntityFields;

/// The most that a count of a packet's updates takes, as a gap or in the head.
const COUNT_BITS: usize = 24;
const HEAD_FLAGS: usize = 2;

/// What one peer's stream keeps from packet to packet.
#[derive(Debug)]
pub(crate) struct FieldsEncoder {
    schema: Schema,
    tuner: Tuner,
    tuning: Tuning,
    /// The first packet with this tuning, until that or a later one is acknowledged.
    tuning_since: Option<u64>,
}

/// The memory that sections are made in.
#[derive(Debug, Default)]
pub(crate) struct SectionBuffers {
    /// The tuning, if the packet has it, and then the changes.
    body: Vec<u8>,
    /// How far the section had got before each change, for when its entity has to be left out after all.
    starts: Vec<Progress>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Progress {
    bits: usize,
    /// The place in the packet of the first update after the last with a change.
    next_place: usize,
    /// How many changes came before the first that says which fields are set. All from there on say if they do.
    plain_changes: Option<usize>,
}

/// One packet's section, while it is being filled.
#[derive(Debug)]
pub(crate) struct Section<'a> {
    encoder: &'a mut FieldsEncoder,
    buffers: &'a mut SectionBuffers,
    progress: Progress,
}

impl FieldsEncoder {
    pub fn new(schema: &Schema) -> Self {
        Self {
            schema: schema.clone(),
            tuner: Tuner::new(schema),
            tuning: Tuning::new(schema),
            tuning_since: None,
        }
    }

    /// The most that a schema adds to a packet of one entity, besides the size bound of that entity's fields.
    pub fn max_overhead(schema: &Schema) -> usize {
        // A stream is tuned only once it has been acknowledged, so no packet has both.
        let larger = schema_bytes(schema).max(Tuning::max_bytes(schema));
        larger + (HEAD_FLAGS + 2 * COUNT_BITS).div_ceil(8)
    }

    /// Starts the section of a packet. `horizon` is the newest packet that the peer has acknowledged.
    pub fn begin<'a>(
        &'a mut self,
        buffers: &'a mut SectionBuffers,
        sequence: u64,
        horizon: Option<u64>,
    ) -> Section<'a> {
        self.tuning_since.take_if(|since| horizon >= Some(*since));
        if self.tuning_since.is_none()
            && self.tuner.is_due()
            && self.tuner.fit(&self.schema, &mut self.tuning)
        {
            self.tuning_since = Some(sequence);
        }
        buffers.starts.clear();
        let mut progress = Progress::default();
        if self.tuning_since.is_some() {
            let mut writer = resume(&mut buffers.body, 0, Tuning::max_bytes(&self.schema));
            self.tuning.write(&mut writer, &self.schema);
            progress.bits = writer.bits();
        }
        Section { encoder: self, buffers, progress }
    }
}

impl Section<'_> {
    /// Adds the fields of the update at this place in the packet, if the peer lacks any.
    #[inline]
    pub fn add(&mut self, plan: &PacketPlan, place: usize, fields: &EntityFields, acked_round: u64) {
        let peer = plan.stream.peer_name.as_deref();
        if fields.changed_for(peer) <= acked_round {
            return;
        }
        let FieldsEncoder { schema, tuner, tuning, .. } = self.encoder;
        let (before, changes) = (self.progress, self.buffers.starts.len());
        let change = Change::new(schema, fields.row_as_of(acked_round, peer), fields.row_for(peer));
        let is_plain = change.baseline.set == change.row.set && !change.baseline.set.is_empty();
        let plain_changes = before.plain_changes.or((!is_plain).then_some(changes));

        let mut writer = resume(&mut self.buffers.body, before.bits, fields.size_bound());
        put_rice(&mut writer, (place - before.next_place) as u64, 0);
        if plain_changes.is_some() {
            writer.put_flag(!is_plain);
        }
        if !is_plain {
            writer.put_flag(!change.baseline.set.is_empty());
            writer.put_wide(change.row.set.0, schema.fields().len() as u32);
        }
        change.write(&mut writer, schema, tuning);
        debug_assert!(writer.bits() - before.bits <= 8 * fields.size_bound().max(SPARE_BYTES));

        self.progress = Progress { bits: writer.bits(), next_place: place + 1, plain_changes };
        self.buffers.starts.push(before);
        tuner.observe(schema, tuning, plan.world.round, &change);
    }

    /// Leaves out the changes of all but the first so many updates.
    pub fn truncate(&mut self, updates: usize) {
        while self.progress.next_place > updates
            && let Some(start) = self.buffers.starts.pop()
        {
            self.progress = start;
        }
    }

    /// No less than the section takes, however many more updates without a change the packet has.
    #[inline]
    pub fn max_bits(&self) -> usize {
        self.progress.bits + HEAD_FLAGS + COUNT_BITS * (1 + usize::from(self.is_unusual()))
    }

    #[inline]
    fn is_unusual(&self) -> bool {
        self.encoder.tuning_since.is_some() || self.progress.plain_changes.is_some()
    }

    /// Appends it to a packet that has this many updates.
    pub fn finish(self, writer: &mut BitWriter, updates: usize) {
        let Progress { bits, next_place, plain_changes } = self.progress;
        writer.put_flag(self.is_unusual());
        if self.is_unusual() {
            writer.put_number(plain_changes.map_or(0, |count| count as u64 + 1), 0);
            writer.put_flag(self.encoder.tuning_since.is_some());
        }
        if bits > 0 {
            writer.put_run(&self.buffers.body, bits);
        }
        if next_place < updates {
            put_rice(writer, (updates - next_place) as u64, 0);
        }
    }
}

/// Space for a change that sets no field, and for what a writer and a copy need to spare.
const SPARE_BYTES: usize = 32;

/// A writer that goes on after so many bits, with space for so many bytes more.
#[inline]
fn resume(buffer: &mut Vec<u8>, bits: usize, bytes: usize) -> BitWriter<'_> {
    let needed = bits / 8 + bytes + SPARE_BYTES;
    if buffer.len() < needed {
        buffer.resize(2 * needed, 0);
    }
    let mut writer = BitWriter::new(buffer);
    writer.rewind(bits);
    writer
}
