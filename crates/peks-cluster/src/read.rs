//! Reading a record from its stream.

use std::io::{self, Read};
use std::vec;

use bytes::{Buf, Bytes};
use peks_record::{RecordReader, Searchable};
use peks_store::Error;
use tokio::task::spawn_blocking;

use crate::Cluster;
use crate::change::{Name, Revision};
use crate::log::position;

impl Cluster {
    /// Streams a record. If a piece is gone, it fails with [`Error::NotFound`], unless a later
    /// revision has taken its place.
    pub(crate) fn read(&self, name: Name, revision: Revision) -> impl Read + Send + use<> {
        let pieces = Pieces {
            cluster: self.clone(),
            name,
            revision: revision.position,
            positions: revision.content.pieces.into_iter(),
            piece: Bytes::new(),
        };
        pieces.chain(io::Cursor::new(revision.content.tail))
    }

    /// The latest revision of a record, and all of it but its body. The body comes first in a
    /// record, so this reads through it.
    pub(crate) async fn latest(&self, name: Name) -> Result<Option<(Revision, Searchable)>, Error> {
        let shard = self.shard_of(name.1);
        let mut last = shard.last(name).await?;
        while let Some(revision) = Revision::of(&last)? {
            let bytes = self.read(name, revision.clone());
            let record = spawn_blocking(|| RecordReader::new(bytes)?.finish());
            let error = match record.await.map_err(io::Error::from)? {
                Ok(record) => return Ok(Some((revision, record))),
                Err(error) => Error::from(error),
            };
            // Its pieces may have been erased for a later change, and then that one counts.
            last = shard.last(name).await?;
            if position(&last) == revision.position {
                return Err(if is_damage(&error) { damaged(name) } else { error });
            }
        }
        Ok(None)
    }
}

/// Whether a failure to read a record's latest revision means that the stream has lost some of it.
pub(crate) fn is_damage(error: &Error) -> bool {
    matches!(error, Error::NotFound(_) | Error::Invalid(_))
}

fn damaged((_, id): Name) -> Error {
    Error::Broken(format!(
        "record {id} is damaged; `peks rm --unreadable` it, and `peks put --again` the original"
    ))
}

struct Pieces {
    cluster: Cluster,
    name: Name,
    /// The position of the message that lists them.
    revision: u64,
    positions: vec::IntoIter<u64>,
    piece: Bytes,
}

impl Pieces {
    async fn fetch(&self, position: u64) -> Result<Bytes, Error> {
        let (_, id) = self.name;
        let shard = self.cluster.shard_of(id);
        if let Some(message) = shard.log.get(position).await? {
            return Ok(message.payload);
        }
        // A reader must not take a record that was replaced for one that was deleted.
        match Revision::of(&shard.last(self.name).await?)? {
            Some(latest) if latest.position != self.revision => Err(Error::Unavailable(format!(
                "record {id} was replaced while it was read; try again"
            ))),
            _ => Err(Error::NotFound(id)),
        }
    }
}

impl Read for Pieces {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // A position is used up only once it is fetched, so that a failure never skips a piece.
        while self.piece.is_empty()
            && let Some(&position) = self.positions.as_slice().first()
        {
            self.piece = self.cluster.wait(self.fetch(position))?;
            self.positions.next();
        }
        (&mut self.piece).reader().read(buffer)
    }
}
