use super::control::{Kind, find_kind, open, read_doubles};
use super::error::{Error, Fault, ItemError, KeyFault, at};
use super::item::{Item, StreamHeader};
use super::limits::MAX_REFUSED;
use super::read_item::ItemReader;
use super::scan::Scanner;
use crate::state::limits::MAX_PACKET_BYTES;

/// Reads messages of any kind, with their keys in any order.
///
/// It keeps its buffers, and allocates only for application data that it has not seen lately.
///
/// ```
/// use snapwire::json::{Message, Reader};
///
/// let packet = br#"{"t":"state","items":[{"id":"ball","owner":"a","epoch":0,"seq":1,"ts":0,
///     "s":{"p":{"x":null,"y":0},"r":0,"lv":{"x":0,"y":0},"av":0,"s":false}}]}"#;
/// let mut reader = Reader::new();
/// let Message::State(message) = reader.read(packet)? else { unreachable!() };
/// assert_eq!(message.refused()[0].entity.as_deref(), Some("ball"));
/// assert_eq!(message.refused()[0].key, "p");
/// # Ok::<(), snapwire::json::Error>(())
/// ```
#[derive(Debug)]
pub struct Reader {
    max_bytes: usize,
    message: StateMessage,
    items: ItemReader,
}

/// A message that was read.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Message<'a> {
    /// Snapshots.
    State(&'a StateMessage),
    /// A request for the time.
    #[non_exhaustive]
    Ping {
        /// When it was sent, in milliseconds on the asker's clock.
        t0: f64,
    },
    /// The answer to a ping.
    #[non_exhaustive]
    Pong {
        /// The ping's `t0`.
        t0: f64,
        /// When the ping arrived, in milliseconds on the replier's clock.
        t1: f64,
        /// When the pong was sent, on the same clock.
        t2: f64,
    },
    /// Well-formed JSON of any other kind.
    Other,
}

/// The contents of a state message.
#[derive(Debug, Default)]
pub struct StateMessage {
    items: Slots<Item>,
    removed: Slots<String>,
    refused: Vec<ItemError>,
    number: Option<u64>,
    pub(crate) stream: Option<StreamHeader>,
}

/// A list whose elements keep their buffers when it is emptied.
#[derive(Debug, Default)]
struct Slots<T> {
    all: Vec<T>,
    used: usize,
}

impl Reader {
    /// A reader of messages up to [`MAX_PACKET_BYTES`] long.
    pub fn new() -> Self {
        Self { max_bytes: MAX_PACKET_BYTES, message: StateMessage::default(), items: ItemReader::default() }
    }

    /// The same reader with another limit on a message's length. A line of a trace can be far longer than
    /// a packet.
    #[must_use]
    pub fn with_max_bytes(self, max_bytes: usize) -> Self {
        Self { max_bytes, ..self }
    }

    /// Reads one message.
    pub fn read(&mut self, packet: &[u8]) -> Result<Message<'_>, Error> {
        let mut scanner = open(packet, self.max_bytes)?;
        let message = match find_kind(scanner)? {
            Kind::State => {
                self.read_state(&mut scanner)?;
                Message::State(&self.message)
            }
            Kind::Ping => read_doubles(&mut scanner, ["t0"]).map(|[t0]| Message::Ping { t0 })?,
            Kind::Pong => {
                let [t0, t1, t2] = read_doubles(&mut scanner, ["t0", "t1", "t2"])?;
                Message::Pong { t0, t1, t2 }
            }
            Kind::Feedback | Kind::Other => scanner.skip().map(|_| Message::Other)?,
        };
        scanner.end()?;
        Ok(message)
    }

    fn read_state(&mut self, scanner: &mut Scanner) -> Result<(), Error> {
        let message = &mut self.message;
        message.items.used = 0;
        message.removed.used = 0;
        message.number = None;
        message.stream = None;
        message.refused.clear();
        let mut has_items = false;
        scanner.object(|scanner, key| {
            match key.name {
                b"items" => {
                    has_items = true;
                    self.read_items(scanner, "items")?;
                }
                _ if scanner.word("null") => {}
                b"bare" => self.read_items(scanner, "bare")?,
                b"gone" => self.read_removals(scanner)?,
                b"n" => self.message.number = Some(at("n", scanner.integer(0..=u64::MAX)?)?),
                b"sw" => self.message.stream = Some(read_header(scanner)?),
                _ => drop(scanner.skip()?),
            }
            Ok::<_, Error>(())
        })?;
        if has_items { Ok(()) } else { Err(KeyFault::missing("items").into()) }
    }

    fn read_items(&mut self, scanner: &mut Scanner, key: &'static str) -> Result<(), Error> {
        if scanner.peek() != b'[' {
            return Ok(at(key, scanner.refuse("an array")?)?);
        }
        let StateMessage { items, refused, .. } = &mut self.message;
        scanner.array(|scanner| {
            match self.items.read(scanner, items.spare(), key == "items")? {
                Ok(()) => items.used += 1,
                Err(error) if refused.len() < MAX_REFUSED => refused.push(error),
                Err(_) => return Err(Error::TooManyRefused(Box::new(refused.swap_remove(0)))),
            }
            Ok(())
        })
    }

    fn read_removals(&mut self, scanner: &mut Scanner) -> Result<(), Error> {
        if scanner.peek() != b'[' {
            return Ok(at("gone", scanner.refuse("an array")?)?);
        }
        let removed = &mut self.message.removed;
        scanner.array(|scanner| {
            at("gone", scanner.name(removed.spare())?)?;
            removed.used += 1;
            Ok(())
        })
    }
}

impl Default for Reader {
    fn default() -> Self {
        Self::new()
    }
}

impl StateMessage {
    /// The items that apply.
    pub fn items(&self) -> &[Item] {
        &self.items.all[..self.items.used]
    }

    /// The items that were refused, each with its entity and key.
    pub fn refused(&self) -> &[ItemError] {
        &self.refused
    }

    /// The sender's count of its state messages, `n`, if it gave one.
    pub fn number(&self) -> Option<u64> {
        self.number
    }

    /// The names of the entities that are gone.
    pub fn removed(&self) -> &[String] {
        &self.removed.all[..self.removed.used]
    }
}

impl<T: Default> Slots<T> {
    /// The element after the last that is in use.
    fn spare(&mut self) -> &mut T {
        if self.used == self.all.len() {
            self.all.push(T::default());
        }
        &mut self.all[self.used]
    }
}

fn read_header(scanner: &mut Scanner) -> Result<StreamHeader, Error> {
    if scanner.peek() != b'{' {
        return Ok(at("sw", scanner.refuse("an object")?)?);
    }
    let mut nonce = Err(Fault::Missing);
    let mut time = Err(Fault::Missing);
    let (mut opening, mut is_out_of_range) = (false, false);
    let mut sender = None;
    scanner.object(|scanner, key| {
        match key.name {
            b"id" => nonce = scanner.integer(0..=u32::MAX)?,
            b"ts" => time = scanner.time()?,
            b"far" => is_out_of_range = at("sw.far", scanner.boolean()?)?,
            b"open" => opening = at("sw.open", scanner.boolean()?)?,
            b"from" => at("sw.from", scanner.name(sender.insert(String::new()))?)?,
            _ => drop(scanner.skip()?),
        }
        Ok::<_, Error>(())
    })?;
    Ok(StreamHeader {
        nonce: at("sw.id", nonce)?,
        opening,
        is_out_of_range,
        time: at("sw.ts", time)?,
        sender,
    })
}
