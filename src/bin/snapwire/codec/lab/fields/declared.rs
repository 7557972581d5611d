//! Separates the keys that a profile declares from the rest of an entity's data.

use anyhow::{Context, Result};
use snapwire::fields::{Schema, Value};
use snapwire::limits::MAX_PACKET_BYTES;
use snapwire::{Config, EntityId, Payload, SendError, Sender};

/// An entity's data as a game with these fields would hold it.
#[derive(Clone, Default)]
pub struct Declared {
    /// One for each field of the schema, rounded to its step.
    pub values: Vec<Option<OwnedValue>>,
    /// The keys that are not declared.
    pub rest: Option<Payload>,
    /// Both as one object again, which is what a receiver should come to have.
    pub merged: Option<Payload>,
}

#[derive(Clone)]
pub enum OwnedValue {
    Plain(Value<'static>),
    Text(String),
    Bytes(Vec<u8>),
}

/// Has a sender without peers do the parsing, so that the command accepts exactly what the library does.
pub struct Splitter {
    pub schema: Schema,
    sender: Sender,
    scratch: EntityId,
}

impl Splitter {
    pub fn new(schema: &Schema) -> Result<Self> {
        let config = Config::json().with_mtu(MAX_PACKET_BYTES).with_fields(schema.clone());
        let mut sender = Sender::new("", &config)?;
        let scratch = sender.spawn("scratch")?;
        Ok(Self { schema: schema.clone(), sender, scratch })
    }

    /// `entity` is the name for errors.
    pub fn split(&mut self, entity: &str, data: Option<&Payload>) -> Result<Declared> {
        if self.schema.fields().is_empty() {
            return Ok(Declared { values: Vec::new(), rest: data.cloned(), merged: data.cloned() });
        }
        self.sender.set_fields_and_data(self.scratch, data).map_err(|mut error| {
            if let SendError::Field(error) = &mut error {
                entity.clone_into(&mut error.entity);
            }
            error
        })?;
        let fields = self.sender.fields(self.scratch).context("the scratch entity is gone")?;
        let rest = self.sender.attributes(self.scratch).and_then(|attributes| attributes.data.clone());
        let values = (self.schema.fields().iter())
            .map(|field| fields.get(field.name()).map(OwnedValue::new).transpose())
            .collect::<Result<_>>()?;
        let merged = fields.merged_with(rest.as_ref()).with_context(|| format!("entity {entity:?}"))?;
        Ok(Declared { values, rest, merged })
    }
}

impl OwnedValue {
    fn new(value: Value) -> Result<Self> {
        Ok(match value {
            Value::Bool(flag) => Self::Plain(Value::Bool(flag)),
            Value::Integer(number) => Self::Plain(Value::Integer(number)),
            Value::Float(number) => Self::Plain(Value::Float(number)),
            Value::Vector2(axes) => Self::Plain(Value::Vector2(axes)),
            Value::Vector3(axes) => Self::Plain(Value::Vector3(axes)),
            Value::Text(text) => Self::Text(text.to_owned()),
            Value::Bytes(bytes) => Self::Bytes(bytes.to_owned()),
            other => anyhow::bail!("{other:?} is of a kind that this command does not know"),
        })
    }

    #[inline]
    pub fn get(&self) -> Value<'_> {
        match self {
            Self::Plain(value) => *value,
            Self::Text(text) => Value::Text(text),
            Self::Bytes(bytes) => Value::Bytes(bytes),
        }
    }
}
