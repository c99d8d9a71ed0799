//! One package's pieces, in groups of which an edit replaces few.

use ingot_link::resident::{Group, Key, Piece};

/// Stands for the task of a constant, which follows from its name.
pub(crate) const NO_TASK: u32 = u32::MAX;
const MEAN_GROUP_SIZE: usize = 128;

/// Each piece comes with the number of the task that made it.
#[derive(Clone, Default)]
pub(crate) struct Pieces {
    /// By the first bits of the keys.
    shards: Vec<Shard>,
    len: usize,
}

/// In order of key.
#[derive(Clone, Default)]
struct Shard {
    pieces: Group,
    tasks: Vec<u32>,
}

impl Shard {
    fn new(mut held: Vec<(Piece, u32)>) -> Self {
        held.sort_by_key(|(piece, task)| (piece.key(), *task));
        // The functions of one task may have the same masks.
        held.dedup();
        Self { tasks: held.iter().map(|it| it.1).collect(), pieces: held.into_iter().map(|it| it.0).collect() }
    }

    fn iter(&self) -> impl Iterator<Item = (&Piece, u32)> {
        self.pieces.iter().zip(self.tasks.iter().copied())
    }
}

fn shard_of(key: Key, count: usize) -> usize {
    ((u128::from(key.number()) * count as u128) >> 64) as usize
}

impl Pieces {
    pub(crate) fn new(held: Vec<(Piece, u32)>) -> Self {
        let count = held.len().div_ceil(MEAN_GROUP_SIZE);
        let mut shards = vec![Vec::new(); count];
        for it in held {
            shards[shard_of(it.0.key(), count)].push(it);
        }
        let shards: Vec<Shard> = shards.into_iter().map(Shard::new).collect();
        Self { len: shards.iter().map(|shard| shard.tasks.len()).sum(), shards }
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn groups(&self) -> impl Iterator<Item = &Group> {
        self.shards.iter().map(|shard| &shard.pieces)
    }

    /// In order of key.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (&Piece, u32)> {
        self.shards.iter().flat_map(Shard::iter)
    }

    pub(crate) fn get(&self, key: Key) -> impl Iterator<Item = (&Piece, u32)> {
        self.shards.get(shard_of(key, self.shards.len())).into_iter().flat_map(move |Shard { pieces, tasks }| {
            let start = pieces.partition_point(|piece| piece.key() < key);
            pieces[start..].iter().zip(tasks[start..].iter().copied()).take_while(move |it| it.0.key() == key)
        })
    }

    /// A piece that comes back as it was stays where it is.
    pub(crate) fn replace(&mut self, mut removed: Vec<(Key, u32)>, mut added: Vec<(Piece, u32)>) {
        let mut kept: Vec<(Key, u32)> = Vec::new();
        added.retain(|(piece, task)| {
            let is_there = self.get(piece.key()).any(|old| old == (piece, *task));
            kept.extend(is_there.then(|| (piece.key(), *task)));
            !is_there
        });
        kept.sort_unstable();
        removed.retain(|it| kept.binary_search(it).is_err());
        removed.sort_unstable();
        let stays = |(piece, task): &(&Piece, u32)| removed.binary_search(&(piece.key(), *task)).is_err();
        let owned = |(piece, task): (&Piece, u32)| (piece.clone(), task);
        let count = self.shards.len();
        if self.len + added.len() > 4 * MEAN_GROUP_SIZE * count {
            added.extend(self.iter().filter(stays).map(owned));
            *self = Self::new(added);
            return;
        }
        let mut changed: rustc_hash::FxHashMap<usize, Vec<(Piece, u32)>> =
            removed.iter().map(|&(key, _)| (shard_of(key, count), Vec::new())).collect();
        for it in added {
            changed.entry(shard_of(it.0.key(), count)).or_default().push(it);
        }
        for (number, mut held) in changed {
            held.extend(self.shards[number].iter().filter(stays).map(owned));
            let old = std::mem::replace(&mut self.shards[number], Shard::new(held));
            self.len = self.len + self.shards[number].tasks.len() - old.tasks.len();
        }
    }
}
