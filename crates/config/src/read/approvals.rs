//! `[approvals]`.

use std::collections::HashSet;

use http::HeaderMap;

use super::{
    is_loopback,
    reader::{Reader, Result},
};
use crate::{
    Approvals, Webhook,
    file::{ApprovalsTable, WebhookTable},
};

impl Reader<'_> {
    pub(super) fn approvals(&mut self, table: ApprovalsTable) -> Result<Approvals> {
        let webhook = table.webhook.map(|table| self.webhook(&table)).transpose()?;
        let mut read = Approvals { webhook, ..Approvals::default() };
        self.update("approvals.timeout", table.timeout, &mut read.timeout)?;
        let key = "approvals.waiting_per_user";
        self.update(key, table.waiting_per_user, &mut read.waiting_per_user)?;
        Ok(read)
    }

    fn webhook(&mut self, table: &WebhookTable) -> Result<Webhook> {
        let url = self.required("approvals.webhook.url", &table.url)?;
        let (mut headers, mut seen) = (HeaderMap::new(), HashSet::new());
        for (name, value) in table.headers.iter().flatten() {
            let mut value = self.required(&format!("approvals.webhook.headers.{name}"), value)?;
            value.set_sensitive(true);
            headers.insert(self.header_name(name, &mut seen)?, value);
        }
        let key = "approvals.webhook.include_arguments";
        let include_arguments = self.value(key, table.include_arguments.as_ref())? == Some(true);
        if (include_arguments || !headers.is_empty())
            && url.scheme() == "http"
            && !is_loopback(&url)
        {
            self.warn(
                &table.url.span(),
                "what this webhook is sent crosses the network unencrypted",
            );
        }
        Ok(Webhook { url, headers, include_arguments })
    }
}
