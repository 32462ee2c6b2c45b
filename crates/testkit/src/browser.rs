//! A person at a browser: keeps cookies, fills in forms and follows redirects. It runs no script, but
//! keeps and sends the session's secret as the pages' scripts do.

use std::collections::BTreeMap;

use http::HeaderMap;
use parking_lot::Mutex;
use url::{Url, form_urlencoded};

use crate::{Gateway, Request};

const SECRET: &str = "trunkline-secret";

/// As in a real browser, the ports of a host share their cookies.
#[derive(Default)]
pub struct Browser {
    cookies: Mutex<BTreeMap<String, String>>,
    secret: Mutex<Option<String>>,
}

#[derive(Debug)]
pub struct Page {
    pub url: Url,
    pub status: u16,
    pub headers: HeaderMap,
    pub html: String,
}

type Fields<'a> = &'a [(&'a str, &'a str)];

impl Browser {
    pub fn new() -> Self {
        Self::default()
    }

    pub async fn signed_in(gateway: &Gateway, key: &str) -> Self {
        let browser = Self::new();
        let page = browser.post_once(&gateway.url("/signin"), &[("key", key)]).await;
        assert!(browser.secret.lock().is_some(), "{page:?}");
        browser
    }

    /// Another with the same cookies and secret.
    pub fn copy(&self) -> Self {
        Self {
            cookies: self.cookies.lock().clone().into(),
            secret: self.secret.lock().clone().into(),
        }
    }

    pub async fn get(&self, url: &str) -> Page {
        self.follow(self.get_once(url).await).await
    }

    /// Follows no redirect.
    pub async fn get_once(&self, url: &str) -> Page {
        self.send(url, self.own(Request::new("GET", url))).await
    }

    /// Presses the first button whose label holds `button`. Its form's hidden fields go with `typed`.
    pub async fn submit(&self, page: &Page, button: &str, typed: Fields<'_>) -> Page {
        self.follow(self.submit_once(page, button, typed).await).await
    }

    /// Follows no redirect.
    pub async fn submit_once(&self, page: &Page, button: &str, typed: Fields<'_>) -> Page {
        let (action, mut fields) = page.form(button);
        fields.extend(typed.iter().map(|(name, value)| (name.to_string(), value.to_string())));
        let fields: Vec<_> = fields.iter().map(|(name, value)| (&**name, &**value)).collect();
        self.post_from(page.url.as_str(), action.as_str(), &fields).await
    }

    /// Posts a form from a page of the same site, and follows no redirect.
    pub async fn post_once(&self, url: &str, fields: Fields<'_>) -> Page {
        self.post_from(url, url, fields).await
    }

    /// Posts a form as a page at `site` would, and follows no redirect.
    pub async fn post_from(&self, site: &str, url: &str, fields: Fields<'_>) -> Page {
        let origin = Url::parse(site).expect("a URL").origin().ascii_serialization();
        let secret = self.secret.lock().clone();
        let fields = [fields, secret.as_deref().map(|it| (SECRET, it)).as_slice()].concat();
        let form = Request::form(url, &fields).header("origin", &origin);
        self.send(url, self.with_cookies(form)).await
    }

    /// Stops at a redirect that leaves this machine.
    pub async fn follow(&self, mut page: Page) -> Page {
        let is_local = |url: &Url| matches!(url.host_str(), Some("127.0.0.1" | "localhost"));
        for _ in 0..20 {
            match page.location().filter(is_local) {
                Some(next) => page = self.get_once(next.as_str()).await,
                None => return page,
            }
        }
        panic!("too many redirects: {page:?}")
    }

    /// Gives a request this browser's session in place of any key.
    pub fn own(&self, request: Request) -> Request {
        let request = self.with_cookies(request);
        match &*self.secret.lock() {
            Some(secret) => request.header(SECRET, secret),
            None => request,
        }
    }

    /// Gives a request only what this browser sends to every port.
    pub fn with_cookies(&self, request: Request) -> Request {
        let cookies: Vec<_> = self.cookies.lock().values().cloned().collect();
        let request = request.without("authorization");
        if cookies.is_empty() { request } else { request.header("cookie", &cookies.join("; ")) }
    }

    async fn send(&self, url: &str, request: Request) -> Page {
        let mut response = request.send().await;
        for line in response.headers.get_all("set-cookie") {
            let pair = line.to_str().expect("ASCII").split(';').next().unwrap_or_default();
            match pair.split_once('=').expect("a cookie") {
                (name, "") => self.cookies.lock().remove(name),
                (name, _) => self.cookies.lock().insert(name.into(), pair.into()),
            };
        }
        let (url, html) = (Url::parse(url).expect("a URL"), response.text().await);
        if let Some(secret) = attribute(&html, "data-keep") {
            *self.secret.lock() = Some(secret).filter(|it| !it.is_empty());
        }
        Page { url, status: response.status, headers: response.headers.clone(), html }
    }
}

impl Request {
    /// A POST of these fields.
    pub fn form(url: &str, fields: Fields<'_>) -> Self {
        let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        Self::new("POST", url)
            .header("content-type", "application/x-www-form-urlencoded")
            .body(body)
    }
}

impl Page {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// Where it redirects to, by a header or by script.
    pub fn location(&self) -> Option<Url> {
        let next = self.header("location").map(String::from);
        self.url.join(&next.or_else(|| attribute(&self.html, "data-next"))?).ok()
    }

    /// What a person reads: no tags, and single spaces.
    pub fn text(&self) -> String {
        let parts = self.html.split('<').map(|part| part.split_once('>').map_or(part, |it| it.1));
        unescape(&parts.collect::<String>().split_whitespace().collect::<Vec<_>>().join(" "))
    }

    /// Where the form with this button posts to, and the fields that it has filled in itself.
    pub fn form(&self, button: &str) -> (Url, BTreeMap<String, String>) {
        let found = elements(&self.html, "form").find_map(|(tag, form)| {
            let (pressed, _) = elements(form, "button").find(|(_, text)| text.contains(button))?;
            let inputs = elements(form, "input").map(|(input, _)| input);
            let hidden = inputs.filter(|input| input.contains(r#"type="hidden""#));
            let field = |tag| Some((attribute(tag, "name")?, attribute(tag, "value")?));
            let action = self.url.join(&attribute(tag, "action").unwrap_or_default()).ok()?;
            Some((action, hidden.chain([pressed]).filter_map(field).collect()))
        });
        found.unwrap_or_else(|| panic!("no form has the button {button:?}: {self:?}"))
    }
}

/// The attributes and the content of each element of this name.
fn elements<'a>(html: &'a str, name: &str) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
    let (parts, end) = (html.split(&format!("<{name}")).collect::<Vec<_>>(), format!("</{name}"));
    parts.into_iter().skip(1).filter_map(move |part| part.split(&end).next()?.split_once('>'))
}

fn attribute(tag: &str, name: &str) -> Option<String> {
    tag.split_once(&format!(" {name}=\""))?.1.split('"').next().map(unescape)
}

fn unescape(html: &str) -> String {
    let entities =
        [("&#34;", "\""), ("&#39;", "'"), ("&#60;", "<"), ("&#62;", ">"), ("&#38;", "&")];
    entities.iter().fold(html.into(), |text: String, (entity, plain)| text.replace(entity, plain))
}
