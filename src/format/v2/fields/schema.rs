//! A schema, as every packet of a stream carries it until one is acknowledged.

use crate::format::bits::{BitReader, BitWriter};
use crate::format::packet_error::PacketError;
use crate::state::fields::{Kind, Schema, Value};
use crate::state::limits::{MAX_FIELD_NAME_BYTES, MAX_FIELDS};

const KIND_BITS: u32 = 4;
/// A step is a number of at most this many decimal places, or else all the bits of an `f64`.
const MAX_PLACES: u64 = 14;
const PLACES_BITS: u32 = 4;

pub(crate) fn write_schema(writer: &mut BitWriter, schema: Option<&Schema>) {
    let fields = schema.map_or(&[][..], Schema::fields);
    writer.put_number(fields.len() as u64, 0);
    for field in fields {
        writer.put_bytes(field.name().as_bytes());
        writer.put_flag(field.is_holder_only());
        let tag = match field.kind() {
            Kind::Bool => 0,
            Kind::Integer { .. } => 1,
            Kind::Float { .. } => 2,
            Kind::Angle { .. } => 3,
            Kind::Vector2 { .. } => 4,
            Kind::Vector3 { .. } => 5,
            Kind::Text => 6,
            Kind::Bytes => 7,
            Kind::Entity => 8,
        };
        writer.put(tag, KIND_BITS);
        if let Kind::Integer { min, max } = field.kind() {
            writer.put_signed(min, 0);
            writer.put_signed(max, 6);
        } else if let Some(step) = field.kind().step() {
            write_step(writer, step);
        }
    }
}

pub(super) fn schema_bytes(schema: &Schema) -> usize {
    /// More than a field takes besides its name.
    const DECLARATION_BYTES: usize = 40;
    let mut buffer = vec![0; (schema.fields().len() + 1) * (MAX_FIELD_NAME_BYTES + DECLARATION_BYTES)];
    let mut writer = BitWriter::new(&mut buffer);
    write_schema(&mut writer, Some(schema));
    writer.bits().div_ceil(8)
}

pub(crate) fn read_schema(reader: &mut BitReader) -> Result<Option<Schema>, PacketError> {
    let count = reader.take_number(0)?;
    if count == 0 {
        return Ok(None);
    }
    if count > MAX_FIELDS as u64 {
        return Err(PacketError::Limit { what: "fields", limit: MAX_FIELDS });
    }
    let (mut schema, mut name) = (Schema::new(), Vec::new());
    for _ in 0..count {
        reader.take_bytes(&mut name, "bytes in a field's name", MAX_FIELD_NAME_BYTES)?;
        let name = str::from_utf8(&name).map_err(|_| reader.malformed("a field's name is not UTF-8"))?;
        let is_holder_only = reader.take_flag();
        let kind = match reader.take(KIND_BITS) {
            0 => Kind::Bool,
            1 => Kind::Integer { min: reader.take_signed(0)?, max: reader.take_signed(6)? },
            2 => Kind::Float { step: read_step(reader)? },
            3 => Kind::Angle { step: read_step(reader)? },
            4 => Kind::Vector2 { step: read_step(reader)? },
            5 => Kind::Vector3 { step: read_step(reader)? },
            6 => Kind::Text,
            7 => Kind::Bytes,
            8 => Kind::Entity,
            _ => return Err(reader.malformed("a field is of an unknown kind")),
        };
        (schema.declare::<Value>(name, kind, is_holder_only))
            .map_err(|_| reader.malformed("it declares a field that no schema can have"))?;
    }
    Ok(Some(schema))
}

fn power_of_ten(places: u64) -> f64 {
    10u64.pow(places as u32) as f64
}

fn write_step(writer: &mut BitWriter, step: f64) {
    let digits = |places| (step * power_of_ten(places)).round();
    match (0..=MAX_PLACES)
        .find(|&places| digits(places) < 1e9 && digits(places) / power_of_ten(places) == step)
    {
        Some(places) => {
            writer.put(places, PLACES_BITS);
            writer.put_number(digits(places) as u64, 1);
        }
        None => {
            writer.put(MAX_PLACES + 1, PLACES_BITS);
            writer.put_wide(step.to_bits(), 64);
        }
    }
}

fn read_step(reader: &mut BitReader) -> Result<f64, PacketError> {
    Ok(match reader.take(PLACES_BITS) {
        places @ 0..=MAX_PLACES => reader.take_number(1)? as f64 / power_of_ten(places),
        _ => f64::from_bits(reader.take_wide(64)),
    })
}
