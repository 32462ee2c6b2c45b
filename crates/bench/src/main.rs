use std::process::ExitCode;

#[cfg(target_os = "linux")]
fn main() -> ExitCode {
    trunkline_bench::main()
}

#[cfg(not(target_os = "linux"))]
fn main() -> ExitCode {
    eprintln!("The benchmark pins processes and reads /proc, so it runs on Linux only.");
    ExitCode::FAILURE
}
