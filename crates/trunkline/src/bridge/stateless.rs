//! An app of the stateless era. Over stdio it sends no headers, so the bridge derives them.

use std::{collections::HashMap, sync::Arc};

use http::{HeaderMap, Method};
use parking_lot::Mutex;
use tokio::time::sleep;
use wire::{
    Json, ListKind, Message, Object, code,
    headers::{self, ParamHeader},
    meta, method,
};

use super::link::{Answer, Link, RETRY, Request, Trouble};

pub struct Stateless {
    link: Arc<Link>,
    /// By tool. Few tools have any, so they are read only once a call is refused for its headers.
    mirrored: Mutex<HashMap<String, Vec<ParamHeader>>>,
}

impl Stateless {
    pub fn new(link: Arc<Link>) -> Self {
        Self { link, mirrored: Mutex::default() }
    }

    pub async fn request(&self, request: Request) {
        let outcome = match request.method.as_str() {
            method::LISTEN => self.listen(&request).await,
            _ => self.call(&request).await,
        };
        if let Err(trouble) = outcome {
            self.link.answer(&request.id, Err(trouble.into())).await;
        }
    }

    async fn call(&self, request: &Request) -> Result<(), Trouble> {
        let answer = match self.send(request).await {
            Err(Trouble::Status(_, Some(error)))
                if error.code() == Some(code::HEADER_MISMATCH)
                    && request.method == method::CALL_TOOL =>
            {
                self.read_schemas(request).await?;
                self.send(request).await
            }
            other => other,
        };
        self.link.pass_on(answer?, &mut vec![request.id.clone()]).await
    }

    async fn send(&self, request: &Request) -> Result<Answer<'_>, Trouble> {
        self.link.send(Method::POST, self.headers(request), request.line.clone()).await
    }

    fn headers(&self, request: &Request) -> HeaderMap {
        let Request { method, params, .. } = request;
        let mut map = HeaderMap::new();
        map.insert(headers::METHOD, headers::encode(method));
        map.extend(
            request.revision().map(|name| (headers::PROTOCOL_VERSION, headers::encode(&name))),
        );
        let Some(name) = headers::name_member(method).and_then(|key| params.str(key)) else {
            return map;
        };
        map.insert(headers::NAME, headers::encode(&name));
        if method == method::CALL_TOOL
            && let Some(arguments) = params.get("arguments")
            && let Some(mirrored) = self.mirrored.lock().get(&*name)
        {
            let header = |one: &ParamHeader| Some((one.name.clone(), one.value(&arguments)?));
            map.extend(mirrored.iter().filter_map(header));
        }
        map
    }

    /// Lists the tools as the maker of `call`. The gateway's lists come in one page.
    async fn read_schemas(&self, call: &Request) -> Result<(), Trouble> {
        let params =
            Object::new().with(meta::META, call.params.get(meta::META).unwrap_or(Json::NULL));
        let list =
            self.send(&Request::own(ListKind::Tools.method(), params)).await?.reply().await?;
        let tools = list.ok().and_then(|list| list.get("tools")?.items()).unwrap_or_default();
        let read = |tool: &Json| {
            let tool = tool.object()?;
            let mirrored = ParamHeader::of_schema(&tool.get("inputSchema")?).ok()?;
            Some((tool.str("name")?.into_owned(), mirrored))
        };
        *self.mirrored.lock() = tools.iter().filter_map(read).collect();
        Ok(())
    }

    /// To the app, the bridge is the server and never went away. So a listen that the gateway once
    /// accepted is opened again whenever it ends, until the app cancels it.
    async fn listen(&self, request: &Request) -> Result<(), Trouble> {
        let mut is_accepted = false;
        loop {
            let ended = self.follow(request, &mut is_accepted).await;
            if !is_accepted {
                return ended;
            }
            sleep(RETRY).await;
        }
    }

    async fn follow(&self, request: &Request, is_accepted: &mut bool) -> Result<(), Trouble> {
        let mut answer = self.send(request).await?;
        loop {
            let text = answer.next().await?.ok_or(Trouble::Unanswered)?;
            match Message::parse(text.clone()) {
                Ok(Message::Response { reply, .. }) => {
                    if !*is_accepted {
                        self.link.answer(&request.id, reply).await;
                    }
                    return Ok(());
                }
                Ok(Message::Notification { method, params })
                    if method == method::LISTEN_ACKNOWLEDGED
                        && std::mem::replace(is_accepted, true) =>
                {
                    let filter = params.object("notifications").unwrap_or_default();
                    let tag = Object::new().with(meta::SUBSCRIPTION_ID, &request.id);
                    let follows = |kind: ListKind| filter.is_true(kind.listen_flag());
                    self.link.announce_changes(follows, &Object::new().with(meta::META, tag)).await;
                }
                Ok(_) => self.link.write(text.into()).await,
                Err(_) => {}
            }
        }
    }
}
