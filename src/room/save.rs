//! A room's state as bytes, so that it outlives its last peer. `schema/room.md` specifies them.

use std::collections::BTreeMap;

use super::table::{Custody, Entry};
use super::wire::{self, Name, Record};
use super::{RestoreError, Room, RoomError};
use crate::json::{Item, Message, Reader, write_state};
use crate::{Attributes, EntityId, NetState, Timestamp};

const MAGIC: &[u8; 4] = b"SWRM";
const VERSION: u32 = 1;
/// The magic, the version, the whole length and the checksum.
const HEADER_BYTES: usize = 20;

impl Room {
    /// The persistent entities as this peer knows them, and the removals that it remembers.
    ///
    /// Who owns, holds or has locked what is not saved. The bytes are the same for both formats.
    pub fn save(&self) -> Vec<u8> {
        let mut items: Vec<Item> = self.table.iter().filter_map(|(id, _)| self.saved_item(id)).collect();
        let gone = self.removals.names().filter(|name| matches!(Name::parse(name), Some(Name::Gone { .. })));
        items.extend(
            gone.map(|name| Item::new(name, 0, Timestamp::ZERO, NetState::Empty, Attributes::default())),
        );
        items.sort_by(|first, second| first.name.cmp(&second.name));

        let mut body = Vec::new();
        for item in items {
            write_state(&mut body, &[item], None, None).expect("every value was checked on its way in");
            body.push(b'\n');
        }
        let length = (HEADER_BYTES + body.len()) as u64;
        let header = [&MAGIC[..], &VERSION.to_le_bytes(), &length.to_le_bytes()].concat();
        [&header[..], &checksum(&header, &body).to_le_bytes(), &body].concat()
    }

    /// Brings back what [`save`](Self::save) gave, in a room that is new.
    ///
    /// The entities are hidden and then claimed, as scene bodies are, so those that some peer already
    /// owns keep their live state. The saved removals apply to every peer, whoever owns the entity. The
    /// scene can be spawned before or after.
    pub fn restore(&mut self, now: Timestamp, saved: &[u8]) -> Result<(), RestoreError> {
        let items = read_items(read_body(saved)?)?;
        self.check_entitled()?;
        self.check_fit(&items)?;
        self.clock.advance(now);
        // The removals sort apart from the entities, and have to go first.
        for notice in items.keys().filter(|name| name.starts_with('$')).filter_map(|name| Name::parse(name)) {
            self.learn_removal(notice, None)?;
        }
        for (name, (item, record)) in items.into_iter().filter(|(name, _)| !name.starts_with('$')) {
            self.restore_entity(&name, item, record);
        }
        Ok(())
    }

    fn saved_item(&self, id: EntityId) -> Option<Item> {
        let is_saved = |id| {
            let entry: &Entry = &self.table[id];
            !entry.record.transient && (entry.has_had_owner() || entry.was_restored)
        };
        let entry = is_saved(id).then(|| &self.table[id])?;
        let mut attributes = Attributes {
            data: entry.attributes.data.clone(),
            description: entry.attributes.description.clone(),
            room: wire::write(&Record {
                birth: entry.record.birth,
                kinematic: entry.record.kinematic,
                ..Record::default()
            }),
            ..Attributes::default()
        };
        let in_world = self.table.in_world(id).map(|(state, _)| state).or(entry.last_in_world);
        let mut state = match in_world {
            Some(state) if !self.table.parent(id).is_some_and(is_saved) => state,
            _ => {
                attributes.parent.clone_from(&entry.attributes.parent);
                entry.state
            }
        };
        super::table::set_kinematic(&mut state, entry.record.kinematic);
        Some(Item::new(&entry.name, 0, Timestamp::ZERO, state, attributes))
    }

    fn check_fit(&mut self, items: &BTreeMap<String, (Item, Record)>) -> Result<(), RoomError> {
        let (mut entities, mut removals) = (0, self.removals.len());
        for (name, (item, _)) in items {
            self.outbox.check_sendable(name, item.state, &item.attributes)?;
            match Name::parse(name) {
                Some(Name::Entity(_)) => entities += usize::from(self.table.find(name).is_none()),
                notice => {
                    removals += usize::from(notice.is_some_and(|notice| !self.removals.contains(notice)))
                }
            }
        }
        if removals > self.config.max_removals {
            return Err(RoomError::TooManyRemovals(self.config.max_removals));
        }
        self.check_space(entities)
    }

    fn restore_entity(&mut self, name: &str, item: Item, record: Record) {
        let known = self.table.find(name);
        let is_gone = self.removals.contains(Name::Gone { birth: record.birth, entity: name });
        if is_gone || known.is_some_and(|id| self.table[id].has_had_owner()) {
            return;
        }
        let mut due = self.clock.awake.saturating_add(self.config.ownership_timer);
        let id = match known {
            Some(id) if self.table[id].record.birth == record.birth => id,
            namesake => {
                namesake.into_iter().for_each(|id| self.discard(id));
                self.table.insert(Entry::new(name, self.clock.now, item.state, record, self.config.following))
            }
        };
        let entry = &mut self.table[id];
        if let Custody::Unclaimed { due: own, .. } = entry.custody {
            due = due.min(own);
        }
        let Attributes { data, description, parent, .. } = item.attributes;
        entry.attributes = Attributes { epoch: -1, data, description, parent, ..Attributes::default() };
        entry.set_record(record);
        (entry.state, entry.was_restored) = (item.state, true);
        self.table.set_custody(id, Custody::Unclaimed { due, restoring: true });
    }
}

fn checksum(header: &[u8], body: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(header);
    hasher.update(body);
    hasher.finalize()
}

fn read_body(saved: &[u8]) -> Result<&[u8], RestoreError> {
    let found = saved.len() as u64;
    let too_short = || RestoreError::Length { expected: HEADER_BYTES as u64, found };
    let rest = saved.strip_prefix(MAGIC).ok_or(RestoreError::NotASavedRoom)?;
    let (version, rest) = rest.split_first_chunk().ok_or_else(too_short)?;
    if u32::from_le_bytes(*version) != VERSION {
        return Err(RestoreError::Version(u32::from_le_bytes(*version)));
    }
    let (length, rest) = rest.split_first_chunk().ok_or_else(too_short)?;
    let expected = u64::from_le_bytes(*length);
    if expected != found {
        return Err(RestoreError::Length { expected, found });
    }
    let (stored, body) = rest.split_first_chunk().ok_or_else(too_short)?;
    let is_intact = u32::from_le_bytes(*stored) == checksum(&saved[..HEADER_BYTES - 4], body);
    if is_intact { Ok(body) } else { Err(RestoreError::Checksum) }
}

fn read_items(body: &[u8]) -> Result<BTreeMap<String, (Item, Record)>, RestoreError> {
    let (mut reader, mut items) = (Reader::new(), BTreeMap::new());
    for (line, text) in (1..).zip(body.split_inclusive(|&byte| byte == b'\n')) {
        let invalid = |reason| RestoreError::Invalid { line, reason };
        let (item, record) = read_item(&mut reader, text).map_err(invalid)?;
        if let Some((earlier, _)) = items.insert(item.name.clone(), (item, record)) {
            return Err(invalid(format!("{:?} was on an earlier line too", earlier.name)));
        }
    }
    Ok(items)
}

fn read_item(reader: &mut Reader, line: &[u8]) -> Result<(Item, Record), String> {
    let Message::State(message) = reader.read(line).map_err(|error| error.to_string())? else {
        return Err("it is not a state message".to_owned());
    };
    let item = match (message.items(), message.refused()) {
        ([item], []) => item,
        (_, [error, ..]) => return Err(error.to_string()),
        (items, []) => return Err(format!("it has {} items, not one", items.len())),
    };
    if !matches!(Name::parse(&item.name), Some(Name::Entity(_) | Name::Gone { .. })) {
        return Err(format!("{:?} names neither an entity nor a removal", item.name));
    }
    match wire::read(&item.attributes) {
        Some(Record { birth, kinematic, transient: false, .. }) => {
            Ok((item.clone(), Record { birth, kinematic, ..Record::default() }))
        }
        _ => Err(format!("the \"room\" of {:?} is not the record of a persistent entity", item.name)),
    }
}
