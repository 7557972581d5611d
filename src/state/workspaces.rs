use std::sync::{Mutex, MutexGuard, PoisonError};

/// More threads than this wait for each other.
const MOST: usize = 32;

/// Scratch memory that the peers of a sender take turns with. There is one for each thread that works at once.
#[derive(Debug)]
pub(crate) struct Workspaces<T>([Mutex<Option<Box<T>>>; MOST]);

impl<T> Default for Workspaces<T> {
    fn default() -> Self {
        Self(std::array::from_fn(|_| Mutex::new(None)))
    }
}

impl<T: Default> Workspaces<T> {
    /// Which workspace `work` gets depends on the threads, so its result must not.
    #[inline]
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        work(self.lock().get_or_insert_with(Box::default))
    }

    fn lock(&self) -> MutexGuard<'_, Option<Box<T>>> {
        let free = self.0.iter().find_map(|workspace| workspace.try_lock().ok());
        free.unwrap_or_else(|| self.0[0].lock().unwrap_or_else(PoisonError::into_inner))
    }
}
