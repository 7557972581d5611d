//! Stands in for the command's `output`, and keeps in memory what that would write.

use std::cell::Cell;
use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;

use anyhow::Result;

thread_local! {
    static COMMITTED: Cell<Option<Vec<u8>>> = const { Cell::new(None) };
}

/// The output that was last committed, unless it has been taken.
pub fn take() -> Option<Vec<u8>> {
    COMMITTED.take()
}

pub struct Output(Vec<u8>);

impl Output {
    pub fn create(_: &Path) -> Result<Self> {
        Ok(Self::stdout())
    }

    pub fn stdout() -> Self {
        Self(Vec::new())
    }

    pub fn commit(self) -> Result<()> {
        COMMITTED.set(Some(self.0));
        Ok(())
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

pub fn bytes_at_stake(_: &Path) -> Option<u64> {
    None
}

pub fn ensure_distinct(_: [&Path; 1], _: &Path) -> Result<()> {
    Ok(())
}

pub fn tell(line: impl Display) {
    std::hint::black_box(line.to_string());
}
