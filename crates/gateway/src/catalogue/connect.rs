//! What a person sees of a server until they have connected their account on it: one tool.

use servers::Offer;
use wire::{Json, Object};

use super::Stock;

impl Stock {
    pub fn of_unconnected(server: &config::Server) -> Self {
        let description = format!(
            "Connects the user's own account on {:?}. Its tools are listed once that is done. Gives a link \
             for the user to open; never ask them for a token or password.",
            server.name
        );
        let tool = Object::new()
            .with("name", "connect")
            .with("description", description)
            .with("inputSchema", Json::from_static(r#"{"type":"object","properties":{}}"#));
        // The operator's choice among the server's tools is not about this one.
        let unfiltered = config::Server { tools: Default::default(), ..server.clone() };
        let mut stock = Self::check(&unfiltered, Offer::of_tools(vec![tool]).into());
        stock.is_unconnected = true;
        stock
    }
}
