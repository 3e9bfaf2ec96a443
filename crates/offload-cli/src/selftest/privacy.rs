//! Keeping the names of the user and the machine out of a report that will be published.

use std::sync::LazyLock;

struct Names {
    home: String,
    users: Vec<String>,
    hosts: Vec<String>,
}

static NAMES: LazyLock<Names> = LazyLock::new(|| {
    let variable = |name| std::env::var(name).unwrap_or_default();
    let host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
    let (host, home) = (host.trim(), variable("HOME"));
    let home = home.trim_end_matches('/');
    Names {
        home: home.into(),
        users: vec![variable("USER"), variable("LOGNAME"), variable("SUDO_USER")],
        hosts: vec![host.into(), host.split('.').next().unwrap_or(host).into()],
    }
});

/// `text` with the home folder, the user's name in a path, and the machine's name replaced.
pub fn anonymous(text: &str) -> String {
    NAMES.replace_in(text)
}

impl Names {
    fn replace_in(&self, text: &str) -> String {
        let mut text = replace_word(text, &self.home, "~");
        for user in self.users.iter().filter(|user| !user.is_empty()) {
            // Outside a path, a name such as `user` or `amd` is more likely an ordinary word.
            text = replace_word(&text, &format!("/{user}"), "/USER");
        }
        (self.hosts.iter()).fold(text, |text, host| replace_word(&text, host, "HOST"))
    }
}

/// Replaces `word` wherever it is not a part of a longer one.
fn replace_word(text: &str, word: &str, replacement: &str) -> String {
    if word.is_empty() {
        return text.into();
    }
    let (mut replaced, mut copied) = (String::new(), 0);
    for (start, _) in text.match_indices(word) {
        let end = start + word.len();
        let continues_a_word = word.starts_with(char::is_alphanumeric)
            && text[..start].ends_with(char::is_alphanumeric);
        if !continues_a_word && !text[end..].starts_with(char::is_alphanumeric) {
            replaced += &text[copied..start];
            replaced += replacement;
            copied = end;
        }
    }
    replaced + &text[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_names_are_replaced() {
        let names = Names {
            home: "/home/al".into(),
            users: vec!["al".into(), String::new()],
            hosts: vec!["box.example".into(), "box".into()],
        };
        assert_eq!(
            names.replace_in("/home/al/rocm:/home/alice:/scratch/al [box:7] box.example boxes al"),
            "~/rocm:/home/alice:/scratch/USER [HOST:7] HOST boxes al"
        );
    }
}
