//! Makes or replaces a file in one step, once its new contents are whole.

use std::fs::{self, File, Metadata};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, ensure};
use signal_hook::consts::TERM_SIGNALS;

/// New contents in a file without a name, which the system removes however the process ends.
pub struct Replacement {
    draft: File,
    target: PathBuf,
}

impl Replacement {
    /// The path has to be absolute.
    pub fn begin(target: PathBuf) -> Result<Self> {
        if let Ok(old) = fs::metadata(&target) {
            ensure!(!old.permissions().readonly(), "the file is read-only");
            // Renaming asks only for the folder's permission, so this asks for the file's.
            File::options().write(true).open(&target)?;
        }
        Ok(Self { draft: tempfile::tempfile_in(folder_of(&target))?, target })
    }

    /// A handle to write the contents with.
    pub fn draft(&self) -> io::Result<File> {
        self.draft.try_clone()
    }

    /// Only a file with a name can be renamed, so the draft is first copied to one.
    pub fn finish(mut self) -> io::Result<()> {
        let _shield = SignalShield::raise()?;
        let mut whole = tempfile::Builder::new()
            .prefix(".snapwire-")
            .suffix(".part")
            .make_in(folder_of(&self.target), |path| File::create_new(path))?;
        if let Ok(old) = fs::metadata(&self.target) {
            inherit(whole.as_file(), &old)?;
        }
        self.draft.rewind()?;
        io::copy(&mut self.draft, whole.as_file_mut())?;
        // Some file systems report a full disk only now, and a power cut must not leave an empty file.
        whole.as_file().sync_all()?;
        whole.persist(&self.target)?;
        Ok(())
    }
}

fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

fn inherit(new: &File, old: &Metadata) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away, and only a member may give it to a group. Others keep it.
        let _ = fchown(new, None, Some(old.gid()));
        let _ = fchown(new, Some(old.uid()), None);
    }
    new.set_permissions(old.permissions())
}

/// While it exists, a request to stop is passed over: it comes too late, as the work is all but done.
struct SignalShield {
    is_down: Arc<AtomicBool>,
}

impl SignalShield {
    fn raise() -> io::Result<Self> {
        let is_down = Arc::new(AtomicBool::new(false));
        let hang_up = [
            #[cfg(unix)]
            signal_hook::consts::SIGHUP,
        ];
        for &signal in TERM_SIGNALS.iter().chain(&hang_up) {
            signal_hook::flag::register_conditional_default(signal, is_down.clone())?;
        }
        Ok(Self { is_down })
    }
}

impl Drop for SignalShield {
    fn drop(&mut self) {
        self.is_down.store(true, Ordering::SeqCst);
    }
}
