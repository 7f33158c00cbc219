//! Going through an account's folders, in rounds. After each, all that has come is stored and
//! remembered, so a long import that is stopped loses a minute at most.

use std::collections::{HashMap, HashSet};
use std::mem;
use std::sync::Arc;
use std::time::{Duration, Instant};

use peks_imap::source::{Address, Error as ImapError, RemoteFolder, Session};
use peks_seal::filing::SourceId;
use peks_store::Presence;
use peks_text::{Flags, Placement};

use super::as_mail;
use crate::send::item::Input;
use crate::send::register::{Kind, Site, Uids};
use crate::send::split::Splitter;
use crate::send::split::mail::mark_of;
use crate::send::upload::Uploader;
use crate::{Error, Event, PutOptions, Report, Sender};

const ROUND: Duration = Duration::from_mins(1);

/// One put, or one follower.
pub(super) struct Run<'a> {
    sender: &'a Sender,
    address: &'a Address,
    options: PutOptions,
    is_stopping: &'a dyn Fn() -> bool,
    /// For each folder that has been put whole, its stamp then. While that holds, it is passed over.
    pub(super) stamps: HashMap<SourceId, Vec<i64>>,
    /// The folders whose old mails are in the report, and those whose failure is.
    counted: HashSet<SourceId>,
    failed: HashSet<SourceId>,
    pub(super) report: Report,
}

struct Round<'r, 'a, 'b> {
    run: &'r mut Run<'a>,
    splitter: Splitter<'r, 'b>,
    end: Instant,
    /// It has left mails for the next round.
    is_cut: bool,
}

impl<'a> Run<'a> {
    pub(super) fn new(
        sender: &'a Sender,
        address: &'a Address,
        options: &PutOptions,
        is_stopping: &'a dyn Fn() -> bool,
    ) -> Self {
        Self {
            sender,
            address,
            options: as_mail(options),
            is_stopping,
            stamps: HashMap::new(),
            counted: HashSet::new(),
            failed: HashSet::new(),
            report: Report::default(),
        }
    }

    /// Stores all that is new, unless it is to stop before.
    pub(super) fn pull(
        &mut self,
        session: &mut Session,
        progress: &mut dyn FnMut(Event<'_>),
    ) -> Result<(), Error> {
        loop {
            let sender = self.sender;
            let options = self.options.clone();
            let mut uploader = Uploader::new(sender, options.again, None, progress);
            let splitter = Splitter::new(&mut uploader, &options);
            let mut round =
                Round { run: self, splitter, end: Instant::now() + ROUND, is_cut: false };
            let outcome = round.all_folders(session);
            let Round { splitter: Splitter { looks, .. }, is_cut, .. } = round;
            // After a failure of the store, nothing may be remembered as stored.
            if let Err(error @ Error::Store(_)) = outcome {
                return Err(error);
            }
            self.report = mem::take(&mut self.report).merge(sender.finish(uploader, looks)?);
            if outcome.is_err() || !is_cut || (self.is_stopping)() {
                return outcome;
            }
        }
    }

    fn site(&self, folder: &RemoteFolder) -> Site {
        let account = self.address.account();
        Site {
            id: SourceId::of(format!("{account}/{}", folder.name()).as_bytes()),
            account: SourceId::of(account.as_bytes()),
            kind: Kind::Imap,
            folder: folder.path.clone(),
            path: None,
            top_depth: 0,
        }
    }
}

impl Round<'_, '_, '_> {
    fn all_folders(&mut self, session: &mut Session) -> Result<(), Error> {
        let folders = session.folders()?;
        let sites: Vec<_> = folders.iter().map(|folder| Arc::new(self.run.site(folder))).collect();
        let known = self.run.stamps.len();
        let ids: HashSet<SourceId> = sites.iter().map(|site| site.id).collect();
        self.run.stamps.retain(|id, _| ids.contains(id));
        let mut has_news = self.run.stamps.len() < known;

        for (folder, site) in folders.iter().zip(&sites) {
            match self.folder(session, folder, site) {
                Ok(was_read) => has_news |= was_read,
                Err(error @ Error::Imap(ImapError::Folder { .. })) => {
                    if self.run.failed.insert(site.id) {
                        self.splitter.uploader.fail(error);
                    }
                }
                Err(error) => return Err(error),
            }
            if self.is_cut || (self.run.is_stopping)() {
                return Ok(());
            }
        }
        // A follower with no news leaves the register unread.
        for site in sites.iter().filter(|_| has_news) {
            self.splitter.looks.at(site);
            if self.run.address.folder().is_none() {
                self.splitter.looks.add_whole_account(site.account);
            }
        }
        Ok(())
    }

    /// Returns whether it has changed, and so was read.
    fn folder(
        &mut self,
        session: &mut Session,
        remote: &RemoteFolder,
        site: &Arc<Site>,
    ) -> Result<bool, Error> {
        let stamp = session.stamp(remote)?;
        if self.run.stamps.get(&site.id) == Some(&stamp) {
            return Ok(false);
        }
        let (validity, listed) = session.list(remote)?;
        let mut uids = self.run.sender.register().uids(site.id);
        if mem::replace(&mut uids.validity, validity) != validity {
            uids.mails.clear();
        }
        uids.mails.retain(|uid, _| listed.contains_key(uid));
        self.forget_unstored(site, &mut uids)?;

        let placement =
            |flags: &Flags| Placement { folder: site.folder.clone(), flags: flags.clone() };
        for (uid, &id) in &uids.mails {
            self.splitter.looks.add(site, id, &[placement(&listed[uid])]);
        }
        let wanted: Vec<u32> =
            listed.keys().copied().filter(|uid| !uids.mails.contains_key(uid)).collect();
        let Self { run, splitter, end, is_cut } = self;
        let account = run.address.account();
        let mut goes_on = || {
            *is_cut = Instant::now() > *end || (run.is_stopping)();
            !*is_cut
        };
        let fetched = session.fetch(remote, &wanted, &mut goes_on, &mut |uid, received, mail| {
            let name = format!("{account}/{}/{uid}", site.folder);
            let mut input = Input::mail(&name, received, placement(&listed[&uid]));
            input.site = Some(site.clone());
            let (described, mut content) = input.describe(mail, &run.options)?;
            splitter.uploader.progress.tell(Event::Read(mail.len() as u64));
            let id =
                splitter.mail(&input, described.description, &mut content, None, |mark| mark)?;
            uids.mails.extend(id.map(|id| (uid, id)));
            Ok::<(), Error>(())
        });

        let look = splitter.looks.at(site);
        look.uids = Some(uids);
        if fetched.is_ok() && !*is_cut {
            look.stamp = Some(stamp.clone());
            run.stamps.insert(site.id, stamp);
        }
        fetched.map(|()| true)
    }

    /// Leaves out the UIDs of the mails that the store needs again, as after a restore, and counts
    /// the others.
    fn forget_unstored(&mut self, site: &Site, uids: &mut Uids) -> Result<(), Error> {
        let Run { sender, options, counted, report, .. } = &mut *self.run;
        let marks = uids.mails.values().map(|&id| mark_of(&sender.secret, id, options));
        let mut presences = sender.presence(marks)?.into_iter();
        let is_first_time = counted.insert(site.id);
        uids.mails.retain(|_, _| {
            let count = match presences.next() {
                Some(Presence::Stored) => &mut report.unchanged,
                Some(Presence::Deleted) if !options.again => &mut report.deleted,
                Some(Presence::Expired) if !options.again => &mut report.expired,
                _ => return false,
            };
            *count += u64::from(is_first_time);
            true
        });
        Ok(())
    }
}
