//! Draws the README's picture from a real session.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::stage::Stage;

const PICTURE: &str = "docs/session.svg";
const COMMANDS: [&str; 4] = [
    "peks put --to owner.pub --source bakery sample",
    "peks search --key owner.key from:billing invoice NOT paid",
    "peks search --key owner.key '\"cold room\"'",
    "peks search --key owner.key refused 192.0.2.0/24",
];

pub(crate) fn run(project: &Shell) -> Result<()> {
    let stage = Stage::new(project)?;
    let sh = &stage.sh;
    let sample = project.current_dir().join("services/cli/src/sample");
    cmd!(sh, "cp -r {sample} sample").quiet().run()?;
    sh.set_var("PEKS_TOKEN_FILE", "sender.token");
    sh.set_var("TERM", "xterm");

    let mut session = String::new();
    for command in COMMANDS {
        // `script` gives the command a terminal, and so its colours. A progress bar is left out.
        let line = format!("{command} 2> said; cat said");
        let shown = cmd!(sh, "script --quiet --return --command {line} /dev/null").read()?;
        session +=
            &format!("\x1b[1m$ {command}\x1b[0m\n{}\n\n", shown.replace('\r', "").trim_end());
    }
    let terminal = anstyle_svg::Term::new().palette(anstyle_svg::WIN10_CONSOLE);
    Ok(project.write_file(PICTURE, terminal.render_svg(session.trim_end()))?)
}
