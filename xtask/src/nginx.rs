//! Puts a real nginx in front of a server, with the block that the docs give.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use regex_lite::Regex;
use xshell::{Shell, cmd};

use crate::guides::expect;
use crate::stage::{Stage, free_port, is_listening_soon};

const PAGE: &str = "docs/networks.md";
/// What is replaced in the block to make a common mistake, and the words that must name it.
const MISTAKES: [(&str, &str, &str); 4] = [
    ("client_max_body_size 0;", "", "client_max_body_size"),
    (" http2;", ";", "does not speak HTTP/2"),
    ("TLSv1.3;", "TLSv1.2;", "does not speak TLS 1.3"),
    ("location / ", "location /elsewhere ", "HTTP 404"),
];

pub(crate) fn run(project: &Shell) -> Result<()> {
    let page = project.read_file(PAGE)?;
    let found = Regex::new(r"(?ms)^```nginx\n(.*?)^```")?.captures(&page);
    let block = &found.with_context(|| format!("{PAGE} has no block for nginx"))?[1];

    let port = free_port()?;
    let name = format!("localhost:{port}");
    let mut stage = Stage::with(project, &["--behind-proxy", "--name", &name])?;
    start(&mut stage, block, port)?;
    cmd!(stage.sh, "dd if=/dev/urandom of=large bs=1M count=3 status=none").quiet().run()?;
    let put = "peks put --quiet --to owner.pub --token-file sender.token";
    stage.spawn(&mut Command::from(cmd!(
        stage.sh,
        "bash -c 'peks watch --key owner.key heron > hits'"
    )))?;

    let sh = &stage.sh;
    expect(sh, &format!("{put} large; echo $?"), "0")?;
    expect(
        sh,
        "peks export --key owner.key out > log 2>&1 && cmp large out/files/large; echo $?",
        "0",
    )?;
    // It is repeated until the watch has started.
    expect(sh, &format!("echo heron $RANDOM | {put} -; grep -c -m1 heron hits"), "1")?;

    cmd!(sh, "dd if=/dev/urandom of=large bs=1M count=3 status=none").quiet().run()?;
    for (right, wrong, words) in MISTAKES {
        start(&mut stage, &replace(block, right, wrong)?, free_port()?)?;
        let check =
            format!("{put} large 2> error; echo $?; grep -o -m1 '{words}' error || cat error");
        expect(&stage.sh, &check, &format!("2\n{words}"))?;
    }
    println!("{PAGE} works as written.");
    Ok(())
}

/// Starts nginx with a block, moved to this port of loopback, and points clients at it.
fn start(stage: &mut Stage, block: &str, port: u16) -> Result<()> {
    let block = replace(block, "listen 443", &format!("listen 127.0.0.1:{port}"))?;
    let block = replace(&block, "127.0.0.1:7357", &format!("127.0.0.1:{}", stage.port))?;
    let block = replace(&block, "/etc/ssl/certs/peks.pem", "data/tls.pem")?;
    let block = replace(&block, "/etc/ssl/private/peks.key", "data/tls.pem")?;
    let scratch = ["client_body", "fastcgi", "proxy", "scgi", "uwsgi"]
        .map(|kind| format!("{kind}_temp_path scratch;"))
        .concat();
    let file = format!("nginx-{port}.conf");
    stage.sh.write_file(
        &file,
        format!(
            "daemon off; master_process off; pid {file}.pid; events {{}}\n\
             http {{ access_log off; {scratch}\n{block}}}\n"
        ),
    )?;
    let folder = stage.sh.current_dir();
    stage.spawn(&mut Command::from(cmd!(
        stage.sh,
        "env nginx -p {folder} -c {file} -e {file}.log"
    )))?;
    stage.sh.set_var("PEKS_SERVER", format!("https://localhost:{port}"));

    let is_up = is_listening_soon(port);
    let log = stage.sh.read_file(format!("{file}.log")).unwrap_or_default();
    ensure!(is_up, "nginx did not start; is it installed?\n{log}");
    Ok(())
}

fn replace(block: &str, old: &str, new: &str) -> Result<String> {
    ensure!(block.contains(old), "the block for nginx in {PAGE} has no `{old}`");
    Ok(block.replace(old, new))
}
