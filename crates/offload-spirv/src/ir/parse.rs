//! Reads the text form that `print` writes, for tests.
