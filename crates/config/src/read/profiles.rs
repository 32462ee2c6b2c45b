use std::sync::Arc;

use super::reader::{Reader, Result};
use crate::{
    Profile,
    file::{Named, ProfileTable},
};

impl Reader<'_> {
    pub(super) fn profiles(&mut self, tables: Named<ProfileTable>) -> Result<Vec<Arc<Profile>>> {
        let mut profiles = Vec::new();
        for (name, table) in tables {
            let fits_a_url = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
            if name.get_ref().is_empty() || !name.get_ref().chars().all(fits_a_url) {
                let why = "expected a profile's name, of letters, digits, `_` and `-`";
                return Err(self.refuse_name(&name.span(), why));
            }
            let key = format!("profiles.{name}.servers");
            let servers =
                table.servers.map(|servers| self.values(&key, Some(&servers))).transpose()?;
            profiles.push(Arc::new(Profile { name: name.into_inner(), servers }));
        }
        Ok(profiles)
    }
}
