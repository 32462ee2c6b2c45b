//! All that the soak knows of how the gateway is run.

use std::path::Path;

use super::roster::ADMIN_KEY;
use crate::{
    Result,
    load::Target,
    subjects::{Started, gateway},
};

pub trait Deployment {
    /// Where clients connect, with the admin's key.
    fn target(&self) -> &Target;
    /// The gateway's own processes.
    fn pids(&self) -> Vec<u32>;
    /// Returns once this config is in force.
    async fn reload(&self, tables: &str) -> Result<()>;
    /// Its last lines.
    fn log(&self) -> String;
}

/// One process, which clients reach directly.
pub struct Single(Started);

impl Single {
    pub async fn start(binary: &Path, tables: &str) -> Result<Self> {
        gateway::launch(binary, tables, Some(ADMIN_KEY.into()), None).await.map(Self)
    }
}

impl Deployment for Single {
    fn target(&self) -> &Target {
        &self.0.subject.target
    }

    fn pids(&self) -> Vec<u32> {
        vec![self.0.subject.pid]
    }

    async fn reload(&self, tables: &str) -> Result<()> {
        gateway::reload(&self.0, tables).await
    }

    fn log(&self) -> String {
        self.0.log()
    }
}
