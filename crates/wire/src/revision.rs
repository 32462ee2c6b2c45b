use std::{fmt, str::FromStr};

/// A published revision of MCP, oldest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Revision {
    V2024_11_05,
    V2025_03_26,
    V2025_06_18,
    V2025_11_25,
    V2026_07_28,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Era {
    /// `initialize`, sessions and server-sent requests.
    Handshake,
    /// Every request stands alone.
    Stateless,
}

impl Revision {
    pub const ALL: [Self; 5] = [
        Self::V2024_11_05,
        Self::V2025_03_26,
        Self::V2025_06_18,
        Self::V2025_11_25,
        Self::V2026_07_28,
    ];
    pub const LATEST_HANDSHAKE: Self = Self::V2025_11_25;
    pub const LATEST: Self = Self::V2026_07_28;

    pub const fn as_str(self) -> &'static str {
        let quoted = self.quoted();
        quoted.split_at(quoted.len() - 1).0.split_at(1).1
    }

    pub const fn to_json(self) -> crate::Json {
        crate::Json::from_static(self.quoted())
    }

    const fn quoted(self) -> &'static str {
        match self {
            Self::V2024_11_05 => r#""2024-11-05""#,
            Self::V2025_03_26 => r#""2025-03-26""#,
            Self::V2025_06_18 => r#""2025-06-18""#,
            Self::V2025_11_25 => r#""2025-11-25""#,
            Self::V2026_07_28 => r#""2026-07-28""#,
        }
    }

    pub fn era(self) -> Era {
        if self <= Self::LATEST_HANDSHAKE { Era::Handshake } else { Era::Stateless }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("unknown protocol revision {0:?}; expected one of {known}", known = Revision::ALL.map(Revision::as_str).join(", "))]
pub struct UnknownRevision(pub String);

impl FromStr for Revision {
    type Err = UnknownRevision;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::ALL
            .into_iter()
            .find(|known| known.as_str() == text)
            .ok_or_else(|| UnknownRevision(text.into()))
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
