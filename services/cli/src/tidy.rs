//! `tidy`.

use anyhow::Result;
use clap::Args;

use crate::args::Inboxes;
use crate::incomplete::report_omissions;
use crate::status::Status;
use crate::terminal::{counted, say};

#[derive(Args)]
pub(crate) struct Tidy {
    #[command(flatten)]
    inboxes: Inboxes,
}

impl Tidy {
    pub(crate) fn run(self) -> Result<Status> {
        let mut status = Status::Success;
        for owner in self.inboxes.open()? {
            let tidied = owner.tidy()?;
            status = status.max(report_omissions(&tidied.unreadable, &tidied.damaged));
            match tidied.merged {
                0 => say("There is nothing to merge."),
                merged => {
                    say(format_args!("Merged {} into {}.", counted(merged, "chunk"), tidied.made))
                }
            }
        }
        Ok(status)
    }
}
