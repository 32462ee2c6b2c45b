//! nginx, which relays bytes without reading them: the yardstick, and the balancer of replicas.

use std::{fs, process::Command};

use super::{Started, free_address};
use crate::{
    Result,
    load::{Target, Tls},
    workloads::{Twist, Workload},
};

/// In a balancer's responses: the addresses that it tried, of which the last took the request.
pub const TRIED: &str = "x-tried";
/// A balancer logs this for every request that it passes on while a replica is down.
pub const REFUSED: &str = "Connection refused) while connecting to upstream";

/// Relays to `server`, and takes the same requests, key included.
pub async fn start(workload: &Workload, server: &Target, core: usize) -> Result<Started> {
    // nginx at its best: its default of one page would make a large reply cost hundreds of reads.
    let buffer = if workload.is_large() { "256k" } else { "4k" };
    let servers =
        format!("server {}; keepalive 64; keepalive_requests 1000000000;", server.address);
    let relay = format!(
        "proxy_buffer_size {buffer}; proxy_buffers 4 {buffer};
         client_max_body_size 0; client_body_buffer_size 2m;"
    );
    let tls = workload.has(Twist::Tls).then(Tls::issue).transpose()?;
    run(&Target { tls, ..server.clone() }, &servers, &relay, &[core]).await
}

/// Round robin. It passes a request to the next replica only if it could not connect.
pub async fn balance(replicas: &[&Target]) -> Result<Started> {
    let servers = replicas.iter().map(|it| format!("server {} max_fails=0;", it.address));
    let relay =
        format!("proxy_set_header Host $http_host; add_header {TRIED} $upstream_addr always;");
    run(replicas[0], &(servers.collect::<String>() + "keepalive 64;"), &relay, &[]).await
}

async fn run(like: &Target, servers: &str, relay: &str, cores: &[usize]) -> Result<Started> {
    let (folder, address) = (tempfile::tempdir()?, free_address()?);
    let listen = match like.tls.as_ref().map(|tls| &tls.pem) {
        Some(pem) => format!(
            "{address} ssl; ssl_protocols TLSv1.3; ssl_certificate {pem:?}; ssl_certificate_key {pem:?}"
        ),
        None => address.to_string(),
    };
    fs::write(folder.path().join("nginx.conf"), config(&listen, servers, relay))?;
    // Debian puts it in a folder that only root has on its PATH.
    let runs = |program: &&str| Command::new(program).arg("-v").output().is_ok();
    let program =
        ["nginx", "/usr/sbin/nginx"].into_iter().find(runs).ok_or("nginx is not installed")?;
    let mut command = Command::new(program);
    command.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(folder.path());
    Started::spawn(&mut command, cores, folder, Target { address, ..like.clone() }).await
}

fn config(listen: &str, servers: &str, relay: &str) -> String {
    format!(
        r#"daemon off;
master_process off;
pid nginx.pid;
events {{ worker_connections 4096; }}
http {{
    access_log off;
    keepalive_requests 1000000000;
    client_body_temp_path temp;
    proxy_temp_path temp;
    fastcgi_temp_path temp;
    scgi_temp_path temp;
    uwsgi_temp_path temp;
    upstream bench {{
        {servers}
    }}
    server {{
        listen {listen};
        location / {{
            proxy_pass http://bench;
            proxy_http_version 1.1;
            proxy_set_header Connection "";
            proxy_buffering off;
            {relay}
        }}
    }}
}}
"#
    )
}
