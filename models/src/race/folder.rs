//! A training folder, which one process holds at a time.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use same_file::Handle;

use super::checkpoint::FILES;
use crate::Error;
use crate::output::{check_named, prepare};

/// The locks that this process holds. Its trainers share them, so that a program can resume a run
/// while an earlier trainer is still in scope.
static LOCKS: Mutex<Vec<Weak<Lock>>> = Mutex::new(Vec::new());

/// A lock of the system's, which ends with the process however that ends.
struct Lock {
    handle: Handle,
    /// The saves that were made under it.
    saves: Mutex<usize>,
}

impl Lock {
    fn take(folder: &Path) -> Result<Arc<Self>, Error> {
        let handle = lockable(folder).and_then(Handle::from_file).map_err(Error::io(folder))?;
        let mut locks = guard(&LOCKS);
        locks.retain(|lock| lock.strong_count() > 0);
        if let Some(own) = locks.iter().filter_map(Weak::upgrade).find(|own| own.handle == handle) {
            return Ok(own);
        }
        // Any other error is of a file system without locks, on which training must still work.
        if let Err(TryLockError::WouldBlock) = handle.as_file().try_lock() {
            let cause = "another process is training here; stop it, or choose another folder";
            return Err(Error::input(&folder.display().to_string(), None, cause));
        }
        let lock = Arc::new(Self { handle, saves: Mutex::new(0) });
        locks.push(Arc::downgrade(&lock));
        Ok(lock)
    }
}

impl Drop for Lock {
    /// Closing is not enough while a child that is being spawned has a copy of the descriptor.
    fn drop(&mut self) {
        drop(self.handle.as_file().unlock());
    }
}

/// The folder itself, so that no lock file is left behind.
#[cfg(not(windows))]
fn lockable(folder: &Path) -> std::io::Result<File> {
    File::open(folder)
}

/// Windows locks only files, but can delete one when its last holder ends.
#[cfg(windows)]
fn lockable(folder: &Path) -> std::io::Result<File> {
    use std::os::windows::fs::OpenOptionsExt;

    const DELETE_ON_CLOSE: u32 = 0x0400_0000;
    let path = folder.join(".lock");
    File::options()
        .write(true)
        .create(true)
        .truncate(false)
        .custom_flags(DELETE_ON_CLOSE)
        .open(path)
}

fn guard<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// One trainer's hold on its folder.
pub(super) struct Folder {
    path: PathBuf,
    lock: Arc<Lock>,
    /// The lock's saves that this trainer has made, or began from.
    saves: AtomicUsize,
}

impl Folder {
    pub fn hold(path: &Path) -> Result<Self, Error> {
        check_named(path)?;
        let lock = Lock::take(path)?;
        let saves = AtomicUsize::new(*guard(&lock.saves));
        Ok(Self { path: path.into(), lock, saves })
    }

    /// Checks that the run's files can be written, and removes what killed saves have left.
    pub fn prepare(&self) -> Result<(), Error> {
        FILES.iter().try_for_each(|name| prepare(&self.path.join(name)).map(drop))?;
        // Release 0.1.0 wrote each file in a temporary folder of its own.
        for entry in fs::read_dir(&self.path).map_err(Error::io(&self.path))?.flatten() {
            let is_temporary = entry.file_name().as_encoded_bytes().starts_with(b".atomicwrite");
            if is_temporary && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                drop(fs::remove_file(entry.path().join("tmpfile.tmp")));
                drop(fs::remove_dir(entry.path()));
            }
        }
        Ok(())
    }

    /// Calls `save` with the folder's path, unless that would undo another trainer's save.
    pub fn save(&self, save: impl FnOnce(&Path) -> Result<(), Error>) -> Result<(), Error> {
        let mut saves = guard(&self.lock.saves);
        if *saves != self.saves.load(Relaxed) {
            let cause = "another trainer has saved here since this one began; resume from that";
            return Err(Error::input(&self.path.display().to_string(), None, cause));
        }
        *saves += 1;
        self.saves.store(*saves, Relaxed);
        save(&self.path)
    }
}
