//! A room's state as bytes, so that it outlives its last peer. `schema/room.md` specifies them.

use std::collections::BTreeMap;

use super::entities::{Entry, Table, set_kinematic};
use super::error::RestoreError;
use super::notices::Removals;
use super::wire::{self, Name, Record};
use crate::format::json::{Item, Message, Reader, write_state};
use crate::state::fields::Values;
use crate::state::{Attributes, EntityId, NetState, Payload, Timestamp};

const MAGIC: &[u8; 4] = b"SWRM";
const VERSION: u32 = 1;
/// The magic, the version, the whole length and the checksum.
const HEADER_BYTES: usize = 20;

/// One line of a saved room: an entity or a removal.
pub struct SavedItem {
    pub item: Item,
    pub record: Record,
    /// Empty until they are taken out of the item's data.
    pub fields: Values,
}

pub fn write(table: &Table, removals: &Removals) -> Vec<u8> {
    let live = table.ids().filter(|&id| table.get(id).is_some());
    let mut items: Vec<Item> = live.filter_map(|id| entity_item(table, id)).collect();
    let gone = removals.names().filter(|name| matches!(Name::parse(name), Some(Name::Gone { .. })));
    items
        .extend(gone.map(|name| Item::new(name, 0, Timestamp::ZERO, NetState::Empty, Attributes::default())));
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

/// The saved items by name.
pub fn read(saved: &[u8]) -> Result<BTreeMap<String, SavedItem>, RestoreError> {
    read_items(read_body(saved)?)
}

fn entity_item(table: &Table, id: EntityId) -> Option<Item> {
    let is_saved = |id| {
        let entry: &Entry = &table[id];
        !entry.record.transient && (entry.has_had_owner() || entry.was_restored)
    };
    let entry = is_saved(id).then(|| &table[id])?;
    let mut attributes = Attributes {
        data: saved_data(entry),
        description: entry.attributes.description.clone(),
        room: wire::write(&Record {
            birth: entry.record.birth,
            kinematic: entry.record.kinematic,
            ..Record::default()
        }),
        ..Attributes::default()
    };
    let in_world = table.last_world_state(id);
    let mut state = match in_world {
        Some(state) if !table.parent(id).is_some_and(is_saved) => state,
        _ => {
            attributes.parent.clone_from(&entry.attributes.parent);
            entry.state
        }
    };
    set_kinematic(&mut state, entry.record.kinematic);
    Some(Item::new(&entry.name, 0, Timestamp::ZERO, state, attributes))
}

/// Another peer may be given the save, so it has no field that is for the holder only.
fn saved_data(entry: &Entry) -> Option<Payload> {
    let data = entry.attributes.data.as_ref();
    // Only a faulty owner sends data that its fields cannot go beside.
    entry.fields.read().without_holder_only().merged_with(data).unwrap_or_else(|_| data.cloned())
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

fn read_items(body: &[u8]) -> Result<BTreeMap<String, SavedItem>, RestoreError> {
    let mut reader = Reader::new();
    let mut items = BTreeMap::new();
    for (line, text) in (1..).zip(body.split_inclusive(|&byte| byte == b'\n')) {
        let invalid = |reason| RestoreError::Invalid { line, reason };
        let saved = read_item(&mut reader, text).map_err(invalid)?;
        if let Some(earlier) = items.insert(saved.item.name.clone(), saved) {
            return Err(invalid(format!("{:?} was on an earlier line too", earlier.item.name)));
        }
    }
    Ok(items)
}

fn read_item(reader: &mut Reader, line: &[u8]) -> Result<SavedItem, String> {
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
        Some(Record { birth, kinematic, transient: false, .. }) => Ok(SavedItem {
            item: item.clone(),
            record: Record { birth, kinematic, ..Record::default() },
            fields: Values::default(),
        }),
        _ => Err(format!("the \"room\" of {:?} is not the record of a persistent entity", item.name)),
    }
}
