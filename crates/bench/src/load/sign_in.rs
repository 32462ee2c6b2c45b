//! Trades a key for an access token, as an app and its person would.

use http::{HeaderMap, HeaderName, Method, Response, header};
use hyper::body::Incoming;
use serde_json::{Value, json};
use url::form_urlencoded::byte_serialize;

use super::{Target, client::read};
use crate::Result;

/// The example of RFC 7636, appendix B.
const VERIFIER: &str = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk";
const CHALLENGE: &str = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM";
const REDIRECT: &str = "http://localhost/";

impl Target {
    /// The same endpoint, called with an access token.
    pub async fn signed_in(&self) -> Result<Self> {
        let app = self.post("/oauth/register", &json!({"redirect_uris": [REDIRECT]})).await?;
        let id = app["client_id"].as_str().ok_or("registration gave no client_id")?;
        let mut headers = HeaderMap::new();
        headers.insert(header::ORIGIN, format!("http://{}", self.address).parse()?);
        headers.insert(header::CONTENT_TYPE, "application/x-www-form-urlencoded".parse()?);

        let key: String = byte_serialize(self.key.as_deref().unwrap_or("").as_bytes()).collect();
        let session = self.send(Method::POST, "/signin", &headers, format!("key={key}")).await?;
        let cookie = between(text_of(&session, header::SET_COOKIE)?, "", ';')?;
        headers.insert(header::COOKIE, cookie.parse()?);
        let page = read(session).await?;
        let secret = between(str::from_utf8(&page)?, r#"data-keep=""#, '"')?;
        headers.insert("trunkline-secret", secret.parse()?);

        let ask = format!(
            "/oauth/authorize?response_type=code&client_id={id}&redirect_uri={REDIRECT}\
             &code_challenge={CHALLENGE}&code_challenge_method=S256&resource=http://{}{}",
            self.address, self.path
        );
        let page = read(self.send(Method::GET, &ask, &headers, String::new()).await?).await?;
        let question = between(str::from_utf8(&page)?, r#"name="question" value=""#, '"')?;
        let allow = format!("question={question}&allow=true");
        let back = self.send(Method::POST, "/oauth/authorize", &headers, allow).await?;
        let code = between(text_of(&back, header::LOCATION)?, "code=", '&')?;

        let redeem = format!(
            "grant_type=authorization_code&client_id={id}&code={code}&code_verifier={VERIFIER}"
        );
        let tokens = read(self.send(Method::POST, "/oauth/token", &headers, redeem).await?).await?;
        let tokens: Value = serde_json::from_slice(&tokens)?;
        Ok(self.with_key(tokens["access_token"].as_str().ok_or("no access_token")?.into()))
    }
}

fn text_of(response: &Response<Incoming>, name: HeaderName) -> Result<&str> {
    let missing = || format!("signing in: no {name} in a {}", response.status());
    Ok(response.headers().get(&name).ok_or_else(missing)?.to_str()?)
}

fn between<'a>(text: &'a str, start: &str, end: char) -> Result<&'a str> {
    let found = text.split_once(start).and_then(|(_, rest)| rest.split(end).next());
    Ok(found.ok_or_else(|| format!("signing in: no {start:?} in the answer"))?)
}
