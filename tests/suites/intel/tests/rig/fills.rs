//! Which fills the driver gets, and what they leave behind in it.

use offload::Result;
use offload_suite_intel::{gpu, isolated, rig};

#[test]
fn the_driver_gets_only_the_fills_that_it_takes() {
    fn driver_fills<const N: usize>(queue: &offload::Queue) -> Result<bool> {
        let pattern: [u8; N] = std::array::from_fn(|index| index as u8 + 1);
        let (mut buffer, before) = (
            queue.device().alloc(100)?,
            rig::calls("zeCommandListAppendMemoryFill"),
        );
        queue.fill(&mut buffer, pattern)?;
        assert_eq!(queue.download(&buffer)?, [pattern; 100]);
        Ok(rig::calls("zeCommandListAppendMemoryFill") > before)
    }
    isolated(&[], || {
        let queue = gpu().queue()?;
        assert!(
            driver_fills::<1>(&queue)? && driver_fills::<2>(&queue)? && driver_fills::<16>(&queue)?
        );
        assert!(
            !driver_fills::<3>(&queue)?
                && !driver_fills::<12>(&queue)?
                && !driver_fills::<32>(&queue)?
        );
        let mut halves = queue.zeros::<u16>(4)?;
        queue.fill(halves.slice_mut(1..3)?, 0x102)?;
        assert_eq!(queue.download(&halves)?, [0, 0x102, 0x102, 0]);
        Ok(())
    });
}

#[test]
fn a_fill_may_start_between_two_multiples_of_its_pattern() {
    isolated(&[], || {
        let queue = gpu().queue()?;
        let mut words = queue.zeros::<u32>(6)?;
        queue.fill(words.slice_mut(1..5)?.cast::<[u32; 2]>()?, [1, 2])?;
        assert_eq!(queue.download(&words)?, [0, 1, 2, 1, 2, 0]);
        Ok(())
    });
}

/// Fills in a loop that waits only for events, at which the driver releases no pattern.
fn expect_patterns_to_stay_below(limit: usize) -> Result<()> {
    let queue = gpu().queue()?;
    let mut words = queue.device().alloc::<u32>(25)?;
    for round in 1..=200 {
        queue.fill(&mut words, round)?;
        queue.record()?.wait()?;
        assert!(rig::kept_patterns() < limit, "in round {round}");
    }
    assert_eq!(queue.download(&words)?, [200; 25]);
    Ok(())
}

#[test]
fn a_loop_of_fills_leaves_few_patterns_in_the_driver() {
    isolated(&[], || expect_patterns_to_stay_below(50));
}

#[test]
fn a_driver_that_never_releases_a_pattern_gets_none() {
    let release_25_22 = [("ZE_RIG_BUILD", "33944")];
    isolated(&release_25_22, || expect_patterns_to_stay_below(1));
}

on_both_drivers!(zeros_are_one_fill_that_leaves_nothing);

fn zeros_are_one_fill_that_leaves_nothing() -> Result<()> {
    let queue = gpu().queue()?;
    let zeros = queue.zeros::<f32>(25)?;
    assert_eq!(rig::kept_patterns(), 0);
    assert_eq!(rig::calls("zeCommandListAppendMemoryFill"), 1);
    assert_eq!(queue.download(&zeros)?, [0.0; 25]);
    Ok(())
}
