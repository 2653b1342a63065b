use std::path::PathBuf;

/// Why a job could not be done.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written.
    #[error("{}: {source}", path.display())]
    #[non_exhaustive]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        source: std::io::Error,
    },
    /// An input is malformed, or unsuited to the job.
    #[error("{name}{}: {cause}", line.map(|line| format!(", line {line}")).unwrap_or_default())]
    #[non_exhaustive]
    Input {
        /// The file, or whatever else the input is called.
        name: String,
        /// The line at fault, counted from 1, if there is one.
        line: Option<u64>,
        /// What is wrong.
        cause: String,
    },
    /// A device is not compiled in, is absent, or failed.
    #[error("{cause}")]
    #[non_exhaustive]
    Device {
        /// What is wrong.
        cause: String,
    },
}

impl Error {
    pub(crate) fn io(path: impl Into<PathBuf>) -> impl FnOnce(std::io::Error) -> Self {
        |source| Self::Io { path: path.into(), source }
    }

    pub(crate) fn device(cause: impl Into<String>) -> Self {
        Self::Device { cause: cause.into() }
    }

    pub(crate) fn input(
        name: &str,
        line: impl Into<Option<u64>>,
        cause: impl Into<String>,
    ) -> Self {
        Self::Input { name: name.into(), line: line.into(), cause: cause.into() }
    }
}
