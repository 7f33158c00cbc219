//! Replays the commands of the README and the guides.
//!
//! A block marked `sh` runs once. In a block marked `console`, each `$ ` command must come to print
//! the lines after it, but for ids, times and the host's name. Other blocks are skipped.

use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use regex_lite::Regex;
use xshell::{Shell, cmd};

use crate::stage::Stage;

const PAGES: [&str; 4] =
    ["README.md", "docs/documents.md", "docs/guides/mail.md", "docs/guides/logs.md"];
/// How long a command is repeated, while what was started before it does its work.
const PATIENCE: Duration = Duration::from_secs(90);

pub(crate) fn run(sh: &Shell) -> Result<()> {
    PAGES.iter().try_for_each(|page| replay(sh, page, None))
}

/// `sender` is a command that stands in for `peks` in the `sh` blocks.
pub(crate) fn replay(project: &Shell, page: &str, sender: Option<String>) -> Result<()> {
    let text = project.read_file(page)?;
    let mut stage = Stage::new(project)?;
    let prelude =
        sender.map_or(String::new(), |command| format!("peks() {{ {command} \"$@\"; }}\n"));
    if page == PAGES[0] {
        stage.sh.set_var("PEKS_SERVER", "");
        stage.sh.set_var("TZ", "CET-1");
        let sample = project.current_dir().join("services/cli/src/sample");
        cmd!(stage.sh, "cp -r {sample} sample").quiet().run()?;
    }
    replay_on(&mut stage, page, &text, &prelude)
}

/// `prelude` runs before each `sh` block.
pub(crate) fn replay_on(stage: &mut Stage, page: &str, text: &str, prelude: &str) -> Result<()> {
    let mut checked = 0;
    for block in Regex::new(r"(?ms)^```(sh|console)\n(.*?)^```")?.captures_iter(text) {
        if &block[1] == "sh" {
            let script = format!("{prelude}{}", &block[2]);
            let mut command =
                Command::from(cmd!(stage.sh, "timeout --foreground 120 bash -euc {script}"));
            ensure!(
                stage.spawn(&mut command)?.wait()?.success(),
                "in {page}, this failed:\n{script}"
            );
            continue;
        }
        for step in format!("\n{}", &block[2]).split("\n$ ").skip(1) {
            let (command, expected) = step.split_once('\n').unwrap_or((step, ""));
            expect(&stage.sh, command, expected)?;
            checked += 1;
        }
    }
    ensure!(checked > 0, "{page} shows no output to check");
    println!("{page} works as written.");
    Ok(())
}

/// Repeats a command until it prints what is expected.
pub(crate) fn expect(sh: &Shell, command: &str, expected: &str) -> Result<()> {
    let ids = r"\b[0-9a-f]{12,}\b|\b([0-9a-f]{4}[ -]){7}[0-9a-f]{4}\b";
    let times = r"\d{4}-\d\d-\d\dT\S+ \S+|(\d{4}-\d\d-|[A-Z][a-z]{2} )[ \d]\d \d\d:\d\d:\d\d";
    let varying = Regex::new(&[ids, times].join("|"))?;
    let steady = |text: &str| varying.replace_all(text.trim(), "…").into_owned();
    let (start, script) = (Instant::now(), format!("exec 2>&1; {command}"));
    loop {
        let output = cmd!(sh, "bash -c {script}").ignore_status().read()?;
        if steady(&output) == steady(expected) {
            return Ok(());
        }
        ensure!(start.elapsed() < PATIENCE, "`{command}` printed\n{output}\nand not\n{expected}");
        thread::sleep(Duration::from_millis(500));
    }
}
