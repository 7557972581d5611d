use std::io::Write;
use std::path::Path;

use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;
use snapwire::json::{Item, write_state};

use crate::output::Output;

/// Writes a trace, compressed if its name ends in `.gz`. The file appears at [`commit`](Self::commit).
pub struct TraceWriter {
    target: Target,
    line: Vec<u8>,
    lines: u64,
}

enum Target {
    Plain(Output),
    Gzip(Box<GzEncoder<Output>>),
}

impl TraceWriter {
    /// `-` is standard output.
    pub fn create(path: &Path) -> Result<Self> {
        let output = Output::create(path)?;
        let target = if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz")) {
            Target::Gzip(Box::new(GzEncoder::new(output, Compression::default())))
        } else {
            Target::Plain(output)
        };
        Ok(Self { target, line: Vec::new(), lines: 0 })
    }

    /// Writes one tick's updates as a line.
    pub fn write(&mut self, items: &[Item]) -> Result<()> {
        self.line.clear();
        write_state(&mut self.line, items, Some(self.lines + 1), None)?;
        self.end_line()
    }

    /// Writes a line that says which entities are gone.
    pub fn write_removals(&mut self, names: &[&str]) -> Result<()> {
        self.line.clear();
        let names = serde_json::to_string(names)?;
        write!(self.line, r#"{{"t":"state","items":[],"gone":{names},"n":{}}}"#, self.lines + 1)?;
        self.end_line()
    }

    fn end_line(&mut self) -> Result<()> {
        self.line.push(b'\n');
        self.lines += 1;
        match &mut self.target {
            Target::Plain(output) => output.write_all(&self.line)?,
            Target::Gzip(output) => output.write_all(&self.line)?,
        }
        Ok(())
    }

    pub fn commit(self) -> Result<()> {
        match self.target {
            Target::Plain(output) => output.commit(),
            Target::Gzip(output) => output.finish()?.commit(),
        }
    }
}
