//! Cores, and what /proc says about a process.

use std::{
    collections::HashMap,
    ffi::OsString,
    fs,
    process::{Child, Command},
    time::Duration,
};

use rustix::{
    process::{Pid, Resource, Rlimit, getrlimit, setrlimit},
    thread::{CpuSet, sched_getaffinity, sched_setaffinity},
};

use crate::Result;

#[derive(Clone, Copy)]
pub struct Cores {
    /// The load generator and the servers.
    pub load: usize,
    /// Whatever is being measured.
    pub subject: usize,
}

impl Cores {
    /// The first and the last that this process may use.
    pub fn pick() -> Result<Self> {
        match allowed_cores(None)?[..] {
            [load, .., subject] => Ok(Self { load, subject }),
            _ => Err("the benchmark needs two cores".into()),
        }
    }

    pub fn both(self) -> [usize; 2] {
        [self.load, self.subject]
    }
}

pub fn allowed_cores(process: Option<Pid>) -> Result<Vec<usize>> {
    let allowed = sched_getaffinity(process)?;
    Ok((0..CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core)).collect())
}

/// Threads and processes started afterwards inherit the core.
pub fn pin_this_thread(core: usize) -> Result<()> {
    keep_to(&[core])
}

fn keep_to(cores: &[usize]) -> Result<()> {
    if let Some(core) = cores.iter().find(|core| **core >= CpuSet::MAX_CPU) {
        return Err(format!("there is no core {core}").into());
    }
    let mut only = CpuSet::new();
    cores.iter().for_each(|core| only.set(*core));
    Ok(sched_setaffinity(None, &only)?)
}

/// Pinned from its first instruction, so it sizes its thread pool for `cores`. Without any, it
/// inherits this thread's.
pub fn spawn_on(command: &mut Command, cores: &[usize]) -> Result<Child> {
    let before = allowed_cores(None)?;
    keep_to(if cores.is_empty() { &before } else { cores })?;
    let child = command.spawn();
    keep_to(&before)?;
    Ok(child.map_err(|error| format!("cannot run {:?}: {error}", command.get_program()))?)
}

pub fn raise_descriptor_limit() -> Result<()> {
    let maximum = getrlimit(Resource::Nofile).maximum;
    Ok(setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum })?)
}

/// Nanoseconds on a CPU, user and kernel, for each thread of some processes. Children do not count.
#[derive(Default)]
pub struct CpuTime(HashMap<OsString, u64>);

impl CpuTime {
    pub fn of(pids: &[u32]) -> Result<Self> {
        let each: Vec<_> = pids.iter().map(|&pid| Self::threads(pid)).collect::<Result<_>>()?;
        Ok(Self(each.into_iter().flatten().collect()))
    }

    fn threads(pid: u32) -> Result<HashMap<OsString, u64>> {
        let mut threads = HashMap::new();
        for thread in fs::read_dir(format!("/proc/{pid}/task"))? {
            let thread = thread?;
            // A thread may end between the listing and the reading.
            let Ok(stat) = fs::read_to_string(thread.path().join("schedstat")) else { continue };
            threads.insert(thread.file_name(), stat.split(' ').next().unwrap_or("").parse()?);
        }
        if threads.is_empty() {
            return Err(format!("/proc/{pid}/task/*/schedstat cannot be read").into());
        }
        Ok(threads)
    }

    pub fn since(&self, earlier: &Self) -> Duration {
        let spent = self.0.iter().map(|(id, now)| now - earlier.0.get(id).unwrap_or(&0));
        Duration::from_nanos(spent.sum())
    }
}

/// Coarser than [`CpuTime`], but it includes the threads that have ended.
pub fn lifetime_cpu(pid: u32) -> Result<Duration> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat"))?;
    let (_, after_name) = stat.rsplit_once(") ").ok_or("the process has ended")?;
    let user_and_kernel = after_name.split(' ').skip(11).take(2);
    let ticks = user_and_kernel.map(|it| Ok(it.parse::<u64>()?)).sum::<Result<u64>>()?;
    Ok(Duration::from_millis(ticks * 1000 / rustix::param::clock_ticks_per_second()))
}

pub fn resident_mib(pid: u32) -> Result<f64> {
    status_mib(pid, "VmRSS")
}

pub fn peak_mib(pid: u32) -> Result<f64> {
    status_mib(pid, "VmHWM")
}

fn status_mib(pid: u32, name: &str) -> Result<f64> {
    let size = field(&format!("/proc/{pid}/status"), name).ok_or("the process has ended")?;
    Ok(size.trim_end_matches(" kB").parse::<f64>()? / 1024.0)
}

pub fn descriptors(pid: u32) -> Result<usize> {
    Ok(fs::read_dir(format!("/proc/{pid}/fd"))?.count())
}

/// Children, their children and so on, zombies included.
pub fn descendants(pid: u32) -> Result<usize> {
    let mut children = HashMap::<u32, Vec<u32>>::new();
    for entry in fs::read_dir("/proc")? {
        let Ok(child) = entry?.file_name().to_string_lossy().parse() else { continue };
        // A process may end between the listing and the reading.
        let Some(parent) = field(&format!("/proc/{child}/status"), "PPid") else { continue };
        children.entry(parent.parse()?).or_default().push(child);
    }
    let (mut count, mut parents) = (0, vec![pid]);
    while let Some(parent) = parents.pop() {
        let found = children.remove(&parent).unwrap_or_default();
        count += found.len();
        parents.extend(found);
    }
    Ok(count)
}

pub fn describe() -> String {
    let cpu = field("/proc/cpuinfo", "model name").unwrap_or_else(|| "unknown CPU".into());
    let kernel = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
    format!("{cpu}, Linux {}", kernel.trim())
}

fn field(file: &str, name: &str) -> Option<String> {
    let text = fs::read_to_string(file).ok()?;
    let (_, value) = text.lines().find(|line| line.starts_with(name))?.split_once(':')?;
    Some(value.trim().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_that_come_and_go_do_not_skew_cpu_time() {
        let time =
            |threads: [(&str, u64); 2]| CpuTime(threads.map(|(id, ns)| (id.into(), ns)).into());
        let (before, after) = (time([("1", 100), ("2", 900)]), time([("1", 150), ("3", 7)]));
        assert_eq!(after.since(&before), Duration::from_nanos(57));
    }
}
