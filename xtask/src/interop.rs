//! Clients that know only `proto/`, against a server with TLS and tokens.

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::stage::Stage;
use crate::{python, tools};

pub(crate) fn run(project: &Shell) -> Result<()> {
    let stage = Stage::new(project)?;
    let root = project.current_dir();
    let sh = &stage.sh;
    let client = root.join("interop/client.py");
    sh.write_file("note.txt", "The heron is back.")?;
    cmd!(sh, "peks encrypt --to owner.pub -o record note.txt").run()?;
    cmd!(sh, "peks trapdoor --key owner.key -o heron heron").run()?;
    cmd!(sh, "peks trapdoor --key owner.key -o stork stork").run()?;
    cmd!(sh, "peks trapdoor --key owner.key -o old --month 2020-01 heron").run()?;
    let proof = cmd!(sh, "peks proof --key owner.key").read()?;
    sh.write_file("proof", &proof)?;
    let address = sh.var("PEKS_SERVER")?.replace("https://", "");
    let inbox = sh.var("INBOX")?;

    let python = python::install(project)?;
    let proto = root.join("proto");
    let plugin = python.with_file_name("protoc-gen-mypy");
    let grpc_plugin = format!("--plugin={}_grpc", plugin.display());
    let plugin = format!("--plugin={}", plugin.display());
    let outputs =
        ["python", "grpc_python", "mypy", "mypy_grpc"].map(|kind| format!("--{kind}_out=."));
    cmd!(sh, "{python} -m grpc_tools.protoc -I {proto} {plugin} {grpc_plugin} {outputs...} peks/v1/store.proto").run()?;
    sh.set_var("PYTHONPATH", ".");
    python::check(sh, &python, &client)?;

    let call = || cmd!(sh, "{python} {client} {address} data/tls.pem");
    ensure!(call().args(["put", "sender.token", "record"]).read()? == "PRESENCE_ABSENT");
    let id = call().args(["search", "proof", &inbox, "heron"]).read()?;
    ensure!(call().args(["search", "proof", &inbox, "stork"]).read()?.is_empty());
    ensure!(call().args(["search", "proof", &inbox, "old", "heron"]).read()? == id);
    let warning = call().args(["search", "proof", &inbox, "old"]).ignore_status().read_stderr()?;
    ensure!(warning.contains("add a trapdoor"), "{warning}");
    ensure!(cmd!(sh, "peks get --key owner.key {id}").read()? == "The heron is back.");

    let grpcurl = tools::conda(sh, "grpcurl", &[("grpcurl", "1.9.3")])?.join("grpcurl");
    let grpcurl = || cmd!(sh, "{grpcurl} -cacert data/tls.pem").quiet();
    ensure!(grpcurl().args([&address, "list"]).read()?.contains("peks.v1.GrantService"));
    ensure!(
        grpcurl().args([&address, "grpc.health.v1.Health/Check"]).read()?.contains("\"SERVING\"")
    );
    let encode = "import base64, sys; print(base64.b64encode(bytes.fromhex(sys.argv[1])).decode())";
    let request = format!(r#"{{"inbox": "{}"}}"#, cmd!(sh, "{python} -c {encode} {inbox}").read()?);
    let summary = ["-d", &request, &address, "peks.v1.StoreService/GetSummary"];
    let answer = grpcurl().args(["-H", &format!("peks-owner: {proof}")]).args(summary).read()?;
    ensure!(answer.contains(r#""records": "1""#), "{answer}");
    ensure!(grpcurl().args(summary).ignore_status().read_stderr()?.contains("PermissionDenied"));
    println!("Python and grpcurl work against the server.");
    Ok(())
}
