//! Release archives, laid out to be unpacked over `/usr/local`.

use std::path::Path;

use anyhow::Result;
use xshell::{Cmd, Shell, cmd};

use crate::cross::Target;
use crate::{CARGO, SENDER_ONLY, target_dir};

/// Each program's package and binary. The sender's comes first.
const PROGRAMS: [(&str, &str); 3] =
    [("peks-cli", "peks"), ("peks-server", "peks-server"), ("peks-lab", "peks-lab")];

pub(crate) fn run(sh: &Shell, target: Option<Target>, sender_only: bool) -> Result<()> {
    let (mut cargo, built, triple) = match target {
        Some(pi) => (pi.cargo(sh, "build")?, pi.output(sh, "release"), pi.triple().to_owned()),
        None => {
            let host = cmd!(sh, "rustc --print host-tuple").read()?;
            (cmd!(sh, "{CARGO} build"), target_dir(sh).join("release"), host)
        }
    };
    if sender_only {
        cargo = cargo.arg(SENDER_ONLY);
    } else if target.is_none() {
        cargo = cargo.arg("--features=peks-server/cluster");
    }
    let programs = if sender_only { &PROGRAMS[..1] } else { &PROGRAMS[..] };
    let packages = programs.iter().map(|(package, _)| format!("--package={package}"));
    cargo.arg("--release").args(packages).run()?;

    let product = if sender_only { "peks-sender" } else { "peks" };
    let name = format!("{product}-{}-{triple}", env!("CARGO_PKG_VERSION"));
    let dist = target_dir(sh).join("dist");
    let root = dist.join(&name);
    sh.remove_path(&root)?;
    for (_, binary) in programs {
        let program = built.join(binary);
        sh.copy_file(&program, sh.create_dir(root.join("bin"))?)?;
        // Each program describes itself, so a Pi's does that under qemu.
        let command = || target.map_or_else(|| sh.cmd(&program), |pi| pi.emulate(sh, &program));
        describe(sh, binary, command, &root.join("share"))?;
    }
    let units = sh.create_dir(root.join("lib/systemd/system"))?;
    sh.copy_file("dist/peks-ship.service", &units)?;
    if !sender_only {
        sh.copy_file("dist/peks-server.service", &units)?;
    }
    for file in ["README.md", "LICENSE-APACHE", "LICENSE-MIT"] {
        sh.copy_file(file, sh.create_dir(root.join("share/doc/peks"))?)?;
    }

    let archive = dist.join(format!("{name}.tar.gz"));
    cmd!(sh, "tar --owner=0 --group=0 -czf {archive} -C {dist} {name}").run()?;
    println!("{}", archive.display());
    Ok(())
}

/// Writes a program's man pages and completions.
fn describe<'a>(sh: &Shell, name: &str, program: impl Fn() -> Cmd<'a>, share: &Path) -> Result<()> {
    program().arg("man").arg(sh.create_dir(share.join("man/man1"))?).run()?;
    for (shell, file) in [
        ("bash", format!("bash-completion/completions/{name}")),
        ("fish", format!("fish/vendor_completions.d/{name}.fish")),
        ("zsh", format!("zsh/site-functions/_{name}")),
    ] {
        sh.write_file(share.join(file), program().args(["completions", shell]).output()?.stdout)?;
    }
    Ok(())
}
