//! `snapwire decode`.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use snapwire::json::Item;
use snapwire::recording::Record;
use snapwire::{Event, PacketKind, Received, Timestamp};

use super::replay::{Faults, Replay};
use crate::output;
use crate::trace::TraceWriter;

/// Keeps a line of plain states within what a trace may have.
const MAX_LINE_ITEMS: usize = 65_536;

#[derive(clap::Args)]
pub struct Decode {
    /// A recording, or - for standard input
    #[arg(value_name = "FILE")]
    recording: PathBuf,
    /// The trace to write, compressed if its name ends in .gz
    #[arg(short, long, value_name = "TRACE", default_value = "-")]
    output: PathBuf,
}

/// Gathers the packets of one tick into one line.
struct Lines {
    writer: TraceWriter,
    items: Vec<Item>,
    /// The stream and arrival time of the items.
    tick: (u16, Timestamp),
    /// The number of the line being gathered.
    line: u64,
    latest: HashMap<String, Latest>,
}

/// What the trace says of an entity so far.
struct Latest {
    stream: u16,
    line: u64,
    item: Item,
}

impl Decode {
    pub fn run(self) -> Result<()> {
        output::ensure_distinct([self.recording.as_path()], &self.output)?;
        let replay = Replay::open(&self.recording)?;
        let writer = TraceWriter::create(&self.output)?;
        let mut lines =
            Lines { writer, items: Vec::new(), tick: Default::default(), line: 1, latest: HashMap::new() };
        let mut stale = 0u64;
        let faults = replay.run(|record, receiver, faults| {
            match receiver.receive(record.arrived_at, record.packet) {
                Ok(received) => {
                    received.refused().iter().for_each(|refused| faults.refuse(refused));
                    stale += u64::from(matches!(received.kind(), PacketKind::Stale));
                    lines.add(record, &received, faults)?;
                }
                Err(error) => faults.refuse(error),
            }
            Ok(())
        })?;
        lines.end_line()?;
        if !faults.is_empty()
            && let Some(outcome) = self.reason_to_write_nothing(lines.line > 1)
        {
            return faults.check(&outcome);
        }
        lines.writer.commit()?;
        if stale > 0 {
            output::tell(format_args!(
                "note: {stale} packets were stale: too late, or of a stream that did not open"
            ));
        }
        faults.check("The trace has all that was whole.")
    }

    /// What can be saved of a faulty recording is worth a new file, but not the loss of an old one.
    fn reason_to_write_nothing(&self, has_lines: bool) -> Option<String> {
        let (at_stake, name) = (output::bytes_at_stake(&self.output)?, self.output.display());
        match (has_lines, at_stake) {
            (false, _) => Some(format!("No update was whole, so {name} was not written.")),
            (true, 0) => None,
            (true, _) => {
                Some(format!("{name} was left as it was; decode to a new file to get all that is whole."))
            }
        }
    }
}

impl Lines {
    fn add(&mut self, record: &Record, received: &Received, faults: &mut Faults) -> Result<()> {
        let stream = record.stream;
        if self.tick != (stream, record.arrived_at) || self.items.len() >= MAX_LINE_ITEMS {
            self.end_line()?;
            self.tick = (stream, record.arrived_at);
        }
        self.remove(stream, received.events())?;
        for entity in received.updated() {
            let (captured_at, state) = (entity.captured_at(), entity.state());
            let mut attributes = entity.attributes().clone();
            attributes.data = match entity.fields().merged_with(attributes.data.as_ref()) {
                Ok(data) => data,
                Err(error) => {
                    faults.refuse(format_args!("entity {:?}: {error}", entity.name()));
                    continue;
                }
            };
            if let Some(Latest { stream: from, line, item }) = self.latest.get(entity.name()) {
                // A repair can repeat what arrived, if it was the acknowledgement that got lost.
                if (*from, item.captured_at, &item.state, &item.attributes)
                    == (stream, captured_at, state, &attributes)
                {
                    continue;
                }
                if *line == self.line {
                    self.end_line()?;
                }
            }
            let item = Item::new(entity.name(), self.line, captured_at, *state, attributes);
            self.latest.insert(item.name.clone(), Latest { stream, line: self.line, item: item.clone() });
            self.items.push(item);
        }
        Ok(())
    }

    /// An entity that has passed to another stream is not gone when its former one drops it.
    fn remove(&mut self, stream: u16, events: &[Event]) -> Result<()> {
        let mut gone = Vec::new();
        for event in events {
            if let Event::Removed { name, .. } = event
                && self.latest.get(name).is_some_and(|latest| latest.stream == stream)
            {
                self.latest.remove(name);
                gone.push(name.as_str());
            }
        }
        if gone.is_empty() {
            return Ok(());
        }
        self.end_line()?;
        self.line += 1;
        self.writer.write_removals(&gone)
    }

    fn end_line(&mut self) -> Result<()> {
        if !self.items.is_empty() {
            self.writer.write(&self.items)?;
            self.items.clear();
            self.line += 1;
        }
        Ok(())
    }
}
