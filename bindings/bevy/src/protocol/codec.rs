//! How a component or a command becomes some of the core's fields.

use std::fmt::{self, Display};

use bevy::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use snapwire::fields::{FieldType, Key, Kind, Schema, SchemaError, Value};

use super::member::Member;
use super::serialized::{Mapping, Serialized};

pub(crate) type FieldKey = Key<Value<'static>>;

/// Reads the fields of one entity or of one command.
pub(crate) type Source<'a, 'b> = &'a dyn Fn(FieldKey) -> Option<Value<'b>>;

/// How a field or a command travels: whole, or member by member.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_snapwire::prelude::*;
/// #[derive(Component, Clone, Default, PartialEq)]
/// struct Tank {
///     fuel: f32,
///     shells: u8,
/// }
///
/// let codec = Codec::member("fuel", Kind::Float { step: 0.01 }, |tank: &mut Tank| &mut tank.fuel)
///     .and("shells", Kind::Integer { min: 0, max: 40 }, |tank| &mut tank.shells);
/// App::new().add_field(codec.controller_only());
/// ```
pub struct Codec<T> {
    base: Base<T>,
    members: Vec<Box<dyn AnyMember<T>>>,
    is_controller_only: bool,
}

/// What an arriving value is, before its members are filled in.
enum Base<T> {
    Sent(Serialized<T>),
    Default(fn() -> T),
}

impl<T: Clone + 'static> Codec<T> {
    /// The whole value goes with serde whenever it changes, in at most 255 bytes. Entities that are marked
    /// `#[entities]` are mapped. Nothing checks its numbers, so a command is safer with [members](Self::member).
    pub fn serde() -> Self
    where
        T: Component + Serialize + DeserializeOwned,
    {
        Self { base: Base::Sent(Serialized::component()), members: Vec::new(), is_controller_only: false }
    }

    /// Sends one member, which is checked, rounded to its step and delta coded. The others arrive as their
    /// defaults.
    pub fn member<V: Member>(name: &'static str, kind: Kind, place: fn(&mut T) -> &mut V) -> Self
    where
        T: Default,
    {
        Self { base: Base::Default(T::default), members: Vec::new(), is_controller_only: false }
            .and(name, kind, place)
    }

    /// Sends this member too. After [`serde`](Self::serde), it should be one that serde skips.
    #[must_use]
    pub fn and<V: Member>(mut self, name: &'static str, kind: Kind, place: fn(&mut T) -> &mut V) -> Self {
        self.members.push(Box::new(TypedMember { name, kind, place }));
        self
    }

    /// Only the peer that [controls](crate::ControlledBy) the entity is sent this field. It is not for commands.
    #[must_use]
    pub fn controller_only(self) -> Self {
        Self { is_controller_only: true, ..self }
    }

    pub(super) fn is_controller_only(&self) -> bool {
        self.is_controller_only
    }

    pub(super) fn declare(self, schema: &mut Schema) -> Result<Declared<T>, SchemaError> {
        let (name, is_secret) = (ShortName::of::<T>().to_string(), self.is_controller_only);
        let mut keys = Vec::new();
        if let Base::Sent(_) = self.base {
            keys.push(declare::<[u8]>(schema, &name, Kind::Bytes, is_secret)?);
        }
        for member in &self.members {
            keys.push(member.declare(schema, &name, is_secret)?);
        }
        Ok(Declared { codec: self, keys })
    }
}

impl<T> fmt::Debug for Codec<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Codec<{}>", ShortName::of::<T>())
    }
}

/// A codec whose fields are in a schema.
pub(crate) struct Declared<T> {
    codec: Codec<T>,
    /// That of the base if it is sent, and then one for each member.
    keys: Vec<FieldKey>,
}

impl<T: Clone> Declared<T> {
    pub fn keys(&self) -> impl Iterator<Item = FieldKey> {
        self.keys.iter().copied()
    }

    fn members(&self) -> impl Iterator<Item = (&dyn AnyMember<T>, FieldKey)> {
        let members = &self.codec.members;
        members.iter().map(Box::as_ref).zip(self.keys().skip(self.keys.len() - members.len()))
    }

    /// A member that `set` refuses holds up no other. The error is that of the first.
    pub fn encode<E: Display>(
        &self,
        value: &T,
        mapping: Mapping,
        mut set: impl FnMut(FieldKey, Value) -> Result<(), E>,
    ) -> Result<(), String> {
        let mut outcome = Ok(());
        if let Base::Sent(serialized) = &self.codec.base {
            outcome = set(self.keys[0], Value::Bytes(&serialized.encode(value, mapping)?));
        }
        let mut value = value.clone();
        for (member, key) in self.members() {
            outcome = outcome.and(set(key, member.get(&mut value)));
        }
        outcome.map_err(|error| error.to_string())
    }

    /// It is `None` while one of its fields is unset.
    pub fn decode(&self, source: Source, mapping: Mapping) -> Result<Option<T>, String> {
        let mut value = match (&self.codec.base, source(self.keys[0])) {
            (Base::Sent(serialized), Some(Value::Bytes(bytes))) => serialized.decode(bytes, mapping)?,
            (Base::Default(default), Some(_)) => default(),
            _ => return Ok(None),
        };
        for (member, key) in self.members() {
            let Some(sent) = source(key) else { return Ok(None) };
            member.set(&mut value, sent)?;
        }
        Ok(Some(value))
    }
}

trait AnyMember<T>: Send + Sync {
    fn declare(&self, schema: &mut Schema, owner: &str, is_secret: bool) -> Result<FieldKey, SchemaError>;
    fn get<'a>(&self, owner: &'a mut T) -> Value<'a>;
    fn set(&self, owner: &mut T, value: Value) -> Result<(), String>;
}

struct TypedMember<T, V> {
    name: &'static str,
    kind: Kind,
    place: fn(&mut T) -> &mut V,
}

impl<T, V: Member> AnyMember<T> for TypedMember<T, V> {
    fn declare(&self, schema: &mut Schema, owner: &str, is_secret: bool) -> Result<FieldKey, SchemaError> {
        declare::<V::Wire>(schema, &format!("{owner}.{}", self.name), self.kind, is_secret)
    }

    fn get<'a>(&self, owner: &'a mut T) -> Value<'a> {
        V::to_value((self.place)(owner))
    }

    fn set(&self, owner: &mut T, value: Value) -> Result<(), String> {
        *(self.place)(owner) =
            V::from_value(value).ok_or_else(|| format!("{} cannot be {value:?}", self.name))?;
        Ok(())
    }
}

/// Declaring it as a `W` first has the schema check that the kind suits the type.
fn declare<W: FieldType + ?Sized>(
    schema: &mut Schema,
    name: &str,
    kind: Kind,
    is_secret: bool,
) -> Result<FieldKey, SchemaError> {
    if is_secret { schema.add_holder_only::<W>(name, kind) } else { schema.add::<W>(name, kind) }?;
    schema.key(name)
}
