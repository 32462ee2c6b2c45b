use crate::Object;

/// The name of the Skills extension.
pub const SKILLS: &str = "io.modelcontextprotocol/skills";

/// One of the lists that a server offers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ListKind {
    Tools,
    Prompts,
    Resources,
    Templates,
    /// Skills are made of resources, and have no notification of their own.
    Skills,
}

impl ListKind {
    pub const ALL: [Self; 5] =
        [Self::Tools, Self::Prompts, Self::Resources, Self::Templates, Self::Skills];

    pub fn from_method(method: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.method() == method)
    }

    pub fn method(self) -> &'static str {
        match self {
            Self::Tools => "tools/list",
            Self::Prompts => "prompts/list",
            Self::Resources => "resources/list",
            Self::Templates => "resources/templates/list",
            Self::Skills => "skills/list",
        }
    }

    /// The member of the result that holds the entries.
    pub fn member(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Prompts => "prompts",
            Self::Resources => "resources",
            Self::Templates => "resourceTemplates",
            Self::Skills => "skills",
        }
    }

    /// The member that identifies an entry.
    pub fn identifier(self) -> &'static str {
        match self {
            Self::Tools | Self::Prompts => "name",
            Self::Resources | Self::Skills => "uri",
            Self::Templates => "uriTemplate",
        }
    }

    /// The server capability under which the list is offered.
    pub fn capability(self) -> &'static str {
        match self {
            Self::Templates | Self::Skills => "resources",
            other => other.member(),
        }
    }

    /// Whether a server with these capabilities has the list.
    pub fn is_offered(self, capabilities: &Object) -> bool {
        let declared = match self {
            Self::Skills => capabilities.get("extensions").and_then(|all| all.at(&[SKILLS])),
            other => capabilities.get(other.capability()),
        };
        declared.is_some_and(|value| !value.is_null())
    }

    /// The notification that announces a change.
    pub fn changed(self) -> &'static str {
        match self {
            Self::Tools => "notifications/tools/list_changed",
            Self::Prompts => "notifications/prompts/list_changed",
            Self::Resources | Self::Templates | Self::Skills => {
                "notifications/resources/list_changed"
            }
        }
    }

    /// The member of a `subscriptions/listen` filter that opts in to changes.
    pub fn listen_flag(self) -> &'static str {
        match self {
            Self::Tools => "toolsListChanged",
            Self::Prompts => "promptsListChanged",
            Self::Resources | Self::Templates | Self::Skills => "resourcesListChanged",
        }
    }
}
