//! The parts of the system that a sandbox opens or closes without being told.

use std::{
    fs,
    os::unix::fs::FileTypeExt,
    path::{Path, PathBuf},
};

use rustix::fs::{Access, access};

use super::{Launch, private::real};

#[rustfmt::skip]
const SOFTWARE: &[&str] = &[
    "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/opt", "/nix/store",
    "/etc", "/etc/resolv.conf", "/proc", "/sys",
];
pub(super) const DEVICES: &[&str] =
    &["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

/// Through these root can have the kernel run a program, with no capability.
pub(super) const KERNEL_SETTINGS: &[&str] = &["/proc", "/sys"];

/// What an installation keeps beside its `bin`.
const BESIDE_BIN: &[&str] =
    &["lib", "lib64", "libexec", "pyvenv.cfg", "ssl/openssl.cnf", "ssl/cert.pem"];

#[rustfmt::skip]
const CERTIFICATES: &[&str] =
    &["SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"];

/// What a server that is narrowed to named paths still reads, so that its program can run.
pub(super) fn software(launch: &Launch) -> Vec<PathBuf> {
    let search = std::env::split_paths(launch.variable("PATH").unwrap_or_default());
    let search: Vec<_> = search.filter(|folder| folder.is_absolute()).collect();
    let program = if launch.command.contains('/') {
        Some(PathBuf::from(&launch.command))
    } else {
        search.iter().map(|folder| folder.join(&launch.command)).find(|file| file.is_file())
    };
    let programs: Vec<_> = program.iter().flat_map(|file| [file.clone(), real(file)]).collect();
    let folders = programs.iter().filter_map(|file| file.parent());
    let bins = folders.chain(search.iter().map(PathBuf::as_path)).filter(|it| it.ends_with("bin"));
    let installed = bins.flat_map(|bin| {
        BESIDE_BIN.iter().map(|name| bin.with_file_name(name)).chain([bin.to_owned()])
    });
    let certificates = CERTIFICATES.iter().filter_map(|name| launch.variable(name));
    let named = SOFTWARE.iter().map(PathBuf::from).chain(certificates.map(PathBuf::from));
    named.chain(installed).chain(programs.clone()).filter(|path| path.is_absolute()).collect()
}

/// The disks that this user may open, on which every file can be found.
pub(super) fn disks() -> Vec<PathBuf> {
    let devices = fs::read_dir("/dev").into_iter().flatten().flatten();
    let disks = devices.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_block_device()));
    disks.map(|entry| entry.path()).filter(|disk| access(disk, Access::READ_OK).is_ok()).collect()
}

pub(super) fn is_writable(folder: &Path) -> bool {
    access(folder, Access::WRITE_OK).is_ok()
}
