//! A safetensors file: the length of a JSON header, the header, and the numbers. It is read a tensor
//! at a time, so that loading never holds the model twice.

use std::{
    collections::HashMap,
    fs::File,
    io::{self, Read},
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use serde::Deserialize;
use serde_json::Value;

use super::ModelError;

const LONGEST_HEADER: u64 = 16 << 20;

pub(super) struct Weights {
    path: PathBuf,
    file: File,
    header: HashMap<String, Value>,
    /// Where the numbers start, and how many bytes of them there are.
    start: u64,
    length: u64,
}

#[derive(Deserialize)]
struct Tensor {
    dtype: String,
    shape: Vec<usize>,
    data_offsets: (u64, u64),
}

impl Weights {
    pub(super) fn open(path: &Path) -> Result<Self, ModelError> {
        Self::read_header(path).map_err(|error| ModelError::new(path, error))
    }

    fn read_header(path: &Path) -> io::Result<Self> {
        let mut file = File::open(path)?;
        let (size, mut prefix) = (file.metadata()?.len(), [0; 8]);
        file.read_exact(&mut prefix)?;
        let start = u64::from_le_bytes(prefix).saturating_add(8);
        if start > size.min(LONGEST_HEADER) {
            return Err(io::Error::other("it is not a safetensors file"));
        }
        let mut header = vec![0; start as usize - 8];
        file.read_exact(&mut header)?;
        let header = serde_json::from_slice(&header)?;
        Ok(Self { path: path.into(), file, header, start, length: size - start })
    }

    pub(super) fn tensor(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>, ModelError> {
        let blame = |error| ModelError::new(&self.path, format!("tensor {name}: {error}"));
        self.read(name, shape).map_err(blame)
    }

    fn read(&self, name: &str, shape: &[usize]) -> io::Result<Vec<f32>> {
        let refuse = |cause: &str| Err(io::Error::other(cause));
        let Some(entry) = self.header.get(name) else { return refuse("it is missing") };
        let Tensor { dtype, shape: found, data_offsets: (from, to) } = Tensor::deserialize(entry)?;
        if dtype != "F32" {
            return refuse(&format!("its type is {dtype:?}, and only \"F32\" is supported"));
        }
        if found != shape {
            return refuse(&format!("its shape is {found:?}, and the config calls for {shape:?}"));
        }
        let size = shape.iter().fold(4_u64, |size, &side| size.saturating_mul(side as u64));
        if to > self.length || to.checked_sub(from) != Some(size) {
            return refuse("the file is cut short or damaged");
        }
        let mut bytes = vec![0; size as usize];
        self.file.read_exact_at(&mut bytes, self.start + from)?;
        let values: Vec<_> = bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
        if !values.iter().all(|value| value.is_finite()) {
            return refuse("it holds a value that is not a finite number");
        }
        Ok(values)
    }
}
