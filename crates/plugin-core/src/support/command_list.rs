use crate::backend::Command;
use bytemuck::{Pod, Zeroable};

/// The unit in which commands' data is stored. It is aligned for any argument of a kernel.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

/// Commands in order, each with its own copy of the bytes that it borrowed.
///
/// A back end keeps work in one until a thread of its own runs it. Each command's
/// [data](Command::data) starts at a multiple of 64 bytes, and is padded with zeros to the next.
#[derive(Clone, Debug, Default)]
pub struct CommandList {
    entries: Vec<Entry>,
    lines: Vec<CacheLine>,
}

#[derive(Clone, Debug)]
struct Entry {
    /// Its data is empty here, and is put back when the command is read.
    command: Command<'static>,
    first_line: usize,
    bytes: usize,
}

fn lines_for(bytes: usize) -> usize {
    bytes.div_ceil(size_of::<CacheLine>())
}

impl CommandList {
    /// A list that takes `commands`, with `data_bytes` of padded data in all, before it allocates.
    pub fn with_capacity(commands: usize, data_bytes: usize) -> Self {
        Self {
            entries: Vec::with_capacity(commands),
            lines: Vec::with_capacity(lines_for(data_bytes)),
        }
    }

    /// The number of commands.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether it has no commands.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Whether `command` can be added without an allocation.
    #[inline]
    pub fn has_room_for(&self, command: &Command<'_>) -> bool {
        self.entries.len() < self.entries.capacity()
            && lines_for(command.data().len()) <= self.lines.capacity() - self.lines.len()
    }

    /// Adds a copy of `command` at the end.
    #[inline]
    pub fn push(&mut self, command: &Command<'_>) {
        let (data, first_line) = (command.data(), self.lines.len());
        let end = first_line + lines_for(data.len());
        self.lines.resize(end, CacheLine::zeroed());
        bytemuck::cast_slice_mut(&mut self.lines[first_line..])[..data.len()].copy_from_slice(data);
        self.entries.push(Entry {
            command: command.with_data(&[]),
            first_line,
            bytes: data.len(),
        });
    }

    /// The command at `index`.
    #[inline]
    pub fn get(&self, index: usize) -> Option<Command<'_>> {
        self.entries.get(index).map(|entry| self.read(entry))
    }

    /// The data of the command at `index`, to change in place.
    pub fn data_mut(&mut self, index: usize) -> Option<&mut [u8]> {
        let entry = self.entries.get(index)?;
        Some(&mut bytemuck::cast_slice_mut(&mut self.lines[entry.first_line..])[..entry.bytes])
    }

    /// Puts `command` in the place of the one at `index`. It returns `false` and changes nothing
    /// unless there is one, with as much data.
    pub fn replace(&mut self, index: usize, command: &Command<'_>) -> bool {
        let data = command.data();
        let Some(stored) = self.data_mut(index).filter(|it| it.len() == data.len()) else {
            return false;
        };
        stored.copy_from_slice(data);
        self.entries[index].command = command.with_data(&[]);
        true
    }

    /// The commands in order.
    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Command<'_>> {
        self.entries.iter().map(|entry| self.read(entry))
    }

    /// Removes every command, and keeps the memory.
    pub fn clear(&mut self) {
        self.entries.clear();
        self.lines.clear();
    }

    #[inline]
    fn read(&self, entry: &Entry) -> Command<'_> {
        let padded: &[u8] = bytemuck::cast_slice(&self.lines[entry.first_line..]);
        entry.command.with_data(&padded[..entry.bytes])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::{KernelHandle, Launch};

    #[test]
    fn each_command_keeps_its_own_aligned_data() {
        let blocks: [Vec<u8>; 4] = [vec![1; 3], vec![], vec![2; 64], vec![3; 65]];
        let mut list = CommandList::default();
        for block in &blocks {
            let launch = Launch::new(KernelHandle(0), [1; 3], [1; 3], block);
            list.push(&Command::Launch(launch));
        }
        list.data_mut(2).unwrap().fill(9);
        let stored: Vec<&[u8]> = list.iter().map(|command| command.data()).collect();
        assert_eq!(stored, [&[1; 3][..], &[], &[9; 64], &[3; 65]]);
        assert!(stored.iter().all(|data| data.as_ptr().addr() % 64 == 0));
    }
}
