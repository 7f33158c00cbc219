//! Making again, from the log's files, the chunks that a store lacks.
//!
//! Each gets the id that it had, so it fills its gap exactly and doubles nothing.

use peks_seal::{Draft, Gap, Mark};

use super::entry::read_at;
use super::gap;
use super::journal::Piece;
use super::options::Notice;
use super::ship::Shipment;
use crate::log::file::{LogFile, if_readable};
use crate::place::IDS_A_CALL;
use crate::send::if_deleted;
use crate::send::upload::Uploader;
use crate::{Error, Report};

#[derive(Default)]
pub(super) struct Resent {
    pub(super) report: Report,
    /// The latest chunk that the store now has.
    pub(super) latest: Option<Mark>,
}

/// Compares the whole journal with the store, and stores what is missing.
pub(super) fn missing(shipment: &Shipment<'_>) -> Result<Resent, Error> {
    let Shipment { sender, spool, notify, again, .. } = *shipment;
    let Some(watched) = shipment.watched else {
        // A pipe's lines are in no file.
        return spool.mark_verified().map(|()| Resent::default());
    };
    let failed = Error::file(&watched.live);
    let journal = spool.journal();
    let checkpoint = spool.checkpoint()?;
    let last = checkpoint.as_ref().and_then(|latest| latest.chain.last());
    let mut known = checkpoint.map(|latest| latest.generations.open).unwrap_or_default();
    known.extend(journal.closed()?);
    let mut around = watched.rotations(known.iter().map(|known| &known.seen)).map_err(&failed)?;

    let mut progress = |_: crate::Event<'_>| {};
    let mut uploader = Uploader::new(sender, again, None, &mut progress);
    let mut lost_lines = 0;
    let mut last_lost: Option<Gap> = None;
    let mut latest = None;
    for serial in journal.serials()? {
        // Finding a generation may take a pass through a compressed file, so it waits until it is needed.
        let mut file = None;
        let mut pieces = journal.pieces(serial)?.peekable();
        while pieces.peek().is_some() {
            let batch = pieces.by_ref().take(IDS_A_CALL).collect::<Result<Vec<_>, _>>()?;
            let presences = sender.presence(batch.iter().map(|piece| piece.mark))?;
            for (piece, presence) in batch.iter().zip(presences) {
                if !presence.is_stored_by_put(if_deleted(again)) {
                    latest = later(latest, piece);
                    continue;
                }
                if file.is_none() {
                    let generation = known.iter().find(|known| known.serial == serial);
                    let located = generation.map(|generation| around.locate(&generation.seen));
                    file = Some(located.transpose().map_err(&failed)?.flatten());
                }
                let remade = match &mut file {
                    Some(Some((_, file))) => remake(shipment, piece, file).map_err(&failed)?,
                    _ => None,
                };
                match remade {
                    Some((mut draft, bytes)) => {
                        draft.has_more = Some(draft.mark) != last;
                        uploader.add(draft, bytes)?;
                        latest = later(latest, piece);
                    }
                    None => {
                        lost_lines += piece.lines;
                        last_lost = last_lost.filter(|gap| gap.bytes.start > piece.before.offset);
                        last_lost.get_or_insert_with(|| piece.before.gap(piece.len()));
                    }
                }
            }
        }
    }
    let report = uploader.finish()?;
    // A later chunk shows by its offset what is missing before it. Only a lost end needs a note.
    let is_at_end = |gap: &Gap| latest.is_none_or(|(offset, _)| offset < gap.bytes.start);
    if let Some(gap) = last_lost.filter(is_at_end) {
        sender.store.put_note(&gap::note(sender, gap), &sender.key)?;
    }
    if lost_lines > 0 {
        notify(Notice::Lost(lost_lines));
    }
    spool.mark_verified()?;
    Ok(Resent { report, latest: latest.map(|(_, mark)| mark) })
}

/// The later of a chunk, given by its offset in the log, and a piece. Generations may interleave.
fn later(latest: Option<(u64, Mark)>, piece: &Piece) -> Option<(u64, Mark)> {
    let offset = piece.before.offset;
    latest.filter(|(other, _)| *other > offset).or(Some((offset, piece.mark)))
}

/// The chunk, if the file still has exactly its bytes.
fn remake(
    shipment: &Shipment<'_>,
    piece: &Piece,
    file: &mut LogFile,
) -> std::io::Result<Option<(Draft, Vec<u8>)>> {
    let Some(bytes) = if_readable(piece.read_from(file))? else { return Ok(None) };
    let description = read_at(shipment.description, piece.date, piece.encoding);
    let draft = piece.before.clone().extend(&shipment.sender.secret, &description, &bytes);
    Ok((draft.mark == piece.mark).then_some((draft, bytes)))
}
