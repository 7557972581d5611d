//! Copies of values to compare later. Formatting them as text would take longer than sending them.

use std::fmt;

use snapwire::fields::Value;

/// Named values, as bytes that differ if any name or any bit of a value does.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Imprint(Vec<u8>);

impl Imprint {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    fn push_numbers(&mut self, kind: u8, numbers: &[f64]) {
        self.0.push(kind);
        numbers.iter().for_each(|number| self.0.extend_from_slice(&number.to_be_bytes()));
    }

    fn push_bytes(&mut self, kind: u8, bytes: &[u8]) {
        let [high, low] = u16::try_from(bytes.len()).unwrap().to_be_bytes();
        self.0.extend_from_slice(&[kind, high, low]);
        self.0.extend_from_slice(bytes);
    }
}

impl<'a> Extend<(&'a str, Value<'a>)> for Imprint {
    fn extend<I: IntoIterator<Item = (&'a str, Value<'a>)>>(&mut self, values: I) {
        for (name, value) in values {
            self.push_bytes(b' ', name.as_bytes());
            match value {
                Value::Bool(flag) => self.0.push(if flag { b'Y' } else { b'N' }),
                Value::Integer(number) => self.push_bytes(b'I', &number.to_be_bytes()),
                Value::Float(number) => self.push_numbers(b'1', &[number]),
                Value::Vector2(axes) => self.push_numbers(b'2', &axes),
                Value::Vector3(axes) => self.push_numbers(b'3', &axes),
                Value::Text(text) => self.push_bytes(b'T', text.as_bytes()),
                Value::Bytes(bytes) => self.push_bytes(b'B', bytes),
                _ => unimplemented!("{value:?} is of a new kind"),
            }
        }
    }
}

impl<'a> FromIterator<(&'a str, Value<'a>)> for Imprint {
    fn from_iter<I: IntoIterator<Item = (&'a str, Value<'a>)>>(values: I) -> Self {
        let mut imprint = Self::default();
        imprint.extend(values);
        imprint
    }
}

impl fmt::Debug for Imprint {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "\"{}\"", self.0.escape_ascii())
    }
}
