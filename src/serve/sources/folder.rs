//! The files under the root.

use std::io::{self, Read};
use std::path::{Component, Path};
use std::time::SystemTime;

use axum::http::header::{ETAG, LAST_MODIFIED};
use axum::http::{HeaderMap, HeaderValue};
use cap_std::fs::{Dir, OpenOptions};

use crate::serve::conditions::{date_of, digest};
use crate::serve::refusal::{Kind, Result};
use crate::serve::upload::no_memory;

/// It is opened for each request, so the root may be a link that a deployment moves.
pub(in crate::serve) fn open_root(root: &Path) -> io::Result<Dir> {
    Dir::open_ambient_dir(root, cap_std::ambient_authority())
}

pub(in crate::serve) struct File {
    file: std::fs::File,
    pub length: u64,
    modified: Option<SystemTime>,
}

impl File {
    /// Neither `..` nor a link can lead out of `root`, even if the folder changes meanwhile. A file
    /// that is out of reach or hidden is refused as a missing one is, so nothing is learnt of it.
    pub fn open(root: &Path, path: &str) -> Result<Self> {
        let root = open_root(root).map_err(|error| {
            Kind::INTERNAL.because(format_args!("cannot open the root folder: {error}"))
        })?;
        let missing = || Kind::NOT_FOUND.because(format_args!("there is no file `{path}`"));
        if Path::new(path).components().any(is_hidden) {
            return Err(missing());
        }
        let file = root.open_with(path, &reading()).map_err(|_| missing())?.into_std();
        let metadata = file.metadata().ok().filter(|it| it.is_file()).ok_or_else(missing)?;
        Ok(Self { file, length: metadata.len(), modified: metadata.modified().ok() })
    }

    /// Its validators, as an origin would give them.
    pub fn headers(&self) -> HeaderMap {
        let tag = (ETAG, digest(format!("{} {:?}", self.length, self.modified)));
        let date = self.modified.map(|time| (LAST_MODIFIED, date_of(time).to_string()));
        let header = |(name, text)| Some((name, HeaderValue::try_from(text).ok()?));
        [tag].into_iter().chain(date).filter_map(header).collect()
    }

    pub fn read(self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(self.length as usize).map_err(no_memory)?;
        let read = self.file.take(self.length).read_to_end(&mut bytes);
        read.map_err(|error| {
            Kind::INTERNAL.because(format_args!("cannot read the file: {error}"))
        })?;
        Ok(bytes)
    }
}

/// Such names hold what nobody meant to publish: `.git`, `.Trash`, an upload that is under way.
fn is_hidden(part: Component<'_>) -> bool {
    matches!(part, Component::Normal(name) if name.as_encoded_bytes().starts_with(b"."))
}

fn reading() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.read(true);
    // Otherwise a named pipe would not open until it had a writer.
    #[cfg(unix)]
    cap_std::fs::OpenOptionsExt::custom_flags(
        &mut options,
        rustix::fs::OFlags::NONBLOCK.bits() as i32,
    );
    options
}
