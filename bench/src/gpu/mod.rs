pub mod faces;
mod launches;
pub mod paired;
mod rows;
pub mod sweep;
pub mod table;
