//! A cursor over JSON text.
//!
//! Messages are not read with serde_json, because two promises could not be kept with it:
//!
//! - The reader does not allocate in the steady state. serde_json cannot keep its scratch buffer from one
//!   message to the next, so it allocates for each that has an escaped name or a nested `RawValue`, such as a
//!   character's input.
//! - `Error::Syntax` says what was expected, and `Error::TooDeep` where the limit was passed. serde_json
//!   has the first only as prose, and passes over a `RawValue` of any depth.

use super::error::{Checked, Fault, Malformed};
use super::limits::MAX_SKIPPED_DEPTH;
use crate::state::{Attributes, Field};

pub(super) type Scan<T> = Result<T, Malformed>;

#[derive(Clone, Copy)]
pub(super) struct Scanner<'a> {
    pub text: &'a str,
    pub at: usize,
}

/// The key of an object's member.
#[derive(Clone, Copy)]
pub(super) struct Key<'a> {
    pub name: &'a [u8],
    /// The offset of its opening quote.
    pub start: usize,
}

/// A string as it was written, without its quotes.
#[derive(Clone, Copy)]
pub(super) struct Text<'a> {
    raw: &'a str,
    escaped: bool,
}

impl<'a> Scanner<'a> {
    pub fn new(bytes: &'a [u8]) -> Scan<Self> {
        match str::from_utf8(bytes) {
            Ok(text) => Ok(Self { text, at: 0 }),
            Err(error) => Err(Malformed { offset: error.valid_up_to(), expected: Some("UTF-8") }),
        }
    }

    /// The byte under the cursor, or zero at the end.
    #[inline]
    fn byte(&self) -> u8 {
        self.text.as_bytes().get(self.at).copied().unwrap_or(0)
    }

    /// Moves to the next token and returns its first byte.
    #[inline]
    pub fn peek(&mut self) -> u8 {
        loop {
            match self.byte() {
                b' ' | b'\t' | b'\n' | b'\r' => self.at += 1,
                byte => return byte,
            }
        }
    }

    #[cold]
    fn fail<T>(&self, expected: &'static str) -> Scan<T> {
        Err(Malformed { offset: self.at, expected: Some(expected) })
    }

    #[inline]
    fn eat(&mut self, byte: u8) -> bool {
        let found = self.byte() == byte || self.peek() == byte;
        self.at += usize::from(found);
        found
    }

    #[inline]
    fn rest(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    /// Passes over `word` if it is the next token.
    #[inline]
    pub fn word(&mut self, word: &str) -> bool {
        self.peek();
        let found = self.rest().starts_with(word.as_bytes());
        self.at += if found { word.len() } else { 0 };
        found
    }

    pub fn end(&mut self) -> Scan<()> {
        self.peek();
        if self.at == self.text.len() { Ok(()) } else { self.fail("the end of the message") }
    }

    /// Calls `member` with each key. It must pass over the value.
    #[inline]
    pub fn object<E: From<Malformed>>(
        &mut self,
        mut member: impl FnMut(&mut Self, Key<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        if !self.eat(b'{') {
            self.fail("an object")?;
        }
        if self.eat(b'}') {
            return Ok(());
        }
        let mut unescaped = String::new();
        loop {
            let start = self.at;
            let name = match self.rest() {
                // Most keys are one letter.
                rest @ [b'"', b'a'..=b'z', b'"', b':', ..] => {
                    self.at += 4;
                    &rest[1..2]
                }
                _ => self.key(&mut unescaped)?,
            };
            member(self, Key { name, start })?;
            if !self.eat(b',') {
                return if self.eat(b'}') { Ok(()) } else { Ok(self.fail("a comma or }")?) };
            }
            self.peek();
        }
    }

    #[inline]
    fn key<'b>(&mut self, unescaped: &'b mut String) -> Scan<&'b [u8]>
    where
        'a: 'b,
    {
        let text = self.quoted()?;
        if !self.eat(b':') {
            return self.fail("a colon");
        }
        // A key with half a surrogate pair keeps its raw text, which matches none of our keys.
        let name = if text.escaped && text.copy_to(unescaped).is_ok() { unescaped } else { text.raw };
        Ok(name.as_bytes())
    }

    /// Calls `element` at each element, which it must pass over.
    #[inline]
    pub fn array<E: From<Malformed>>(
        &mut self,
        mut element: impl FnMut(&mut Self) -> Result<(), E>,
    ) -> Result<(), E> {
        if !self.eat(b'[') {
            self.fail("an array")?;
        }
        if self.eat(b']') {
            return Ok(());
        }
        loop {
            element(self)?;
            if !self.eat(b',') {
                return if self.eat(b']') { Ok(()) } else { Ok(self.fail("a comma or ]")?) };
            }
        }
    }

    #[inline]
    fn quoted(&mut self) -> Scan<Text<'a>> {
        if !self.eat(b'"') {
            return self.fail("a key in double quotes");
        }
        let (start, mut escaped) = (self.at, false);
        loop {
            let rest = self.rest();
            self.at +=
                rest.iter().position(|byte| matches!(byte, b'"' | b'\\' | ..0x20)).unwrap_or(rest.len());
            match self.rest() {
                [b'"', ..] => break,
                [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => self.at += 2,
                [b'\\', b'u', hex @ ..] if code_unit(hex).is_some() => self.at += 6,
                [b'\\', ..] => return self.fail("an escape sequence"),
                _ => return self.fail("a closing quote"),
            }
            escaped = true;
        }
        self.at += 1;
        Ok(Text { raw: &self.text[start..self.at - 1], escaped })
    }

    #[inline]
    pub fn at_number(&mut self) -> bool {
        matches!(self.peek(), b'-' | b'0'..=b'9')
    }

    /// Passes over the number under the cursor, and returns its text.
    #[inline(always)]
    pub fn number(&mut self) -> Scan<&'a str> {
        let start = self.at;
        self.at += usize::from(self.byte() == b'-');
        if self.byte() == b'0' {
            self.at += 1;
        } else {
            self.digits()?;
        }
        if self.byte() == b'.' {
            self.at += 1;
            self.digits()?;
        }
        if matches!(self.byte(), b'e' | b'E') {
            self.at += 1;
            self.at += usize::from(matches!(self.byte(), b'+' | b'-'));
            self.digits()?;
        }
        Ok(&self.text[start..self.at])
    }

    /// Passes over one or more digits.
    #[inline(always)]
    fn digits(&mut self) -> Scan<()> {
        let count = self.rest().iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.at += count;
        if count == 0 { self.fail("a digit") } else { Ok(()) }
    }

    /// Passes over any value, and returns its text.
    pub fn skip(&mut self) -> Scan<&'a str> {
        self.peek();
        let start = self.at;
        self.skip_within(MAX_SKIPPED_DEPTH)?;
        Ok(&self.text[start..self.at])
    }

    fn skip_within(&mut self, depth: usize) -> Scan<()> {
        match self.peek() {
            b'{' | b'[' if depth == 0 => Err(Malformed { offset: self.at, expected: None }),
            b'{' => self.object(|scanner, _| scanner.skip_within(depth - 1)),
            b'[' => self.array(|scanner| scanner.skip_within(depth - 1)),
            b'"' => self.quoted().map(drop),
            b'-' | b'0'..=b'9' => self.number().map(drop),
            _ if self.word("true") || self.word("false") || self.word("null") => Ok(()),
            _ => self.fail("a value"),
        }
    }

    /// Passes over a value that is not what it should be.
    #[cold]
    pub fn refuse<T>(&mut self, expected: &'static str) -> Scan<Checked<T>> {
        self.skip()?;
        Ok(Err(Fault::Expected(expected)))
    }

    #[inline]
    pub fn boolean(&mut self) -> Scan<Checked<bool>> {
        if self.word("false") {
            Ok(Ok(false))
        } else if self.word("true") {
            Ok(Ok(true))
        } else {
            self.refuse("true or false")
        }
    }

    #[inline]
    pub fn string(&mut self) -> Scan<Checked<Text<'a>>> {
        if self.peek() == b'"' { self.quoted().map(Ok) } else { self.refuse("a string") }
    }

    /// Reads the name of an entity or peer.
    #[inline]
    pub fn name(&mut self, name: &mut String) -> Scan<Checked<()>> {
        Ok(self.string()?.and_then(|text| {
            text.copy_to(name)?;
            Attributes::check_name(Field::Name, name).map_err(|(_, problem)| {
                // A buffer that is used again must not keep the size of a refused name.
                *name = String::new();
                Fault::Value(problem)
            })
        }))
    }
}

impl<'a> Text<'a> {
    /// The string itself, in `spare` if it has escapes.
    pub fn unescaped<'b>(self, spare: &'b mut String) -> Checked<&'b str>
    where
        'a: 'b,
    {
        if self.escaped { self.copy_to(spare).map(|()| spare.as_str()) } else { Ok(self.raw) }
    }

    #[inline]
    fn copy_to(self, out: &mut String) -> Checked<()> {
        out.clear();
        if self.escaped {
            return unescape(self.raw, out).ok_or(Fault::Expected("a string without half a surrogate pair"));
        }
        out.push_str(self.raw);
        Ok(())
    }
}

/// Appends a string whose escapes are known to be well-formed.
fn unescape(mut raw: &str, out: &mut String) -> Option<()> {
    while let Some((plain, escape)) = raw.split_once('\\') {
        out.push_str(plain);
        let (character, length) = match *escape.as_bytes() {
            [b'u', ref hex @ ..] => {
                let second = escape[5..].strip_prefix("\\u").and_then(|hex| code_unit(hex.as_bytes()));
                let character = char::decode_utf16(code_unit(hex).into_iter().chain(second)).next()?.ok()?;
                (character, character.len_utf16() * 6 - 1)
            }
            [b'b', ..] => ('\x08', 1),
            [b'f', ..] => ('\x0c', 1),
            [b'n', ..] => ('\n', 1),
            [b'r', ..] => ('\r', 1),
            [b't', ..] => ('\t', 1),
            _ => (escape.chars().next()?, 1),
        };
        out.push(character);
        raw = &escape[length..];
    }
    out.push_str(raw);
    Some(())
}

fn code_unit(hex: &[u8]) -> Option<u16> {
    hex.get(..4)?.iter().try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
}
