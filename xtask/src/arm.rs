//! The tests that run on Arm, under qemu.

use std::path::Path;

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::cross::Target;
use crate::stage::Stage;
use crate::{SENDER_ONLY, guides, programs, scheme_packages};

const MAILS: [(&str, &str); 2] = [
    ("late.eml", "From: billing@example.org\nSubject: Invoice\n\nUrgent: the café is unpaid.\n"),
    ("menu.eml", "From: kitchen@example.org\nSubject: Menu\n\nThe café serves soup.\n"),
];
const COUNTS: [(&str, &str); 3] = [("urgent", "1"), ("cafe", "2"), ("absent OR soup", "1")];

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Part {
    /// Every test of the arithmetic and the schemes, on aarch64
    Schemes,
    /// The sender-only aarch64 client, against a server and an owner on this machine
    Clients,
}

pub(crate) fn run(sh: &Shell, part: Option<Part>) -> Result<()> {
    if part != Some(Part::Clients) {
        Target::Aarch64.cargo(sh, "test")?.arg("--tests").args(scheme_packages(sh)?).run()?;
    }
    if part != Some(Part::Schemes) {
        client(sh, Target::Aarch64)?;
        let device = Target::Aarch64.emulate(sh, &Target::Aarch64.output(sh, "debug").join("peks"));
        guides::replay(sh, "docs/guides/logs.md", Some(device.to_string()))?;
    }
    Ok(())
}

/// Builds the sender-only client for a target, and compares it with this machine's.
pub(crate) fn client(sh: &Shell, target: Target) -> Result<()> {
    let native = programs(sh)?.join("peks");
    target.cargo(sh, "build")?.args(["--package=peks-cli", SENDER_ONLY]).run()?;
    exchange(sh, &native, target)?;
    println!("The {} client agrees with this machine's.", target.triple());
    Ok(())
}

/// The Arm client puts mail that both find and the native owner reads, and makes the same trapdoors.
fn exchange(project: &Shell, native: &Path, target: Target) -> Result<()> {
    let program = target.output(project, "debug").join("peks");
    let stage = Stage::new(project)?;
    let sh = &stage.sh;
    let arm = || target.emulate(sh, &program);

    let version = arm().arg("--version").read()?;
    ensure!(version.contains(target.backend()), "`{version}` names the wrong back end");

    for (name, mail) in MAILS {
        sh.write_file(Path::new("mail").join(name), mail)?;
    }
    arm().args(["put", "--to", "owner.pub", "--token-file", "sender.token", "mail"]).run()?;
    for (query, count) in COUNTS {
        let found = cmd!(sh, "{native} search --key owner.key --count {query}");
        ensure!(found.read()? == count, "`{query}` does not find {count} of the Arm client's mail");
        // The sender-only build has no index.
        let found = arm().args(["search", "--trapdoors", "--key", "owner.key", "--count", query]);
        ensure!(found.read()? == count, "the Arm client does not find {count} for `{query}`");
    }

    let (name, mail) = MAILS[0];
    arm().args(["encrypt", "--to", "owner.pub", "-o", "record", &format!("mail/{name}")]).run()?;
    let opened = cmd!(sh, "{native} decrypt --key owner.key record").output()?.stdout;
    ensure!(opened == mail.as_bytes(), "the Arm client's record opens to other bytes");

    for word in ["urgent", "café", "subject:invoice", "absent"] {
        let arguments = ["trapdoor", "--key", "owner.key", word];
        let [ours, theirs] = [sh.cmd(native), arm()].map(|peks| peks.args(arguments).read());
        let ours = ours?;
        ensure!(!ours.is_empty() && ours == theirs?, "the trapdoors of `{word}` differ");
    }
    Ok(())
}
