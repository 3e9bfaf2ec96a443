//! Aligned columns.

use crate::terminal::{FAINT, PLAIN, paint};
use crate::text;
use anstyle::Style;
use std::io::{self, Write};

/// One long cell must not push every row's next column off the screen.
const WIDEST: usize = 64;

#[derive(Clone, Copy)]
pub enum Align {
    Left,
    Right,
}

/// Rows of `N` cells, which may hold any text. Columns with no text are left out.
pub struct Table<const N: usize> {
    columns: [(&'static str, Align); N],
    rows: Vec<(Style, [String; N])>,
}

impl<const N: usize> Table<N> {
    /// A table with these headings. If all are empty, it has no heading row.
    pub fn new(columns: [(&'static str, Align); N]) -> Self {
        let rows = Vec::new();
        Self { columns, rows }
    }

    pub fn row(&mut self, cells: [&str; N]) {
        self.styled_row(PLAIN, cells);
    }

    pub fn styled_row(&mut self, style: Style, cells: [&str; N]) {
        self.rows.push((style, cells.map(text::escaped)));
    }

    pub fn write(&self, out: &mut impl Write, indent: &str) -> io::Result<()> {
        let heading = (FAINT, self.columns.map(|(name, _)| name.to_owned()));
        let widths: [Option<usize>; N] = std::array::from_fn(|column| {
            let lengths = self
                .rows
                .iter()
                .map(|(_, cells)| cells[column].chars().count());
            let widest = lengths.max().filter(|&widest| widest > 0)?;
            Some(widest.clamp(heading.1[column].len(), WIDEST))
        });
        for (style, cells) in [&heading].into_iter().chain(&self.rows) {
            let mut line = String::new();
            for ((cell, width), (_, align)) in cells.iter().zip(widths).zip(self.columns) {
                line += &match (width, align) {
                    (None, _) => continue,
                    (Some(width), Align::Left) => format!("{cell:<width$}  "),
                    (Some(width), Align::Right) => format!("{cell:>width$}  "),
                };
            }
            if !line.trim_end().is_empty() {
                writeln!(out, "{indent}{}", paint(*style, line.trim_end()))?;
            }
        }
        Ok(())
    }
}
