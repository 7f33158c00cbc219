//! Mail, which is one record however often it is found, and the folders that it is found in.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use peks_seal::{ContentId, MailHasher, Mark, Tap};
use peks_text::mbox::Mbox;
use peks_text::{Description, Format};

use super::Splitter;
use super::whole::Whole;
use crate::log::file::modified;
use crate::send::item::{Input, Origin, file_as_stored};
use crate::send::maildir::{self, Keywords};
use crate::send::register::{Kind, Site};
use crate::send::tree::Tree;
use crate::{Error, PutOptions, SenderSecret};

/// What all mail of one maildir has in common.
pub(super) struct OpenMaildir {
    path: PathBuf,
    site: Arc<Site>,
    keywords: Keywords,
}

/// The mark of a mail. One that is read another way is another record, since it has other words.
pub(in crate::send) fn mark_of(secret: &SenderSecret, id: ContentId, options: &PutOptions) -> Mark {
    let reading = (options.encoding.unwrap_or_default(), options.only_keywords);
    secret.marker("lattice-peks 2 mail", (id, reading)).mark()
}

impl Splitter<'_, '_> {
    /// Adds one mail, and returns what it is unless it is an event.
    ///
    /// The first release named a mail by its path. `former` makes that mark from the file's.
    pub(in crate::send) fn mail(
        &mut self,
        input: &Input,
        description: Description,
        content: &mut dyn Read,
        file: Option<&File>,
        former: impl FnOnce(Mark) -> Mark,
    ) -> Result<Option<ContentId>, Error> {
        let Some(origin) = &input.origin else {
            return self.document(description, content, None, file).map(|()| None);
        };
        let mut hasher = MailHasher::default();
        let mut content = Tap::new(content, |bytes: &[u8]| hasher.write_all(bytes));
        let whole = self.read_whole(description, &mut content, Some(origin), file)?;
        let id = hasher.finish().id;

        let mark = mark_of(&self.uploader.sender.secret, id, self.options);
        if let Origin::File(_) = origin {
            self.uploader.set_former_mark(mark, former(whole.mark));
        }
        if let Some(site) = &input.site {
            self.looks.add(site, id, &whole.description.placements);
        }
        self.add(Whole { mark, ..whole }, Some(origin))?;
        Ok(Some(id))
    }

    pub(super) fn mbox(
        &mut self,
        input: &Input,
        of_file: Description,
        content: &mut dyn Read,
    ) -> Result<(), Error> {
        let secret = &self.uploader.sender.secret;
        let mut input = input.clone();
        let mut stamp = None;
        if let Some(Origin::File(path)) = &input.origin {
            input.site = self.site(&input, path, Kind::Mbox);
            let on_disk = input.archive.as_ref().unwrap_or(path);
            stamp = Some(Vec::from_iter(on_disk.metadata().as_ref().map(modified)));
        }
        // In the first release, equal mails in one mbox were told apart by their count so far.
        let mut seen = HashMap::<Mark, u64>::new();
        let mut mbox = Mbox::new(content);
        while let Some(mut message) = mbox.next_message().map_err(Error::file(&of_file.name))? {
            let stored = message.stored().clone();
            if stored.is_expunged {
                self.uploader.report.expunged += 1;
                continue;
            }
            let mut description = of_file.clone();
            description.format = Format::Mail;
            if let Some(date) = message.date() {
                description.date = date;
                description.offset = None;
            }
            let own_folder = input.site.as_ref().map(|site| &site.folder[..]);
            file_as_stored(&mut description, stored, own_folder);
            self.mail(&input, description, &mut message, None, |mark| {
                let count = seen.entry(mark).and_modify(|count| *count += 1).or_default();
                secret.marker("lattice-peks 1 mbox mail", (mark, *count)).mark()
            })?;
        }
        if let Some(site) = &input.site {
            self.looks.at(site).stamp = stamp;
        }
        Ok(())
    }

    /// Notes that all mail of a maildir is about to be seen.
    pub(super) fn enter_maildir(&mut self, path: &Path) -> Result<(), Error> {
        let path = path.canonicalize().map_err(Error::file(path))?;
        if let Some(site) = self.open_maildir(&path).map(|open| open.site.clone()) {
            self.looks.at(&site).stamp = Some(maildir::stamp(&path));
        }
        Ok(())
    }

    /// Gives a file its folder and flags, if it lies in a maildir.
    pub(super) fn place_in_maildir(&mut self, input: &mut Input) {
        if let Some(open) = input.maildir.as_ref().and_then(|path| self.open_maildir(path)) {
            let flags = open.keywords.flags_of(input.file_name());
            input.place(open.site.clone(), flags);
        }
    }

    /// The same for a member of an archive, of which only the path is known.
    pub(super) fn place_member(&mut self, member: &mut Input) {
        let Some(Origin::File(path)) = &member.origin else { return };
        if let Some(site) =
            maildir::above(path).and_then(|above| self.site(member, above, Kind::Maildir))
        {
            let flags = Keywords::default().flags_of(member.file_name());
            member.place(site, flags);
        }
    }

    fn open_maildir(&mut self, path: &Path) -> Option<&OpenMaildir> {
        if self.maildir.as_ref().is_none_or(|open| open.path != path) {
            let site = self.settled(self.tree.as_ref()?.site(path, Kind::Maildir));
            self.maildir =
                Some(OpenMaildir { path: path.into(), site, keywords: Keywords::read(path) });
        }
        self.maildir.as_ref()
    }

    /// The site of the location at a path, in which an input lies.
    fn site(&self, input: &Input, path: &Path, kind: Kind) -> Option<Arc<Site>> {
        let of_archive = input.archive.as_deref().map(Tree::of_archive);
        Some(self.settled(of_archive.as_ref().or(self.tree.as_ref())?.site(path, kind)))
    }

    fn settled(&self, site: Site) -> Arc<Site> {
        Arc::new(self.uploader.sender.register().settled_site(site))
    }
}
