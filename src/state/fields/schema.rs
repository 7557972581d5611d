//! The fields that a game declares.

use std::marker::PhantomData;
use std::sync::Arc;

use super::error::{FieldFault, SchemaError};
use super::key::sealed::Sealed;
use super::key::{FieldType, Key};
use super::kind::Kind;
use super::scale::Scale;
use super::set::FieldSet;
use super::value::{Stored, Value};
use crate::state::error::Problem;
use crate::state::limits::{MAX_FIELD_NAME_BYTES, MAX_FIELDS};

/// The fields that a game's entities may have, in the order of their declaration. Clones share them.
///
/// With serde it is an object such as `{"health":{"int":[0,100]},"fuel":0.1,"boosting":"bool"}`.
///
/// ```
/// use snapwire::fields::{Key, Kind, Schema};
///
/// let mut schema = Schema::new();
/// let health: Key<u8> = schema.add("health", Kind::Integer { min: 0, max: 100 })?;
/// assert_eq!(serde_json::to_string(&schema)?, r#"{"health":{"int":[0,100]}}"#);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Schema(Arc<Layout>);

#[derive(Clone, Debug, Default, PartialEq)]
struct Layout {
    fields: Vec<Declaration>,
    holder_only: FieldSet,
    /// How many numbers, and how many strings of bytes, an entity's values are kept as.
    numbers: usize,
    texts: usize,
}

/// One field of a [`Schema`].
#[derive(Clone, Debug, PartialEq)]
pub struct Declaration {
    name: String,
    kind: Kind,
    is_holder_only: bool,
    pub(crate) index: usize,
    /// Where its value is among an entity's numbers, or among its texts.
    pub(crate) offset: usize,
    pub(crate) scale: Scale,
    /// Tells a key of this field from one of another schema.
    checksum: u32,
}

impl Declaration {
    /// Its name, which is its key in JSON.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it holds.
    #[inline]
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Whether only the entity's holder is sent it.
    pub fn is_holder_only(&self) -> bool {
        self.is_holder_only
    }

    #[inline]
    pub(crate) fn store<'a>(&self, value: Value<'a>) -> Result<Stored<'a>, FieldFault> {
        Stored::new(value, self.kind, &self.scale).map_err(|problem| FieldFault::new(&self.name, problem))
    }
}

impl Schema {
    /// A schema without fields.
    pub fn new() -> Self {
        Self::default()
    }

    /// Declares a field, and gives its key. On an error the schema is left as it was.
    pub fn add<T: FieldType + ?Sized>(&mut self, name: &str, kind: Kind) -> Result<Key<T>, SchemaError> {
        self.declare(name, kind, false)
    }

    /// Declares a field that is sent only to the peer that [holds](crate::Sender::set_holder) the entity.
    pub fn add_holder_only<T: FieldType + ?Sized>(
        &mut self,
        name: &str,
        kind: Kind,
    ) -> Result<Key<T>, SchemaError> {
        self.declare(name, kind, true)
    }

    pub(crate) fn declare<T: FieldType + ?Sized>(
        &mut self,
        name: &str,
        kind: Kind,
        is_holder_only: bool,
    ) -> Result<Key<T>, SchemaError> {
        self.check_new(name, kind).map_err(|reason| SchemaError::new(name, reason))?;
        check_type::<T>(name, kind)?;
        let layout = Arc::make_mut(&mut self.0);
        let index = layout.fields.len();
        let kept = if kind.width() == 0 { &mut layout.texts } else { &mut layout.numbers };
        let offset = std::mem::replace(kept, *kept + kind.width().max(1));
        if is_holder_only {
            layout.holder_only = layout.holder_only.with(index);
        }
        layout.fields.push(Declaration {
            name: name.to_owned(),
            kind,
            is_holder_only,
            index,
            offset,
            scale: Scale::of(kind),
            checksum: crc32fast::hash(format!("{kind:?}{name}").as_bytes()),
        });
        self.key(name)
    }

    fn check_new(&self, name: &str, kind: Kind) -> Result<(), String> {
        if !(1..=MAX_FIELD_NAME_BYTES).contains(&name.len()) {
            return Err(format!("must have a name of 1 to {MAX_FIELD_NAME_BYTES} bytes"));
        }
        if self.find(name).is_some() {
            return Err("is declared twice".to_owned());
        }
        if self.fields().len() == MAX_FIELDS {
            return Err(format!("is over the limit of {MAX_FIELDS} fields"));
        }
        kind.check()
    }

    /// The key of a field that is declared already, as in a schema that was read from a file or a stream.
    pub fn key<T: FieldType + ?Sized>(&self, name: &str) -> Result<Key<T>, SchemaError> {
        let field = self.find(name).ok_or_else(|| SchemaError::new(name, "is not declared"))?;
        check_type::<T>(name, field.kind)?;
        Ok(Key { index: field.index as u8, checksum: field.checksum, value: PhantomData })
    }

    /// The fields, in order.
    #[inline]
    pub fn fields(&self) -> &[Declaration] {
        &self.0.fields
    }

    pub(super) fn find(&self, name: &str) -> Option<&Declaration> {
        self.fields().iter().find(|field| field.name == name)
    }

    #[inline]
    pub(crate) fn select(&self, set: FieldSet) -> impl Iterator<Item = &Declaration> {
        set.indices().map(|index| &self.fields()[index])
    }

    #[inline]
    pub(crate) fn holder_only(&self) -> FieldSet {
        self.0.holder_only
    }

    pub(crate) fn numbers(&self) -> usize {
        self.0.numbers
    }

    pub(crate) fn texts(&self) -> usize {
        self.0.texts
    }

    /// The field that an end with this schema, or with none, knows by a key, and the schema.
    #[inline]
    pub(crate) fn resolve(
        schema: Option<&Self>,
        key: impl Lookup,
    ) -> Result<(&Self, &Declaration), FieldFault> {
        (schema.and_then(|schema| Some((schema, key.find_in(schema)?))))
            .ok_or_else(|| FieldFault { field: key.describe(), problem: Problem::Undeclared })
    }
}

fn check_type<T: FieldType + ?Sized>(name: &str, kind: Kind) -> Result<(), SchemaError> {
    if T::suits(kind) {
        return Ok(());
    }
    Err(SchemaError::new(
        name,
        format!("is {kind:?}, which a `{}` does not hold", std::any::type_name::<T>()),
    ))
}

/// A way to identify a field: its [`Key`], or its name. With a name, you set and read [`Value`]s.
pub trait Lookup: Copy + Sealed {
    /// What the field is set and read as.
    type Type: FieldType + ?Sized;

    #[doc(hidden)]
    fn find_in(self, schema: &Schema) -> Option<&Declaration>;

    #[doc(hidden)]
    fn describe(self) -> String;
}

impl<T: ?Sized> Sealed for Key<T> {}

impl<T: FieldType + ?Sized> Lookup for Key<T> {
    type Type = T;

    #[inline]
    fn find_in(self, schema: &Schema) -> Option<&Declaration> {
        schema.fields().get(usize::from(self.index)).filter(|field| field.checksum == self.checksum)
    }

    fn describe(self) -> String {
        format!("number {} of another schema", self.index + 1)
    }
}

impl Sealed for &str {}

impl Lookup for &str {
    type Type = Value<'static>;

    fn find_in(self, schema: &Schema) -> Option<&Declaration> {
        schema.find(self)
    }

    fn describe(self) -> String {
        self.to_owned()
    }
}
