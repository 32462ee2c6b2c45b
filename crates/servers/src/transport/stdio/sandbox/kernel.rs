//! Linux's means: Landlock, seccomp and capabilities. Each restricts the calling thread, and all
//! that it starts.

use std::{io, path::PathBuf};

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreatedAttr, RulesetStatus, Scope,
};
use rustix::{
    fs::{CWD, Mode, OFlags, ResolveFlags, openat2},
    io::Errno,
    process::{DumpableBehavior, geteuid, set_dumpable_behavior},
    thread::{
        CapabilitySet, capabilities, remove_capability_from_bounding_set, set_capabilities,
        set_no_new_privs,
    },
};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule,
};

use super::{Level, layout::Right};

const NEWEST: ABI = ABI::V9;

/// What root needs to work on other people's files. Landlock binds it all the same.
const ORDINARY: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::FSETID)
    .union(CapabilitySet::KILL)
    .union(CapabilitySet::SETGID)
    .union(CapabilitySet::SETUID)
    .union(CapabilitySet::NET_BIND_SERVICE);

/// Each of these opens another process's memory.
const PRYING: CapabilitySet = CapabilitySet::SYS_PTRACE
    .union(CapabilitySet::SYS_ADMIN)
    .union(CapabilitySet::SYS_MODULE)
    .union(CapabilitySet::SYS_RAWIO)
    .union(CapabilitySet::PERFMON)
    .union(CapabilitySet::BPF);

/// Closes this process's memory, environment and descriptors to others of the same user.
pub(crate) fn hide_memory() {
    // It fails only for an unknown value.
    let _ = set_dumpable_behavior(DumpableBehavior::NotDumpable);
}

pub(super) fn level() -> Level {
    let has = |abi| {
        let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
        let ruleset = ruleset.handle_access(AccessFs::from_all(abi));
        if abi < ABI::V6 { ruleset } else { ruleset.and_then(|it| it.scope(Scope::Signal)) }.is_ok()
    };
    let levels = [
        (ABI::V9, Level::NamedSockets),
        (ABI::V6, Level::Signals),
        (ABI::V3, Level::Truncation),
        (ABI::V2, Level::Files),
    ];
    levels.into_iter().find(|(abi, _)| has(*abi)).map_or(Level::None, |(_, level)| level)
}

pub(super) fn drop_privileges(is_sandboxed: bool) -> io::Result<()> {
    let kept = if is_sandboxed { ORDINARY } else { !PRYING };
    let bounded = PRYING.iter().all(|it| remove_capability_from_bounding_set(it).is_ok());
    // Or root would get everything back with the next program that it runs.
    if is_sandboxed || (geteuid().is_root() && !bounded) {
        set_no_new_privs(true)?;
    }
    let mut sets = capabilities(None)?;
    if !kept.contains(sets.permitted | sets.inheritable) {
        sets.effective &= kept;
        sets.permitted &= kept;
        sets.inheritable &= kept;
        set_capabilities(None, sets)?;
    }
    Ok(())
}

/// Also keeps signals, tracing and abstract sockets among the server's own processes.
pub(super) fn restrict_files(grants: Vec<(PathBuf, Right)>) -> io::Result<()> {
    let ruleset = Ruleset::default().handle_access(AccessFs::from_all(NEWEST));
    let ruleset = ruleset.and_then(|ruleset| ruleset.scope(Scope::from_all(NEWEST))?.create());
    let mut ruleset = ruleset.map_err(io::Error::other)?;
    for (path, right) in grants {
        let flags = OFlags::PATH | OFlags::CLOEXEC;
        let file = match openat2(CWD, &path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS) {
            Ok(file) => file,
            // It has gone, or become a link, since it was listed.
            Err(Errno::NOENT | Errno::LOOP | Errno::NOTDIR | Errno::ACCESS) => continue,
            Err(error) => return Err(io::Error::other(format!("cannot open {path:?}: {error}"))),
        };
        let access = match right {
            Right::List => AccessFs::ReadDir.into(),
            Right::Read => AccessFs::from_read(NEWEST),
            Right::Write => AccessFs::from_all(NEWEST),
        };
        ruleset = ruleset.add_rule(PathBeneath::new(file, access)).map_err(io::Error::other)?;
    }
    match ruleset.restrict_self().map_err(io::Error::other)?.ruleset {
        RulesetStatus::NotEnforced => Err(io::Error::other("Landlock enforced nothing")),
        _ => Ok(()),
    }
}

/// Landlock knows only some protocols, so no socket that leaves the machine can be made at all.
pub(super) fn close_network() -> io::Result<()> {
    seccompiler::apply_filter(&network_filter().map_err(io::Error::other)?)
        .map_err(io::Error::other)
}

fn network_filter() -> Result<BpfProgram, BackendError> {
    /// x86-64 has each call a second time, with this bit set.
    const X32: i64 = 0x4000_0000;
    let is_not = |family: i32| {
        let family = family.unsigned_abs().into();
        SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, family)
    };
    let remote = SeccompRule::new(vec![is_not(libc::AF_UNIX)?, is_not(libc::AF_NETLINK)?])?;
    // A ring makes sockets without the call.
    let calls = [(libc::SYS_socket, vec![remote]), (libc::SYS_io_uring_setup, vec![])];
    let rules =
        calls.into_iter().flat_map(|(call, when)| [(call | X32, when.clone()), (call, when)]);
    let refuse = SeccompAction::Errno(libc::EACCES.unsigned_abs());
    let machine = std::env::consts::ARCH.try_into()?;
    SeccompFilter::new(rules.collect(), SeccompAction::Allow, refuse, machine)?.try_into()
}
