//! Where results go: a stream such as standard output, or a file that appears only once it is whole.

mod destination;
mod overlap;
mod replacement;

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};
use same_file::Handle;

use destination::Destination;
pub use destination::is_standard;
pub use overlap::ensure_distinct;
use replacement::Replacement;

/// An output that replaces its file at [`commit`](Self::commit). If the process ends before that, in
/// whatever way, it leaves no trace.
pub struct Output {
    writer: BufWriter<Box<dyn Write>>,
    name: String,
    replacement: Option<Replacement>,
    is_stdout: bool,
}

impl Output {
    /// `-` is standard output.
    pub fn create(path: &Path) -> Result<Self> {
        Self::open(path).with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn stdout() -> Self {
        Self { is_stdout: true, ..Self::stream(io::stdout(), "standard output") }
    }

    fn stream(writer: impl Write + 'static, name: impl Display) -> Self {
        let writer = BufWriter::new(Box::new(writer) as Box<dyn Write>);
        Self { writer, name: name.to_string(), replacement: None, is_stdout: false }
    }

    fn open(path: &Path) -> Result<Self> {
        Ok(match Destination::of(path)? {
            Destination::Stdout => Self::stdout(),
            Destination::Stderr => Self::stream(io::stderr(), "standard error"),
            Destination::Stream(stream) => {
                // A folder fails here, with its reason.
                let file = File::options().append(true).open(&stream)?;
                if is_stdout(&file) && stream != Path::new("/dev/null") {
                    return Ok(Self::stdout());
                }
                Self::stream(file, path.display())
            }
            Destination::File(target) => {
                let replacement = Replacement::begin(target)?;
                let draft = replacement.draft()?;
                Self { replacement: Some(replacement), ..Self::stream(draft, path.display()) }
            }
        })
    }

    /// Whether this is standard output, under whatever name.
    pub fn is_stdout(&self) -> bool {
        self.is_stdout
    }

    pub fn commit(mut self) -> Result<()> {
        self.flush()?;
        Ok(self.replacement.map_or(Ok(()), Replacement::finish).map_err(|error| named(&self.name, error))?)
    }
}

fn is_stdout(file: &File) -> bool {
    let handle = file.try_clone().and_then(Handle::from_file);
    handle.is_ok_and(|handle| Handle::stdout().is_ok_and(|stdout| handle == stdout))
}

/// The bytes that an output to this path would replace, or `None` if it is a stream, which replaces nothing.
pub fn bytes_at_stake(path: &Path) -> Option<u64> {
    let Ok(Destination::File(target)) = Destination::of(path) else { return None };
    Some(fs::metadata(target).map_or(0, |old| old.len()))
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes).map_err(|error| named(&self.name, error))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush().map_err(|error| named(&self.name, error))
    }
}

fn named(name: &str, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot write {name}: {error}"))
}

/// Writes a line to standard output. Unlike `println!`, it does not panic on a closed pipe.
pub fn print(line: impl Display) -> Result<()> {
    let mut output = Output::stdout();
    writeln!(output, "{line}")?;
    output.commit()
}

/// Writes a line to standard error, if anyone is listening.
pub fn tell(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// Whether the error only means that the reader of the output has seen enough, as `head` does.
pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error
        .chain()
        .filter_map(|cause| cause.downcast_ref::<io::Error>())
        .any(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
