//! Text that comes from a file or a driver.

/// `text`, with every character that a terminal would obey or hide spelled out as an escape.
/// The characters in `kept`, such as a log's line breaks, stay as they are.
pub fn escaped(text: &str, kept: &[char]) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        // `escape_debug` would also change quotes and backslashes, which are harmless.
        if matches!(character, ' '..='~') || kept.contains(&character) {
            shown.push(character);
        } else {
            shown.extend(character.escape_debug());
        }
    }
    shown
}

/// The text in a driver's buffer, trimmed and [escaped] but with its line breaks.
/// A NUL ends it, unless it fills the buffer.
pub fn from_driver(buffer: &[u8]) -> String {
    let bytes = buffer.split(|&byte| byte == 0).next().unwrap_or_default();
    let text = String::from_utf8_lossy(bytes).replace("\r\n", "\n");
    escaped(text.trim(), &['\n'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_could_mislead_is_escaped() {
        let text = "é \"a\\b\"\x1b[2J\u{202e}\t\n";
        assert_eq!(escaped(text, &[]), r#"é "a\b"\u{1b}[2J\u{202e}\t\n"#);
        assert_eq!(escaped("a\tb\n", &['\n']), "a\\tb\n");
    }

    #[test]
    fn a_drivers_text_ends_at_a_nul_or_with_its_buffer() {
        assert_eq!(from_driver(b"a\x1b[2J\r\nb\n\0stale"), "a\\u{1b}[2J\nb");
        assert_eq!(from_driver(b" full"), "full");
    }
}
