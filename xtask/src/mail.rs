//! Real mail programs on both sides of the archive: Dovecot as its source, and mutt, mbsync and
//! Python's imaplib at its bridge.

use std::process::Command;

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::stage::{Stage, free_port, is_listening_soon};
use crate::{guides, python};

const GUIDE: &str = "docs/guides/imap.md";
/// The subject and the text of each mail in the guide's account.
const MAILS: [(&str, &str); 3] = [
    ("Lease", "The lease for the workshop is signed."),
    ("Re: Lease", "Good. When do we get the keys?"),
    ("Soup", "Leek today."),
];
/// Stands in for the reader: in a terminal, has the server search, and saves the first hit.
const MUTT_AT_A_TERMINAL: &str = r#"#!/bin/sh
keys='<limit>=b workshop<enter><pipe-message>cat > seen<enter><exit>'
TERM=vt100 exec script --quiet --return --command \
    "/usr/bin/mutt $* -e 'unset wait_key' -e 'push \"$keys\"'" /dev/null > screen
"#;

pub(crate) fn run(project: &Shell) -> Result<()> {
    let script = project.current_dir().join("interop/mail.py");
    let mut stage = Stage::new(project)?;
    let python = python::install(project)?;
    python::check(&stage.sh, &python, &script)?;
    let [port, tls_port] = start_dovecot(project, &mut stage)?;
    let ports = [port, tls_port, free_port()?].map(|port| port.to_string());
    cmd!(stage.sh, "{python} {script} dovecot {ports...}").run()?;
    println!("The archive agrees with Dovecot, mbsync and notmuch.");
    replay_guide(project)
}

fn replay_guide(project: &Shell) -> Result<()> {
    let mut stage = Stage::new(project)?;
    let sh = &stage.sh;
    for (number, (subject, text)) in MAILS.iter().enumerate() {
        let parent = if subject.starts_with("Re:") { "In-Reply-To: <0@example.org>\n" } else { "" };
        let mail = format!(
            "From: office@example.org\nDate: 2 Mar 2026 09:0{number} +0000\nSubject: {subject}\n\
             Message-ID: <{number}@example.org>\n{parent}\n{text}\n"
        );
        sh.write_file(format!("dovecot/you/cur/{number}:2,"), mail)?;
    }
    sh.write_file("account.password", "secret\n")?;
    sh.write_file("bin/mutt", MUTT_AT_A_TERMINAL)?;
    cmd!(sh, "chmod +x bin/mutt").quiet().run()?;
    sh.set_var("PATH", format!("{}/bin:{}", sh.current_dir().display(), sh.var("PATH")?));
    sh.set_var("PEKS_SERVER", "");
    sh.set_var("PEKS_IMAP_CA", "data/tls.pem");
    sh.set_var("TZ", "UTC");

    let [_, tls_port] = start_dovecot(project, &mut stage)?;
    let text = project.read_file(GUIDE)?;
    let text = text.replace("imap.example.org", &format!("localhost:{tls_port}"));
    let text = text.replace("1143", &free_port()?.to_string());
    guides::replay_on(&mut stage, GUIDE, &text, "")?;
    ensure!(stage.sh.read_file("seen")?.contains(MAILS[0].1), "mutt showed another mail");
    Ok(())
}

/// Gives its port, and its port for TLS. It has the certificate of the stage's server.
fn start_dovecot(project: &Shell, stage: &mut Stage) -> Result<[u16; 2]> {
    let script = project.current_dir().join("interop/dovecot.sh");
    let ports = [free_port()?, free_port()?];
    let arguments = ports.map(|port| port.to_string());
    stage.sh.create_dir("dovecot")?;
    stage.spawn(&mut Command::from(cmd!(
        stage.sh,
        "{script} dovecot {arguments...} data/tls.pem"
    )))?;
    ensure!(is_listening_soon(ports[1]), "Dovecot did not start; is it installed?");
    Ok(ports)
}
