//! Putting a value that is no constant in place of a variable's address.

use super::Function;
use super::syntax::{inside, split, symbols, tokens};

impl Function {
    /// Replaces each symbol for which `value` has the name of a local value. A constant expression around
    /// it, such as `addrspacecast (ptr @tile to ptr)`, becomes an instruction whose name starts with `stem`.
    /// Those instructions are returned, and the function must begin with them.
    pub(crate) fn replace_symbols(
        &mut self,
        stem: &str,
        value: impl Fn(&str) -> Option<String>,
    ) -> Vec<String> {
        let mut uses = Uses {
            stem,
            value: &value,
            lines: Vec::new(),
        };
        self.replace_lines(|line| Some(vec![uses.replace(line)]));
        uses.lines
    }
}

struct Uses<'a> {
    stem: &'a str,
    value: &'a dyn Fn(&str) -> Option<String>,
    lines: Vec<String>,
}

impl Uses<'_> {
    fn has_use(&self, text: &str) -> bool {
        symbols(text).any(|symbol| (self.value)(symbol).is_some())
    }

    fn replace(&mut self, mut text: &str) -> String {
        let mut replaced = String::new();
        while let Some(token) = tokens(text).next().filter(|_| self.has_use(text)) {
            let expression =
                constant_expression(text).filter(|(_, operands)| self.has_use(operands));
            let mut length = token.len();
            if let Some((operation, operands)) = expression {
                length = operation.len() + operands.len();
                let operands = self.replace(inside(operands));
                let name = format!("{}.{}", self.stem, self.lines.len());
                self.lines.push(format!("  {name} = {operation}{operands}"));
                replaced += &name;
            } else if let Some(value) = token.strip_prefix('@').and_then(self.value) {
                replaced += &value;
            } else {
                replaced += token;
            }
            text = &text[length..];
        }
        replaced + text
    }
}

/// If `text` begins with a constant expression, returns its operation and its operands in their brackets.
fn constant_expression(text: &str) -> Option<(&str, &str)> {
    let operations = [
        "getelementptr",
        "addrspacecast",
        "ptrtoint",
        "inttoptr",
        "bitcast",
        "trunc",
        "add",
        "sub",
        "xor",
    ];
    let flags = ["inbounds", "nuw", "nsw", "nusw", " "];
    let mut tokens = tokens(text);
    let mut length = tokens
        .next()
        .filter(|first| operations.contains(first))?
        .len();
    length += tokens
        .take_while(|token| flags.contains(token))
        .map(str::len)
        .sum::<usize>();
    let (operation, rest) = text.split_at(length);
    let operands = split(split(rest, ',').first()?, ' ')
        .first()
        .copied()
        .filter(|word| word.starts_with('('))?;
    // The expression may be the last operand in further brackets, whose ends then follow it.
    let mut depth = 0_i32;
    let end = operands.find(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth == 0
    })?;
    Some((operation, &operands[..=end]))
}
