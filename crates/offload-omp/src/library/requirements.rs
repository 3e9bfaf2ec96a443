//! What `#pragma omp requires` asks of devices.

use plugin_core::{Result, error};

const UNIFIED_SHARED_MEMORY: u32 = 0x8;
/// The clauses that OpenMP wants in all of a program's source files, or in none.
const SHARED_CLAUSES: [(u32, &str); 3] = [
    (0x2, "reverse_offload"),
    (0x4, "unified_address"),
    (UNIFIED_SHARED_MEMORY, "unified_shared_memory"),
];

/// A library's clauses. Compilers record nothing for a source file without the directive, so such a
/// file agrees with every other.
#[derive(Clone, Copy, Debug, Default)]
pub struct Requirements(Option<u32>);

impl Requirements {
    /// Those of a library whose source files state these bits.
    pub fn of(files: impl IntoIterator<Item = u32>) -> Result<Self> {
        files
            .into_iter()
            .try_fold(Self::default(), |earlier, bits| {
                let stated = Self(Some(bits));
                (stated.check_against(earlier, "another of its source files")).map(|()| stated)
            })
    }

    pub fn has_unified_memory(self) -> bool {
        self.0.is_some_and(|bits| bits & UNIFIED_SHARED_MEMORY != 0)
    }

    /// Fails if they contradict those of `other`, which is called `name`.
    pub fn check_against(self, other: Self, name: &str) -> Result<()> {
        let (Some(ours), Some(theirs)) = (self.0, other.0) else {
            return Ok(());
        };
        match SHARED_CLAUSES
            .iter()
            .find(|(bit, _)| (ours ^ theirs) & bit != 0)
        {
            Some((bit, clause)) => Err(error!(
                InvalidArgument,
                "`#pragma omp requires {clause}` is not used consistently: {}; \
                 put it into every source file that has device code, or into none",
                match ours & bit {
                    0 => format!("{name} has it, and this one does not"),
                    _ => format!("this one has it, and {name} does not"),
                }
            )),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_clauses_that_concern_the_whole_program_must_agree() {
        const DYNAMIC_ALLOCATORS: u32 = 0x10;
        let unified = Requirements::of([8, 8 | DYNAMIC_ALLOCATORS]).unwrap();
        assert!(unified.has_unified_memory());
        let silent = Requirements::of([]).unwrap();
        assert!(!silent.has_unified_memory());
        assert!(silent.check_against(unified, "`a`").is_ok());

        let refusal = Requirements::of([8, 12]).unwrap_err().to_string();
        assert!(
            refusal.contains("requires unified_address` is not used"),
            "{refusal}"
        );
        let other = Requirements::of([DYNAMIC_ALLOCATORS]).unwrap();
        let refusal = other.check_against(unified, "`a`").unwrap_err().to_string();
        assert!(
            refusal.contains("`a` has it, and this one does not"),
            "{refusal}"
        );
    }
}
