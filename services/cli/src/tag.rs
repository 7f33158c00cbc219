//! `tag`.

use std::ffi::OsString;

use anyhow::{Context, Result, ensure};
use clap::Args;
use peks::Flag;

use crate::args::Scope;
use crate::route::Routed;
use crate::selection::{Purpose, Selection};
use crate::status::Status;
use crate::terminal::{counted, say};

/// Stands for the minus of `-tag` while the arguments are parsed. A query takes it for one too.
const MINUS: &str = "\u{2212}";

const EXAMPLES: &str = "\
Examples:
  peks tag +tax -todo invoice date:2026
  peks tag -unread folder:Newsletters
  peks tag +old -- -date:1y..         after --, a minus belongs to the query

The names unread, flagged, answered, forwarded and draft stand for a mail's flags.";

#[derive(Args)]
#[command(after_help = EXAMPLES, mut_arg("offline", |offline| offline.hide(true)))]
pub(crate) struct Tag {
    /// +TAG to add and -TAG to remove, and then the query; a log is tagged whole
    #[arg(required = true, value_name = "+TAG|-TAG|QUERY")]
    words: Vec<String>,
    #[command(flatten)]
    scope: Scope,
    #[command(flatten)]
    inboxes: Routed,
}

/// A command line in which no `-tag` looks like flags.
pub(crate) fn shielded(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut arguments: Vec<_> = arguments.collect();
    if arguments.get(1).is_some_and(|command| command == "tag") {
        for argument in arguments.iter_mut().take_while(|argument| *argument != "--") {
            let name = argument.to_str().and_then(|text| text.strip_prefix('-'));
            if let Some(name) =
                name.filter(|name| !matches!(*name, "" | "h" | "k") && !name.starts_with('-'))
            {
                *argument = format!("{MINUS}{name}").into();
            }
        }
    }
    arguments
}

impl Tag {
    pub(crate) fn run(self) -> Result<Status> {
        let mut changes = Vec::new();
        for (number, word) in self.words.iter().enumerate() {
            let Some(name) = word.strip_prefix('+').or(word.strip_prefix(MINUS)) else { break };
            // A quoted query may begin with a sign too.
            if number + 1 == self.words.len() && name.contains([':', ' ']) {
                break;
            }
            let most = peks::Tag::MAX_LEN;
            let (flag, is_set) = Flag::from_name(name).with_context(|| {
                format!("{name:?} is no tag; give 1 to {most} bytes with no control character")
            })?;
            changes.push((flag, is_set == word.starts_with('+')));
        }
        let query = self.words[changes.len()..].to_vec();
        ensure!(
            !changes.is_empty(),
            "say first what to change, as in: peks tag +tax -todo invoice"
        );
        ensure!(!query.is_empty(), "a query must follow the tags; is:mail finds all mail");

        self.inboxes.require_store()?;
        let owners = self.inboxes.open()?;
        let (lists, status) =
            Selection { query, scope: self.scope }.files(&owners, Purpose::States)?;
        let mut changed = 0;
        for (owner, files) in owners.iter().zip(&lists) {
            changed += owner.tag(files, &changes)?;
        }
        let found = counted(lists.iter().map(|files| files.len() as u64).sum(), "file");
        say(format_args!("Changed {changed} of {found}."));
        Ok(status)
    }
}
