//! Secrets that stand in files: `${file:PATH}`, and variables that end in `_FILE`.

use std::{cell::RefCell, io, path::Path};

use super::{
    absolute,
    reader::{Reader, Result},
    unreadable,
};
use crate::{
    ConfigError, Template, disk,
    template::{FILE, TemplateError},
};

impl Reader<'_> {
    /// Expands the variables and the files that `text` names.
    pub(super) fn expanded(&mut self, text: &str) -> std::result::Result<Template, TemplateError> {
        let (env, folder, is_workspace) = (self.env, self.folder, self.fence.is_some());
        let (reader, failure) = (RefCell::new(self), RefCell::new(None));
        let template = Template::parse(text, &|name| {
            let Some(path) = name.strip_prefix(FILE) else { return env(name) };
            if is_workspace {
                return None;
            }
            let path = folder.join(path);
            match reader.borrow_mut().secret_file(&path) {
                Ok(secret) => Some(secret),
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => None,
                Err(cause) => {
                    failure.replace(Some(unreadable(&path, cause).to_string()));
                    None
                }
            }
        });
        failure.into_inner().map_or(template, |why| Err(TemplateError::Unreadable(why)))
    }

    /// What `variable` holds, or the file that `<variable>_FILE` names.
    pub(super) fn variable_or_file(&mut self, variable: &'static str) -> Result<Option<String>> {
        match ((self.env)(variable), (self.env)(&format!("{variable}_FILE"))) {
            (Some(_), Some(_)) => {
                let expected = "either this variable or its _FILE form, not both";
                Err(ConfigError::Override { variable, expected })
            }
            (None, Some(path)) => {
                let path = absolute(path.as_ref())?;
                self.secret_file(&path).map(Some).map_err(|cause| unreadable(&path, cause))
            }
            (value, None) => Ok(value),
        }
    }

    fn secret_file(&mut self, path: &Path) -> io::Result<String> {
        self.inputs.push(path.into());
        let text = disk::read(path, None)?;
        let secret = text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(&text);
        self.file_secrets.push(secret.into());
        Ok(secret.into())
    }
}
