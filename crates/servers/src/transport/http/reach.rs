//! Keeps a URL that a stranger gave from leading into the gateway's own network.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, SocketAddr},
};

use http::Request;
use url::{Host, Url};

use super::fetch;

/// The addresses that a request may go to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reach {
    #[default]
    Anywhere,
    /// Only those of the public internet.
    Public,
    /// Only the others.
    Private,
}

impl Reach {
    /// Where the URLs that a server names may lead: to private addresses only if it is at one itself.
    pub async fn granted_to(server: &Url) -> Self {
        if Self::Private.addresses(server).await.is_err() {
            return Self::Public;
        }
        if server.domain().is_none_or(|name| name == "localhost") {
            return Self::Anywhere;
        }
        // Whoever owns a name can give it any address for a moment, but cannot answer from there.
        let request = Request::head(server.origin().ascii_serialization()).body(Vec::new());
        match request.map(|request| fetch(request, Self::Private, usize::MAX)) {
            Ok(answer) => answer.await.map_or(Self::Public, |_| Self::Anywhere),
            Err(_) => Self::Public,
        }
    }

    /// The addresses of a URL's host, all of them within reach. Dialling these, and not the name, keeps a
    /// second lookup from giving others.
    pub(super) async fn addresses(self, url: &Url) -> io::Result<Vec<SocketAddr>> {
        let port = url.port_or_known_default().unwrap_or_default();
        let addresses: Vec<SocketAddr> = match url.host() {
            Some(Host::Domain(name)) => tokio::net::lookup_host((name, port)).await?.collect(),
            Some(Host::Ipv4(address)) => vec![(address, port).into()],
            Some(Host::Ipv6(address)) => vec![(address, port).into()],
            None => Vec::new(),
        };
        let publics = addresses.iter().filter(|address| is_public(address.ip())).count();
        let why = match self {
            Self::Public if publics < addresses.len() => "its address is private",
            Self::Private if publics > 0 => "its address is public",
            _ => return Ok(addresses),
        };
        Err(io::Error::new(io::ErrorKind::PermissionDenied, why))
    }
}

/// After IANA's registries of special-purpose addresses.
fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => {
            let is_reserved = matches!(
                address.octets(),
                [0 | 224..=255, ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [198, 18..=19, ..]
            );
            !(is_reserved
                || address.is_private()
                || address.is_loopback()
                || address.is_link_local()
                || address.is_documentation())
        }
        IpAddr::V6(address) => match address.segments() {
            // NAT64, which stands for the IPv4 address at its end.
            [0x64, 0xff9b, 0, 0, 0, 0, ..] => {
                is_public(Ipv4Addr::from_bits(address.to_bits() as u32).into())
            }
            [0x2001, 0..0x200 | 0xdb8, ..] | [0x2002 | 0x3fff, ..] => false,
            [first, ..] => (0x2000..0x4000).contains(&first),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_addresses_of_the_internet_are_public() {
        let private = "0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 169.254.0.1 172.16.0.1 192.168.1.1 224.0.0.1 \
                       :: ::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: fd00::1 fe80::1 ff02::1";
        for address in private.split_whitespace() {
            assert!(!is_public(address.parse().unwrap()), "{address}");
        }
        for address in ["1.1.1.1", "172.32.0.1", "100.128.0.1", "2606:4700::1", "64:ff9b::101:101"]
        {
            assert!(is_public(address.parse().unwrap()), "{address}");
        }
    }
}
