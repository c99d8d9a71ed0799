//! Respells what is said of an inlined callee in the names of its caller.

use ingot_syntax::{Expr, Node, NodeId, Spec, Stmt};
use rustc_hash::FxHashMap;

use crate::explain::excerpt::{Excerpt, FARTHEST};

/// What stands for each of a callee's variables at one call.
pub(crate) struct Renaming {
    callee: String,
    /// With whether the text is an operation, which may need parentheses.
    names: FxHashMap<String, (String, bool)>,
}

fn is_in_name(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

impl Renaming {
    /// `None` unless the node is a call that fits the callee's parameters.
    pub(crate) fn at(caller: Excerpt, call: NodeId, callee: Excerpt) -> Option<Self> {
        let (Node::Expr(Expr::Call { callee: called, args, spread }), header) =
            (caller.tree.node(call), callee.tree.func()?)
        else {
            return None;
        };
        let params: Vec<NodeId> = header.receiver.iter().chain(callee.tree.signature(header.ty).0).copied().collect();
        let mut args = caller.tree[args].to_vec();
        let is_variadic = params.last().is_some_and(|&it| callee.quote(callee.tree.field(it).ty).starts_with("..."));
        if let Node::Expr(Expr::Selector { base, .. }) = caller.tree.node(caller.tree.unparen(called))
            && header.receiver.is_some()
            && (is_variadic || args.len() < params.len())
        {
            args.insert(0, base);
        }
        if is_variadic && !spread {
            args.truncate(params.len() - 1);
        } else if args.len() != params.len() {
            return None;
        }

        let (own, mut names) = (callee.quote(header.name), FxHashMap::default());
        let declares = |&node: &NodeId| {
            matches!(
                callee.tree.node(node),
                Node::Stmt(Stmt::Assign { define: true, .. } | Stmt::Range { define: true, .. })
                    | Node::Spec(Spec::Var { .. })
            )
        };
        let locals = callee.all().take(FARTHEST as usize).filter(declares).flat_map(|node| callee.targets(node));
        let fields =
            params.iter().chain(callee.tree.signature(header.ty).1).filter_map(|&it| callee.tree.field(it).name);
        for name in locals.chain(fields).map(|node| callee.quote(node)).filter(|name| name != "_") {
            names.insert(name.clone(), (format!("{own}·{name}"), false));
        }
        for (&param, &arg) in params.iter().zip(&args) {
            let Some(name) = callee.tree.field(param).name.map(|name| callee.quote(name)) else { continue };
            if !callee.assigns(header.body?, &name) {
                let is_operation =
                    matches!(caller.tree.node(arg), Node::Expr(Expr::Binary { .. } | Expr::Unary { .. }));
                names.insert(name, (caller.quote(arg), is_operation));
            }
        }
        Some(Self { callee: own, names })
    }

    /// Respells the code in a message and its reasons, which backticks enclose.
    pub(crate) fn apply(&self, message: &mut String, reasons: &mut Vec<String>) {
        for text in reasons.iter_mut().chain([&mut *message]) {
            let parts = text.split('`').enumerate().map(|(at, it)| if at % 2 == 1 { self.code(it) } else { it.into() });
            *text = parts.collect::<Vec<String>>().join("`");
        }
        let own = format!("{}·", self.callee);
        if reasons.iter().chain([&*message]).any(|text| text.contains(&own)) {
            reasons.push(format!("a name after {own} is a variable of {}'s own", self.callee));
        }
    }

    fn code(&self, code: &str) -> String {
        let (mut out, mut rest) = (String::new(), code);
        while let Some(first) = rest.chars().next() {
            let length = rest.find(|letter| !is_in_name(letter)).unwrap_or(rest.len()).max(first.len_utf8());
            let (word, after) = rest.split_at(length);
            let is_enclosed = (out.is_empty() || out.ends_with(['[', '(', ':']) || out.ends_with("< "))
                && (after.is_empty() || [")", "]", ":", " <", " >="].iter().any(|end| after.starts_with(end)));
            match self.names.get(word).filter(|_| !out.ends_with(['.', '·']) && !after.starts_with('·')) {
                Some((text, true)) if !is_enclosed => out.extend(["(", text, ")"]),
                Some((text, _)) => out += text,
                None => out += word,
            }
            rest = after;
        }
        out
    }
}
