//! Finds out what an output's path stands for.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;
/// The folders in which a process finds its own open files, by their numbers.
const OWN_DESCRIPTORS: [&str; 3] = ["/dev/fd", "/proc/self/fd", "/proc/thread-self/fd"];

pub enum Destination {
    Stdout,
    Stderr,
    /// A pipe, a device or a file that the shell has opened. These can only be written in place.
    Stream(PathBuf),
    /// A plain file, which need not exist. The path is absolute, and is no symbolic link.
    File(PathBuf),
}

impl Destination {
    /// Follows links one at a time, because `/dev/stdout` passes through `/dev/fd` on its way to a file, and
    /// because a link may lead to a file that does not exist yet.
    pub fn of(path: &Path) -> Result<Self> {
        if is_standard(path) {
            return Ok(Self::Stdout);
        }
        let mut path = std::path::absolute(path)?;
        for _ in 0..MAX_LINKS {
            let folder = path.parent().context("it is a folder")?;
            ensure!(folder.is_dir(), "there is no folder {}", folder.display());
            if lists_own_descriptors(folder) {
                return Self::of_descriptor(path);
            }
            let is_stream = fs::metadata(&path).is_ok_and(|about| !about.is_file());
            match fs::read_link(&path) {
                Ok(target) if !lists_descriptors(folder) => path = folder.join(target),
                Err(_) if !is_stream => return Ok(Self::File(path)),
                _ => return Ok(Self::Stream(path)),
            }
        }
        bail!("it leads through more than {MAX_LINKS} symbolic links")
    }

    fn of_descriptor(path: PathBuf) -> Result<Self> {
        match path.file_name().and_then(|number| number.to_str()) {
            Some("0") => bail!("it is standard input"),
            Some("1") => Ok(Self::Stdout),
            Some("2") => Ok(Self::Stderr),
            _ => Ok(Self::Stream(path)),
        }
    }
}

/// Whether the path is `-`, which stands for standard input or output.
pub fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

fn lists_own_descriptors(folder: &Path) -> bool {
    let mut own = OWN_DESCRIPTORS.iter().flat_map(fs::canonicalize);
    fs::canonicalize(folder).is_ok_and(|folder| own.any(|own| own == folder))
}

/// Whether the folder has the open files of any process, as a shell's `/proc/$$/fd` does.
fn lists_descriptors(folder: &Path) -> bool {
    fs::canonicalize(folder).is_ok_and(|folder| folder.starts_with("/proc") && folder.ends_with("fd"))
}
