//! Turns the lines of a trace into what each owner does, with names already looked up.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Result, ensure};
use snapwire::json::Item;
use snapwire::{Attributes, NetState, Timestamp};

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
    pub updates: Vec<Update>,
}

/// Entities are numbered densely within their stream.
#[derive(Clone)]
pub enum Change {
    Spawn(u32, String),
    Describe(u32, Box<Attributes>),
    Despawn(u32),
}

#[derive(Clone, Copy)]
pub struct Update {
    pub entity: u32,
    pub captured_at: Timestamp,
    pub state: NetState,
}

#[derive(Default)]
pub struct Script {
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
    attributes: Attributes,
    round: u64,
}

impl Script {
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
            self.update(item, &mut ticks[position]);
        }

        self.end_round(start, line, ticks);
        Ok(())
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

    fn update(&mut self, item: &Item, tick: &mut Tick) {
        let describe = |index| Change::Describe(index, Box::new(item.attributes.clone()));
        let index = match self.entities.get_mut(&item.name).filter(|entity| entity.stream == tick.stream) {
            Some(entity) => {
                if entity.attributes != item.attributes {
                    entity.attributes.clone_from(&item.attributes);
                    tick.changes.push(describe(entity.index));
                }
                entity.round = self.round;
                entity.index
            }
            None => {
                let owner = &mut self.owners[usize::from(tick.stream)];
                let index = owner.free.pop().unwrap_or(owner.entities);
                owner.entities = owner.entities.max(index + 1);
                tick.changes.extend([Change::Spawn(index, item.name.clone()), describe(index)]);
                let entity = Entity {
                    stream: tick.stream,
                    index,
                    attributes: item.attributes.clone(),
                    round: self.round,
                };
                let with_former_owner = self.entities.insert(item.name.clone(), entity);
                self.leaving.extend(with_former_owner.map(|entity| (entity.stream, entity.index)));
                index
            }
        };
        tick.now = tick.now.max(item.captured_at);
        tick.updates.push(Update { entity: index, captured_at: item.captured_at, state: item.state });
        self.updates += 1;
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
