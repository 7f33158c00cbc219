//! `upgrade`.

use anyhow::Result;
use clap::Args;

use crate::args::Inboxes;
use crate::incomplete;
use crate::status::Status;
use crate::terminal::{self, counted, say};

#[derive(Args)]
pub(crate) struct Upgrade {
    #[command(flatten)]
    inboxes: Inboxes,
}

impl Upgrade {
    pub(crate) fn run(self) -> Result<Status> {
        let mut status = Status::Success;
        let mut upgraded = 0;
        for owner in self.inboxes.open()? {
            let bar = terminal::record_bar();
            let outcome = owner.upgrade(|so_far| {
                bar.set_length(so_far.total);
                bar.set_position(so_far.examined);
            });
            bar.finish_and_clear();
            let report = outcome?;
            if report.total == 0 {
                incomplete::warn_if_empty(&owner)?;
            }
            upgraded += report.upgraded;
            status = status.max(incomplete::report_omissions(&report.unreadable, &report.damaged));
        }
        if upgraded == 0 && status == Status::Success {
            say("Every record is up to date.");
        } else {
            say(format_args!("Upgraded {}.", counted(upgraded, "record")));
        }
        Ok(status)
    }
}
