//! The tools that the gateway answers itself. A profile says which of them it has.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OwnTool {
    Find,
    Call,
    CallReadOnly,
    ReadResult,
}

impl OwnTool {
    pub const SEARCH: [Self; 3] = [Self::Find, Self::Call, Self::CallReadOnly];
    /// Those that stand for the tool which their arguments name.
    pub const WRAPPERS: [Self; 2] = [Self::Call, Self::CallReadOnly];

    pub const fn name(self) -> &'static str {
        match self {
            Self::Find => "find_tools",
            Self::Call => "call_tool",
            Self::CallReadOnly => "call_read_only_tool",
            Self::ReadResult => "read_result",
        }
    }

    pub fn is_wrapper(self) -> bool {
        Self::WRAPPERS.contains(&self)
    }
}
