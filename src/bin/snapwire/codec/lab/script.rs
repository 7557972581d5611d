//! Turns the lines of a trace into what each owner does, with names already looked up.

use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, ensure};
use snapwire::fields::Schema;
use snapwire::json::Item;
use snapwire::{Attributes, NetState, Payload, Timestamp};

use super::fields::{Declared, Record, Shapes, Splitter, Typist};

/// Each owner takes a sender and a receiver, so their number bounds the memory.
pub const MAX_OWNERS: usize = 4096;

/// What one owner does at one instant: first the changes, then the updates.
#[derive(Clone, Default)]
pub struct Tick {
    pub stream: u16,
    /// The owner's name, on its first tick.
    pub opens: Option<String>,
    /// The owner's clock, which never runs backward.
    pub now: Timestamp,
    /// Where in the trace this comes from.
    pub line: u64,
    pub changes: Vec<Change>,
    /// For the bitcode rivals, which have no use for the changes.
    pub records: Vec<NewRecord>,
    pub updates: Vec<Update>,
}

/// Entities are numbered densely within their stream.
#[derive(Clone)]
pub enum Change {
    Spawn(u32, String),
    Describe(u32, Box<Description>),
    Despawn(u32),
}

/// An entity's attributes, in the forms that streams with and without fields take them.
#[derive(Clone)]
pub struct Description {
    /// As the trace has them.
    pub attributes: Attributes,
    /// The same without the declared keys. `None` if only those changed.
    pub undeclared: Option<Attributes>,
    pub declared: Declared,
}

#[derive(Clone)]
pub struct NewRecord {
    pub entity: u32,
    pub record: Rc<Record>,
}

#[derive(Clone, Copy)]
pub struct Update {
    pub entity: u32,
    pub captured_at: Timestamp,
    pub state: NetState,
}

pub struct Script {
    splitter: Splitter,
    typist: Option<Typist>,
    /// Whether any entity has had data so far.
    has_data: bool,
    owners: Vec<Owner>,
    streams: HashMap<String, u16>,
    entities: HashMap<String, Entity>,
    /// Counts rounds, in which each owner has at most one tick and each entity one update.
    round: u64,
    /// The entities to take from their streams when this round ends.
    leaving: Vec<(u16, u32)>,
    pub updates: u64,
    /// The first line whose times all lie before an earlier line's of the same owner.
    pub first_backward_line: Option<u64>,
}

struct Owner {
    first: Timestamp,
    now: Timestamp,
    entities: u32,
    free: Vec<u32>,
    /// Its latest round, and the position of its tick in that round.
    tick: Option<(u64, usize)>,
}

struct Entity {
    stream: u16,
    index: u32,
    /// `None` until it is described.
    attributes: Option<Attributes>,
    undeclared_data: Option<Payload>,
    /// Its data with the declared keys rounded.
    merged_data: Option<Payload>,
    round: u64,
}

impl Script {
    pub fn new(fields: &Schema) -> Result<Self> {
        Ok(Self {
            splitter: Splitter::new(fields)?,
            typist: None,
            has_data: false,
            owners: Vec::new(),
            streams: HashMap::new(),
            entities: HashMap::new(),
            round: 0,
            leaving: Vec::new(),
            updates: 0,
            first_backward_line: None,
        })
    }

    /// Also makes the records that the bitcode rivals need, and adds their shapes to this table.
    pub fn with_records(self, shapes: &Shapes) -> Self {
        Self { typist: Some(Typist::new(shapes)), ..self }
    }

    /// Appends the ticks of one line.
    pub fn push(
        &mut self,
        items: &[Item],
        removed: &[String],
        line: u64,
        ticks: &mut Vec<Tick>,
    ) -> Result<()> {
        // As in a stream, removals come first, since an item may be a new entity of the same name.
        if !removed.is_empty() {
            let gone = removed.iter().filter_map(|name| self.entities.remove(name));
            self.leaving.extend(gone.map(|entity| (entity.stream, entity.index)));
            self.end_round(ticks.len(), line, ticks);
        }
        let mut start = ticks.len();
        for item in items {
            // A sender keeps only an entity's latest state, so a second one has to wait for the first to go.
            if self.entities.get(&item.name).is_some_and(|entity| entity.round == self.round) {
                self.end_round(start, line, ticks);
                start = ticks.len();
            }
            let position = self.tick_of(item, line, ticks)?;
            self.update(item, &mut ticks[position])?;
        }

        self.end_round(start, line, ticks);
        Ok(())
    }

    pub fn has_entity(&self, name: &str) -> bool {
        self.entities.contains_key(name)
    }

    pub fn owner_count(&self) -> usize {
        self.owners.len()
    }

    pub fn entity_count(&self) -> usize {
        self.entities.len()
    }

    /// The longest time that any one owner's ticks span.
    pub fn duration(&self) -> Duration {
        self.owners.iter().map(|owner| owner.now.since(owner.first)).max().unwrap_or_default()
    }

    /// Finds or adds this round's tick of the item's owner.
    fn tick_of(&mut self, item: &Item, line: u64, ticks: &mut Vec<Tick>) -> Result<usize> {
        let (name, now) = (&item.attributes.owner, item.captured_at);
        let known = self.streams.get(name).copied();
        let stream = known.unwrap_or(self.owners.len() as u16);
        if known.is_none() {
            ensure!(
                self.owners.len() < MAX_OWNERS,
                "owner {name:?} is over the limit of {MAX_OWNERS} owners"
            );
            self.streams.insert(name.clone(), stream);
            self.owners.push(Owner { first: now, now, entities: 0, free: Vec::new(), tick: None });
        }
        let owner = &mut self.owners[usize::from(stream)];
        if let Some((_, position)) = owner.tick.filter(|(round, _)| *round == self.round) {
            return Ok(position);
        }
        owner.tick = Some((self.round, ticks.len()));
        ticks.push(Tick {
            stream,
            opens: known.is_none().then(|| name.clone()),
            now,
            line,
            ..Tick::default()
        });
        Ok(ticks.len() - 1)
    }

    fn update(&mut self, item: &Item, tick: &mut Tick) -> Result<()> {
        let entity = match self.entities.get_mut(&item.name) {
            Some(entity) if entity.stream == tick.stream => entity,
            _ => {
                let owner = &mut self.owners[usize::from(tick.stream)];
                let index = owner.free.pop().unwrap_or(owner.entities);
                owner.entities = owner.entities.max(index + 1);
                tick.changes.push(Change::Spawn(index, item.name.clone()));
                let with_former_owner = self.entities.remove(&item.name);
                self.leaving.extend(with_former_owner.map(|entity| (entity.stream, entity.index)));
                let entity = Entity {
                    stream: tick.stream,
                    index,
                    attributes: None,
                    undeclared_data: None,
                    merged_data: None,
                    round: 0,
                };
                self.entities.entry(item.name.clone()).or_insert(entity)
            }
        };
        if entity.attributes.as_ref() != Some(&item.attributes) {
            let data = item.attributes.data.as_ref();
            let declared = self.splitter.split(&item.name, data)?;
            self.has_data |= data.is_some();
            // A new entity gets a record even without data, because its number may have had one.
            let is_new_data = entity.attributes.is_none() || entity.merged_data != declared.merged;
            if let Some(typist) = self.typist.as_mut().filter(|_| self.has_data && is_new_data) {
                let record = Rc::new(typist.record(&self.splitter.schema, &declared));
                tick.records.push(NewRecord { entity: entity.index, record });
            }
            let description = entity.describe(&item.attributes, declared);
            tick.changes.push(Change::Describe(entity.index, Box::new(description)));
        }
        entity.round = self.round;
        tick.now = tick.now.max(item.captured_at);
        tick.updates.push(Update { entity: entity.index, captured_at: item.captured_at, state: item.state });
        self.updates += 1;
        Ok(())
    }

    fn end_round(&mut self, start: usize, line: u64, ticks: &mut Vec<Tick>) {
        for tick in &mut ticks[start..] {
            let owner = &mut self.owners[usize::from(tick.stream)];
            if tick.now < owner.now {
                self.first_backward_line.get_or_insert(line);
            }
            owner.now = owner.now.max(tick.now);
            tick.now = owner.now;
        }
        // A former owner lets go after the new one has spoken, so that the entity is never absent.
        self.leaving.sort_unstable();
        for leaving in self.leaving.chunk_by(|a, b| a.0 == b.0) {
            let stream = leaving[0].0;
            let owner = &mut self.owners[usize::from(stream)];
            owner.free.extend(leaving.iter().map(|&(_, index)| index));
            let changes = leaving.iter().map(|&(_, index)| Change::Despawn(index)).collect();
            ticks.push(Tick { stream, now: owner.now, line, changes, ..Tick::default() });
        }
        self.leaving.clear();
        self.round += 1;
    }
}

impl Entity {
    fn describe(&mut self, attributes: &Attributes, declared: Declared) -> Description {
        let with_data = |mut attributes: Attributes, data| {
            attributes.data = data;
            attributes
        };
        self.merged_data.clone_from(&declared.merged);
        let former_data = std::mem::replace(&mut self.undeclared_data, declared.rest.clone());
        let former = self.attributes.replace(attributes.clone()).map(|former| with_data(former, former_data));
        let undeclared = Some(with_data(attributes.clone(), declared.rest.clone()))
            .filter(|new| Some(new) != former.as_ref());
        Description { attributes: attributes.clone(), undeclared, declared }
    }
}
