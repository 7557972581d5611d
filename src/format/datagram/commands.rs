//! The commands of consecutive ticks, each coded against the one before.

use bytes::Bytes;

use super::messages::read_count;
use crate::format::bits::{BitReader, BitWriter};
use crate::format::packet_error::PacketError;
use crate::state::fields::{Declaration, Kind, Row, Schema, Stored, Values};
use crate::state::limits::MAX_FIELD_BYTES;

/// Times that concern commands are counted in this many parts of a tick.
pub(crate) const SUBTICKS: i64 = 16;
const TICK_ORDER: u32 = 16;

/// One tick's command. Every field is set.
#[derive(Clone, Debug)]
pub(crate) struct CommandRow {
    pub values: Values,
    /// The low bits of the time that the player was seeing, in subticks of the server's clock.
    pub view: u16,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct CommandRun {
    /// From a client, only its low [`Self::TICK_BITS`] arrive.
    pub first_tick: u64,
    pub commands: Vec<CommandRow>,
}

/// A command with each field false, empty, or as near zero as it can be.
pub(crate) fn neutral_command(schema: &Schema) -> Values {
    let mut values = Values::new(schema);
    for field in schema.fields() {
        let zero = field.scale.origin();
        let value = if field.kind().width() == 0 { Stored::Bytes(&[]) } else { Stored::Steps([zero; 3]) };
        values.put(field, Some(value));
    }
    values
}

/// The most that a run of one command takes.
pub(crate) fn max_command_bytes(schema: &Schema) -> usize {
    let field_bits = |field: &Declaration| match field.kind().width() {
        0 => 8 * MAX_FIELD_BYTES + 16,
        width => 1 + width * (2 * range_bits(field) as usize + 5),
    };
    12 + schema.fields().iter().map(field_bits).sum::<usize>().div_ceil(8)
}

fn range_bits(field: &Declaration) -> u32 {
    u64::BITS - field.scale.max.abs_diff(field.scale.min).leading_zeros()
}

/// A stick moves by a small part of its range in a tick. A float has no range to go by.
fn order(field: &Declaration) -> u32 {
    if matches!(field.kind(), Kind::Integer { .. }) { range_bits(field).saturating_sub(5).min(6) } else { 3 }
}

impl CommandRun {
    pub const TICK_BITS: u32 = 12;
    pub const MAX_COMMANDS: usize = 64;

    /// Keeps as many of the first commands as fit these bytes.
    pub fn truncate_to(&mut self, schema: &Schema, bytes: usize) {
        debug_assert!(bytes >= max_command_bytes(schema));
        self.commands.truncate(CommandRun::MAX_COMMANDS);
        if self.commands.len() * max_command_bytes(schema) <= bytes {
            return;
        }
        let mut buffer = vec![0; bytes + max_command_bytes(schema) + 8];
        let (mut writer, neutral) = (BitWriter::new(&mut buffer), neutral_command(schema));
        let fitting = (0..self.commands.len()).take_while(|&place| {
            self.write_command(&mut writer, schema, neutral.row(), place, true);
            writer.bits() + 64 <= 8 * bytes || place == 0
        });
        self.commands.truncate(fitting.count());
    }

    /// As a client sends it.
    pub(super) fn write(&self, writer: &mut BitWriter, schema: &Schema) {
        writer.put(self.first_tick % (1 << Self::TICK_BITS), Self::TICK_BITS);
        self.write_commands(writer, schema, true);
    }

    pub(super) fn read(reader: &mut BitReader, schema: &Schema) -> Result<Self, PacketError> {
        Ok(Self { first_tick: reader.take(Self::TICK_BITS), commands: read_commands(reader, schema, true)? })
    }

    /// As a server forwards it, without the times that were seen.
    pub fn to_bytes(&self, schema: &Schema) -> Bytes {
        let mut buffer = vec![0; self.commands.len() * max_command_bytes(schema) + 24];
        let mut writer = BitWriter::new(&mut buffer);
        writer.put_number(self.first_tick, TICK_ORDER);
        self.write_commands(&mut writer, schema, false);
        Bytes::copy_from_slice(writer.finish())
    }

    pub fn from_bytes(bytes: &[u8], schema: &Schema) -> Result<Self, PacketError> {
        let mut padded = Vec::new();
        let mut reader = BitReader::new(bytes, &mut padded);
        let first_tick = read_count(&mut reader, TICK_ORDER)?;
        let commands = read_commands(&mut reader, schema, false)?;
        reader.finish().map(|()| Self { first_tick, commands })
    }

    fn write_commands(&self, writer: &mut BitWriter, schema: &Schema, has_views: bool) {
        debug_assert!((1..=CommandRun::MAX_COMMANDS).contains(&self.commands.len()));
        writer.put_number(self.commands.len() as u64 - 1, 2);
        let neutral = neutral_command(schema);
        (0..self.commands.len())
            .for_each(|it| self.write_command(writer, schema, neutral.row(), it, has_views));
    }

    fn write_command(
        &self,
        writer: &mut BitWriter,
        schema: &Schema,
        neutral: Row,
        place: usize,
        has_views: bool,
    ) {
        let (command, before) = (&self.commands[place], place.checked_sub(1).map(|it| &self.commands[it]));
        match before {
            _ if !has_views => {}
            None => writer.put(command.view.into(), u16::BITS),
            Some(before) => {
                writer.put_signed((command.view.wrapping_sub(next_view(before)) as i16).into(), 0)
            }
        }
        let (row, before) = (command.values.row(), before.map_or(neutral, |before| before.values.row()));
        let changed = before.differences(row, schema);
        writer.put_flag(!changed.is_empty());
        for field in schema.fields().iter().filter(|_| !changed.is_empty()) {
            writer.put_flag(changed.has(field.index));
            match row.stored(field).filter(|_| changed.has(field.index) && field.kind() != Kind::Bool) {
                Some(Stored::Bytes(bytes)) => writer.put_bytes(bytes),
                Some(Stored::Steps(_)) => {
                    for (before, after) in before.steps(field).iter().zip(row.steps(field)) {
                        writer.put_signed(field.scale.wrap(after - before), order(field));
                    }
                }
                None => {}
            }
        }
    }
}

fn next_view(before: &CommandRow) -> u16 {
    before.view.wrapping_add(SUBTICKS as u16)
}

fn read_commands(
    reader: &mut BitReader,
    schema: &Schema,
    has_views: bool,
) -> Result<Vec<CommandRow>, PacketError> {
    let count = reader.take_number(2)? + 1;
    if count > CommandRun::MAX_COMMANDS as u64 {
        return Err(PacketError::Limit { what: "commands", limit: CommandRun::MAX_COMMANDS });
    }
    let mut commands: Vec<CommandRow> = Vec::with_capacity(count as usize);
    for _ in 0..count {
        let view = match commands.last() {
            _ if !has_views => 0,
            None => reader.take(u16::BITS) as u16,
            Some(before) => next_view(before).wrapping_add(reader.take_signed(0)? as u16),
        };
        let mut values = commands.last().map_or_else(|| neutral_command(schema), |it| it.values.clone());
        if reader.take_flag() {
            for field in schema.fields() {
                if reader.take_flag() {
                    read_field(reader, field, &mut values)?;
                }
            }
        }
        commands.push(CommandRow { values, view });
    }
    Ok(commands)
}

fn read_field(reader: &mut BitReader, field: &Declaration, values: &mut Values) -> Result<(), PacketError> {
    let Some(mut steps) = values.row().stored(field).and_then(Stored::steps) else {
        let mut bytes = Vec::new();
        reader.take_bytes(&mut bytes, "bytes in a field", MAX_FIELD_BYTES)?;
        if field.kind() != Kind::Bytes && str::from_utf8(&bytes).is_err() {
            return Err(PacketError::Malformed("a command's text is not UTF-8"));
        }
        values.put(field, Some(Stored::Bytes(&bytes)));
        return Ok(());
    };
    for steps in &mut steps[..field.kind().width()] {
        let difference =
            if field.kind() == Kind::Bool { 1 - 2 * *steps } else { reader.take_signed(order(field))? };
        *steps = (field.scale.check(field.scale.wrap(*steps + difference)))
            .map_err(|_| reader.malformed("a command's field is out of range"))?;
    }
    values.put(field, Some(Stored::Steps(steps)));
    Ok(())
}
