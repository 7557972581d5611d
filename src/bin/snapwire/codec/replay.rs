//! Reads a recording, with a receiver for each of its streams.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fmt::Display;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use snapwire::recording::{Header, Reader, Record};
use snapwire::{Config, Receiver};

use super::lab::MAX_OWNERS;
use crate::input;

/// A recording whose header is sound.
pub struct Replay {
    pub header: Header,
    name: String,
    source: BufReader<Box<dyn Read>>,
    reader: Reader,
}

/// What was wrong with a recording, though part of it could be used.
#[derive(Default)]
pub struct Faults {
    /// The number of the current packet, from 1.
    packet: u64,
    refusals: u64,
    first_refusal: Option<String>,
    /// Why the reading stopped early.
    ending: Option<String>,
    name: String,
}

impl Replay {
    pub fn open(path: &Path) -> Result<Self> {
        let (name, mut source, mut reader) =
            (input::name(path), BufReader::new(input::open(path, true)?), Reader::new());
        loop {
            let more = feed(&mut source, &mut reader).with_context(|| format!("cannot read {name}"))?;
            match reader.header().context(name.clone())? {
                Some(header) => return Ok(Self { header, name, source, reader }),
                None if more => {}
                None => {
                    reader.finish().context(name.clone())?;
                    bail!("{name} has no header");
                }
            }
        }
    }

    /// Calls `each` with every sound record and its stream's receiver.
    pub fn run(
        mut self,
        mut each: impl FnMut(&Record, &mut Receiver, &mut Faults) -> Result<()>,
    ) -> Result<Faults> {
        let config = self.header.profile.map_or_else(Config::json, Config::binary);
        let mut receivers = HashMap::new();
        let mut faults = Faults { name: self.name, ..Faults::default() };
        faults.ending = loop {
            match self.reader.next_record() {
                Ok(Some(record)) => {
                    let streams = receivers.len();
                    let receiver = match receivers.entry(record.stream) {
                        Entry::Occupied(known) => known.into_mut(),
                        Entry::Vacant(new) => {
                            ensure!(
                                streams < MAX_OWNERS,
                                "{} is over the limit of {MAX_OWNERS} streams",
                                faults.name
                            );
                            new.insert(Receiver::replaying(&config)?)
                        }
                    };
                    faults.packet += 1;
                    each(&record, receiver, &mut faults)?;
                }
                Ok(None) => match feed(&mut self.source, &mut self.reader) {
                    Ok(true) => {}
                    Ok(false) => break self.reader.finish().err().map(|error| error.to_string()),
                    Err(error) => break Some(format!("cannot read past packet {}: {error}", faults.packet)),
                },
                Err(error) => break Some(error.to_string()),
            }
        };
        Ok(faults)
    }
}

impl Faults {
    /// Notes that the receiver refused the current packet, or part of it.
    pub fn refuse(&mut self, cause: impl Display) {
        self.refusals += 1;
        self.first_refusal.get_or_insert_with(|| format!("packet {}: {cause}", self.packet));
    }

    pub fn is_empty(&self) -> bool {
        self.refusals == 0 && self.ending.is_none()
    }

    /// Fails if anything was wrong. `outcome` says what became of the rest.
    pub fn check(self, outcome: &str) -> Result<()> {
        let refusals =
            self.first_refusal.map(|first| format!("{first} (refusals in all: {})", self.refusals));
        let causes: Vec<_> = refusals.into_iter().chain(self.ending).collect();
        ensure!(causes.is_empty(), "{}: {}. {outcome}", self.name, causes.join("; "));
        Ok(())
    }
}

/// False at the end of the input.
fn feed(source: &mut impl BufRead, reader: &mut Reader) -> io::Result<bool> {
    let chunk = source.fill_buf()?;
    reader.feed(chunk);
    let length = chunk.len();
    source.consume(length);
    Ok(length > 0)
}
