//! The figures that the processes of a table report.

use crate::measure::median;
use anyhow::{Context, Result};

/// For each row, in the order of their first appearance, the figures of each column.
pub struct Samples {
    columns: usize,
    rows: Vec<(String, Vec<Vec<f64>>)>,
}

impl Samples {
    pub fn new(columns: usize) -> Self {
        let rows = Vec::new();
        Self { columns, rows }
    }

    pub fn add(&mut self, row: &str, column: usize, value: f64) {
        let known = self.rows.iter().position(|(name, _)| name == row);
        let index = known.unwrap_or_else(|| {
            self.rows.push((row.into(), vec![Vec::new(); self.columns]));
            self.rows.len() - 1
        });
        self.rows[index].1[column].push(value);
    }

    /// Adds a line in the form that [`report`](crate::measure::report) prints.
    pub fn add_line(&mut self, column: usize, line: &str) -> Result<()> {
        let malformed = || format!("{line:?} is not a row's name, a tab and a number");
        let (row, value) = line.split_once('\t').with_context(malformed)?;
        self.add(row, column, value.parse().with_context(malformed)?);
        Ok(())
    }

    /// Each row's name, with the median of each column that has figures for it.
    pub fn medians(self) -> impl Iterator<Item = (String, Vec<Option<f64>>)> {
        let cell = |all: Vec<f64>| (!all.is_empty()).then(|| median(all));
        (self.rows.into_iter())
            .map(move |(name, columns)| (name, columns.into_iter().map(cell).collect()))
    }
}

/// A figure as the tables show it.
pub fn shown(value: f64) -> String {
    format!("{value:.*}", if value < 100.0 { 2 } else { 0 })
}
