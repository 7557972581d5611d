//! Where results go: standard output, or a file that appears only once it is whole.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::TempPath;

/// An output that replaces its file at [`commit`](Self::commit). Dropped before that, it leaves no trace.
pub struct Output {
    writer: BufWriter<Box<dyn Write>>,
    name: String,
    /// The file being written, and the name that it gets when it is whole.
    rename: Option<(TempPath, PathBuf)>,
}

impl Output {
    /// `-` is standard output.
    pub fn create(path: &Path) -> Result<Self> {
        if is_standard(path) {
            return Ok(Self::stdout());
        }
        Self::file(path).with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn stdout() -> Self {
        Self { writer: BufWriter::new(Box::new(io::stdout())), name: "standard output".into(), rename: None }
    }

    fn file(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            // A pipe or a device has to be written in place, and a folder fails here with its reason.
            return Ok(Self { writer: BufWriter::new(Box::new(File::create(path)?)), name, rename: None });
        }
        // This writes through a symbolic link rather than over it.
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let folder = target.parent().unwrap_or(&target);
        ensure!(folder.is_dir(), "there is no folder {}", folder.display());
        let temporary = tempfile::Builder::new()
            .prefix(".snapwire-")
            .suffix(".part")
            .make_in(folder, |path| File::create_new(path))?;
        if let Some(existing) = existing {
            ensure!(!existing.permissions().readonly(), "the file is read-only");
            temporary.as_file().set_permissions(existing.permissions())?;
        }
        let (file, temporary) = temporary.into_parts();
        Ok(Self { writer: BufWriter::new(Box::new(file)), name, rename: Some((temporary, target)) })
    }

    pub fn commit(mut self) -> Result<()> {
        self.flush()?;
        drop(self.writer);
        match self.rename {
            Some((temporary, target)) => {
                temporary.persist(target).map_err(|failure| named(&self.name, failure.error).into())
            }
            None => Ok(()),
        }
    }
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

/// Whether the path stands for standard input or output.
pub fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

/// Refuses an output that would replace the file being read.
pub fn ensure_distinct(input: &Path, output: &Path) -> Result<()> {
    let file = |path| fs::canonicalize(path).ok().filter(|file| !is_standard(path) && file.is_file());
    let same = file(input).is_some_and(|input| Some(input) == file(output));
    ensure!(!same, "{} is the input too; choose another output", output.display());
    Ok(())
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
