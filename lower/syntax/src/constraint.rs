//! The expression of a `//go:build` line.

/// An operand or an operator. They stand in postfix order, so that no depth of parentheses needs recursion.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Step<'a> {
    Tag(&'a str),
    Not,
    And,
    Or,
}

#[derive(Clone, Debug)]
pub struct Constraint<'a> {
    steps: Vec<Step<'a>>,
}

impl<'a> Constraint<'a> {
    /// `expression` is what follows `//go:build`. `None` if it is malformed.
    pub fn parse(expression: &'a str) -> Option<Self> {
        let mut steps = Vec::new();
        // The operators whose last operand is still being read, with `None` for each open parenthesis.
        let mut pending: Vec<Option<Step>> = Vec::new();
        let mut wants_operand = true;
        for token in tokens(expression) {
            match (token, wants_operand) {
                ("!", true) if pending.last() != Some(&Some(Step::Not)) => pending.push(Some(Step::Not)),
                ("(", true) => pending.push(None),
                (tag, true) if tag.starts_with(is_in_tag) => {
                    steps.push(Step::Tag(tag));
                    wants_operand = false;
                }
                ("&&" | "||" | ")", false) => {
                    let is_complete =
                        |step: &mut Option<Step>| step.is_some_and(|step| step != Step::Or || token != "&&");
                    while let Some(step) = pending.pop_if(is_complete) {
                        steps.extend(step);
                    }
                    if token == ")" {
                        pending.pop()?;
                    } else {
                        pending.push(Some(if token == "&&" { Step::And } else { Step::Or }));
                        wants_operand = true;
                    }
                }
                _ => return None,
            }
        }
        for step in pending.into_iter().rev() {
            steps.push(step?);
        }
        (!wants_operand).then_some(Self { steps })
    }

    pub fn holds(&self, is_set: impl Fn(&str) -> bool) -> bool {
        self.fold(is_set, |value| !value, |left, right| left && right)
    }

    /// The least `N` such that the constraint can hold for `go1.N`, if it demands one.
    pub(crate) fn least_version(&self) -> Option<u32> {
        // What it takes for a part to hold, and what it takes for it to fail.
        let (to_hold, _) = self.fold(
            |tag| (tag.strip_prefix("go1.").and_then(|minor| minor.parse().ok()), None),
            |(to_hold, to_fail)| (to_fail, to_hold),
            |left, right| (left.0.max(right.0), left.1.min(right.1)),
        );
        to_hold
    }

    fn fold<T>(&self, tag: impl Fn(&str) -> T, not: impl Fn(T) -> T, and: impl Fn(T, T) -> T) -> T {
        let mut values = Vec::new();
        let pop = |values: &mut Vec<T>| values.pop().expect("parsing has counted the operands");
        for &step in &self.steps {
            let value = match step {
                Step::Tag(name) => tag(name),
                Step::Not => not(pop(&mut values)),
                Step::And => and(pop(&mut values), pop(&mut values)),
                Step::Or => not(and(not(pop(&mut values)), not(pop(&mut values)))),
            };
            values.push(value);
        }
        pop(&mut values)
    }
}

fn is_in_tag(letter: char) -> bool {
    letter.is_alphanumeric() || matches!(letter, '_' | '.')
}

fn tokens(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        let len = match rest.chars().next()? {
            first if is_in_tag(first) => rest.find(|letter| !is_in_tag(letter)).unwrap_or(rest.len()),
            _ if rest.starts_with("&&") || rest.starts_with("||") => 2,
            first => first.len_utf8(),
        };
        let token;
        (token, rest) = rest.split_at(len);
        Some(token)
    })
}
