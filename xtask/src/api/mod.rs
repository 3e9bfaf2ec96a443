//! `cargo xtask api`: checks that the crates still offer all that the last release did.
//!
//! `tests/api/rust.txt` lists facts about the released API, one on each line, each after the path
//! that it is about. The same facts are worked out for the current crates, and none may be missing.
//! An addition only adds facts. What an addition can break is a fact too: the set of a trait's
//! required methods, and the set of variants or fields of a type that is not `non_exhaustive`.

mod docs;
mod facts;
mod render;

use crate::shell::{root, target_folder};
use crate::{install, released};
use anyhow::{Result, ensure};
use docs::Docs;
use std::collections::{BTreeSet, HashMap};
use std::fs;

const LISTING: &str = "tests/api/rust.txt";

#[derive(clap::Args)]
pub struct Options {
    /// Writes the listing afresh from the released commit.
    #[arg(long)]
    write: bool,
}

pub fn run(options: &Options) -> Result<()> {
    install::mpi()?;
    if options.write {
        let (release, target) = (released::checkout()?, target_folder("api-released")?);
        let facts = facts::of(&Docs::build(&release, &target, &BTreeSet::new())?);
        let lines: String = facts.into_iter().map(|fact| fact + "\n").collect();
        return Ok(fs::write(root().join(LISTING), lines)?);
    }
    let listing = fs::read_to_string(root().join(LISTING))?;
    let paths = listing.lines().map(path_of).collect();
    let current = facts::of(&Docs::build(root(), &target_folder("api")?, &paths)?);
    let lost = lost_facts(&listing, &current);
    for fact in &lost {
        println!("released: {fact}");
        let is_new = |now: &&String| {
            path_of(now) == path_of(fact) && !listing.lines().any(|old| old == *now)
        };
        for now in current.iter().filter(is_new) {
            println!("     now: {now}");
        }
    }
    ensure!(
        lost.is_empty(),
        "{} facts of {LISTING} no longer hold",
        lost.len()
    );
    println!("all {} facts of {LISTING} hold", listing.lines().count());
    Ok(())
}

fn path_of(fact: &str) -> &str {
    fact.split_once(": ").map_or(fact, |(path, _)| path)
}

/// Splits a fact into its claim, and the conditions under which that holds.
fn split(fact: &str) -> (&str, BTreeSet<&str>) {
    match fact.split_once(render::IF) {
        Some((claim, conditions)) => (claim, conditions.split(render::AND).collect()),
        None => (fact, BTreeSet::new()),
    }
}

/// The facts of `listing` that `current` lacks. A claim may come to need fewer conditions.
fn lost_facts<'a>(listing: &'a str, current: &BTreeSet<String>) -> Vec<&'a str> {
    let mut claims: HashMap<&str, Vec<BTreeSet<&str>>> = HashMap::new();
    for (claim, conditions) in current.iter().map(|fact| split(fact)) {
        claims.entry(claim).or_default().push(conditions);
    }
    let is_lost = |fact: &&str| {
        let (claim, released) = split(fact);
        !claims
            .get(claim)
            .is_some_and(|now| now.iter().any(|now| now.is_subset(&released)))
    };
    listing.lines().filter(is_lost).collect()
}

#[cfg(test)]
mod tests;
