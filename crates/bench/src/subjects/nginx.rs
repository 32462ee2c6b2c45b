//! The yardstick: nginx relays the same bytes without reading them.

use std::{fs, net::SocketAddr, process::Command};

use super::{Started, free_address};
use crate::{
    Result,
    load::Target,
    server::Tool,
    workloads::{Ask, Workload},
};

/// Relays to `server`, and takes the same requests, key included.
pub async fn start(workload: &Workload, server: &Target, core: usize) -> Result<Started> {
    let folder = tempfile::tempdir()?;
    let address = free_address()?;
    // nginx at its best: its default of one page would make a large reply cost hundreds of reads.
    let buffer = if workload.ask == Ask::Call(Tool::Echo) { "4k" } else { "256k" };
    fs::write(folder.path().join("nginx.conf"), config(address, server.address, buffer))?;
    // Debian puts it in a folder that only root has on its PATH.
    let runs = |program: &&str| Command::new(program).arg("-v").output().is_ok();
    let program =
        ["nginx", "/usr/sbin/nginx"].into_iter().find(runs).ok_or("nginx is not installed")?;
    let mut command = Command::new(program);
    command.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(folder.path());
    Started::spawn(&mut command, Some(core), folder, Target { address, ..server.clone() }).await
}

fn config(listen: SocketAddr, server: SocketAddr, buffer: &str) -> String {
    format!(
        r#"daemon off;
master_process off;
pid nginx.pid;
events {{ worker_connections 1024; }}
http {{
    access_log off;
    keepalive_requests 1000000000;
    client_body_temp_path temp;
    proxy_temp_path temp;
    fastcgi_temp_path temp;
    scgi_temp_path temp;
    uwsgi_temp_path temp;
    upstream bench {{
        server {server};
        keepalive 64;
        keepalive_requests 1000000000;
    }}
    server {{
        listen {listen};
        location / {{
            proxy_pass http://bench;
            proxy_http_version 1.1;
            proxy_set_header Connection "";
            proxy_buffering off;
            proxy_buffer_size {buffer};
            proxy_buffers 4 {buffer};
        }}
    }}
}}
"#
    )
}
