//! Names and attributes: the parts of an entity that are sent only until they are acknowledged.

use crate::format::bits::{BitReader, BitWriter};
use crate::format::packet_error::PacketError;
use crate::state::limits::{MAX_EPOCH, MAX_NAME_BYTES, MAX_PAYLOAD_BYTES};
use crate::state::{Attributes, InputTrail, Payload};
use crate::world::{AttributeSet, Separable, Views, World, attribute_bytes};

/// The most that a header and one entity's motion can take, with every length prefix of its attributes.
const FIXED_BYTES: usize = 300;

/// The attributes that an update sends.
pub(crate) struct ChangeRef<'a> {
    /// The name and incarnation, if the peer may not know the entity yet.
    pub introduction: Option<(&'a str, u8)>,
    pub fields: AttributeSet,
    pub attributes: &'a Attributes,
    pub input_count: u16,
    pub earlier_inputs: &'a [Option<Payload>],
}

impl<'a> ChangeRef<'a> {
    /// What a peer lacks of an entity that it has a view of.
    pub fn of(world: &'a World, index: u32, views: &Views) -> Self {
        let (details, view) = (&world.details[index as usize], &views[index]);
        let inputs = details.inputs_for(view.acked_round(), views.old_inputs(index));
        Self {
            introduction: (view.acked_round() == 0).then_some((&details.name, view.incarnation)),
            fields: details.changed_after(view.acked_round()),
            attributes: &details.attributes,
            input_count: inputs.count,
            earlier_inputs: inputs.earlier,
        }
    }
}

/// The attributes that an update brought.
#[derive(Debug, Default)]
pub(crate) struct Change {
    pub introduction: Option<(String, u8)>,
    pub fields: AttributeSet,
    values: Attributes,
    pub inputs: InputTrail,
}

impl Change {
    /// Adds a payload that came apart from the update.
    pub fn add(&mut self, attribute: Separable, payload: Payload) {
        self.fields = self.fields.with(attribute.field());
        match attribute {
            Separable::Data => self.values.data = Some(payload),
            Separable::Description => self.values.description = Some(payload),
        }
    }

    /// The bytes that applying it to these attributes adds to them, if any.
    pub fn growth(&self, onto: &Attributes) -> usize {
        let mut changed = onto.clone();
        Self { fields: self.fields, values: self.values.clone(), ..Self::default() }.apply(&mut changed);
        attribute_bytes(&changed).saturating_sub(attribute_bytes(onto))
    }

    /// Moves the fields that were sent into `onto`.
    pub fn apply(&mut self, onto: &mut Attributes) {
        macro_rules! take {
            ($($field:ident: $name:ident),*) => {$(
                if self.fields.contains(AttributeSet::$field) {
                    onto.$name = std::mem::take(&mut self.values.$name);
                }
            )*};
        }
        take!(OWNER: owner, EPOCH: epoch, HOLDER: holder, PARENT: parent, TELEPORTS: teleports);
        take!(DATA: data, INPUT: input, DESCRIPTION: description, ROOM: room);
    }
}

/// An upper bound on a packet that holds only this entity, whatever its state.
pub(crate) fn largest_packet(
    sender: &str,
    name: &str,
    attributes: &Attributes,
    inputs: &InputTrail,
) -> usize {
    let Attributes { owner, holder, parent, data, input, description, room, .. } = attributes;
    let owner = if owner == sender { 0 } else { owner.len() };
    let names = [holder, parent].into_iter().flatten().map(String::len);
    let payloads = [data, input, description, room].into_iter().chain(&inputs.earlier).flatten();
    FIXED_BYTES
        + sender.len()
        + name.len()
        + owner
        + names.chain(payloads.map(|p| p.as_bytes().len())).sum::<usize>()
}

/// The name whose last digits count one higher, as scenes tend to name their bodies.
fn successor(name: &str, out: &mut Vec<u8>) {
    out.clear();
    out.extend(name.bytes());
    let nines = out.iter().rev().take_while(|&&byte| byte == b'9').count();
    let kept = out.len() - nines;
    out[kept..].fill(b'0');
    match out[..kept].last_mut() {
        Some(digit @ b'0'..=b'8') => *digit += 1,
        _ => out.insert(kept, b'1'),
    }
}

/// Writes a name against the one before it in the packet.
pub(crate) fn write_introduction(writer: &mut BitWriter, name: &str, incarnation: u8, before: &str) {
    let mut next = Vec::new();
    successor(before, &mut next);
    writer.put_flag(next == name.as_bytes());
    if next != name.as_bytes() {
        let shared = name.bytes().zip(before.bytes()).take_while(|(a, b)| a == b).count();
        writer.put_number(shared as u64, 0);
        writer.put_bytes(&name.as_bytes()[shared..]);
    }
    writer.put_number(incarnation.into(), 0);
}

pub(crate) fn read_introduction(reader: &mut BitReader, before: &str) -> Result<(String, u8), PacketError> {
    let mut name = Vec::new();
    if reader.take_flag() {
        successor(before, &mut name);
    } else {
        let shared =
            usize::try_from(reader.take_number(0)?).ok().and_then(|shared| before.as_bytes().get(..shared));
        let shared =
            shared.ok_or_else(|| reader.malformed("a name shares more than the one before it has"))?;
        reader.take_bytes(&mut name, NAME_BYTES, MAX_NAME_BYTES)?;
        name.splice(..0, shared.iter().copied());
    }
    let incarnation = u8::try_from(reader.take_number(0)?);
    Ok((name_from(name)?, incarnation.map_err(|_| reader.malformed("an incarnation is out of range"))?))
}

const NAME_BYTES: &str = "bytes in a name";

fn name_from(bytes: Vec<u8>) -> Result<String, PacketError> {
    if bytes.len() > MAX_NAME_BYTES {
        return Err(PacketError::Limit { what: NAME_BYTES, limit: MAX_NAME_BYTES });
    }
    String::from_utf8(bytes).map_err(|_| PacketError::Malformed("a name is not UTF-8"))
}

pub(crate) fn read_name(reader: &mut BitReader) -> Result<String, PacketError> {
    let mut name = Vec::new();
    reader.take_bytes(&mut name, NAME_BYTES, MAX_NAME_BYTES)?;
    name_from(name)
}

pub(crate) fn write_attributes(writer: &mut BitWriter, change: &ChangeRef, sender: &str) {
    let ChangeRef { fields, attributes, input_count, earlier_inputs, .. } = change;
    writer.put(fields.0.into(), AttributeSet::COUNT as u32);
    for field in (0..AttributeSet::COUNT).filter(|&field| fields.contains(field)) {
        match field {
            AttributeSet::OWNER => {
                write_optional_name(writer, Some(&attributes.owner).filter(|owner| *owner != sender))
            }
            AttributeSet::EPOCH => writer.put_number((attributes.epoch + 1) as u64, 2),
            AttributeSet::HOLDER => write_optional_name(writer, attributes.holder.as_ref()),
            AttributeSet::PARENT => write_optional_name(writer, attributes.parent.as_ref()),
            AttributeSet::TELEPORTS => writer.put_number(attributes.teleports.into(), 2),
            AttributeSet::DATA => write_payload(writer, &attributes.data),
            AttributeSet::INPUT => {
                writer.put((*input_count).into(), 16);
                writer.put(earlier_inputs.len() as u64, 2);
                earlier_inputs
                    .iter()
                    .chain([&attributes.input])
                    .for_each(|input| write_payload(writer, input));
            }
            AttributeSet::DESCRIPTION => write_payload(writer, &attributes.description),
            _ => write_payload(writer, &attributes.room),
        }
    }
}

pub(crate) fn read_attributes(
    reader: &mut BitReader,
    change: &mut Change,
    sender: &str,
) -> Result<(), PacketError> {
    let Change { fields, values, inputs, .. } = change;
    *fields = AttributeSet(reader.take(AttributeSet::COUNT as u32) as u16);
    let counter = |reader: &mut BitReader, limit: u64| match reader.take_number(2)? {
        number if number <= limit => Ok(number),
        _ => Err(reader.malformed("a counter is out of range")),
    };
    for field in (0..AttributeSet::COUNT).filter(|&field| fields.contains(field)) {
        match field {
            AttributeSet::OWNER => {
                values.owner = read_optional_name(reader)?.unwrap_or_else(|| sender.to_owned())
            }
            AttributeSet::EPOCH => values.epoch = counter(reader, MAX_EPOCH as u64 + 1)? as i64 - 1,
            AttributeSet::HOLDER => values.holder = read_optional_name(reader)?,
            AttributeSet::PARENT => values.parent = read_optional_name(reader)?,
            AttributeSet::TELEPORTS => values.teleports = counter(reader, u32::MAX.into())? as u32,
            AttributeSet::DATA => values.data = read_payload(reader)?,
            AttributeSet::INPUT => {
                inputs.count = reader.take(16) as u16;
                inputs.earlier =
                    (0..reader.take(2)).map(|_| read_payload(reader)).collect::<Result<_, _>>()?;
                values.input = read_payload(reader)?;
            }
            AttributeSet::DESCRIPTION => values.description = read_payload(reader)?,
            _ => values.room = read_payload(reader)?,
        }
    }
    Ok(())
}

fn write_optional_name(writer: &mut BitWriter, name: Option<&String>) {
    writer.put_flag(name.is_some());
    if let Some(name) = name {
        writer.put_bytes(name.as_bytes());
    }
}

fn read_optional_name(reader: &mut BitReader) -> Result<Option<String>, PacketError> {
    reader.take_flag().then(|| read_name(reader)).transpose()
}

fn write_payload(writer: &mut BitWriter, payload: &Option<Payload>) {
    writer.put_flag(payload.is_some());
    if let Some(payload) = payload {
        writer.put_flag(payload.is_json());
        writer.put_bytes(payload.as_bytes());
    }
}

fn read_payload(reader: &mut BitReader) -> Result<Option<Payload>, PacketError> {
    if !reader.take_flag() {
        return Ok(None);
    }
    let (is_json, mut bytes) = (reader.take_flag(), Vec::new());
    reader.take_bytes(&mut bytes, "bytes of application data", MAX_PAYLOAD_BYTES)?;
    Ok(Some(Payload::from_wire(bytes, is_json)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn successors_count_in_decimal() {
        for (name, next) in
            [("b7", "b8"), ("b19", "b20"), ("b99", "b100"), ("x009", "x010"), ("car", "car1"), ("", "1")]
        {
            let mut out = Vec::new();
            successor(name, &mut out);
            assert_eq!(out, next.as_bytes());
        }
    }
}
