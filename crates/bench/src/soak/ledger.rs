//! What the servers did, in files, so that it outlasts a server that is killed.

use std::{
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
};

use crate::Result;

pub struct Ledger {
    folder: PathBuf,
    runs: File,
    complaints: File,
}

impl Ledger {
    pub fn open(folder: &Path) -> Result<Self> {
        let open = |name| File::options().create(true).append(true).open(folder.join(name));
        Ok(Self { folder: folder.into(), runs: open("runs")?, complaints: open("complaints")? })
    }

    pub fn note_run(&self, call: u32) -> Result<()> {
        Ok((&self.runs).write_all(&call.to_le_bytes())?)
    }

    pub fn complain(&self, complaint: &str) -> Result<()> {
        Ok((&self.complaints).write_all(format!("{complaint}\n").as_bytes())?)
    }

    /// The number of a call, for each time that it ran.
    pub fn runs(&self) -> Result<Vec<u32>> {
        let bytes = fs::read(self.folder.join("runs"))?;
        Ok(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect())
    }

    pub fn complaints(&self) -> Result<Vec<String>> {
        Ok(fs::read_to_string(self.folder.join("complaints"))?.lines().map(Into::into).collect())
    }
}
