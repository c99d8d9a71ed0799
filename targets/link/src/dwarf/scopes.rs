//! Sorts a function's code into a tree of scopes and inlined calls.

use std::ops::Range;

use ingot_ssa::Pos;
use ingot_ssa::debug::Outline;
use ingot_targets::Code;
use rustc_hash::FxHashMap;

/// A scope of a frame's outline, or with none the frame itself.
pub(super) type Name = (u32, Option<usize>);

pub(super) struct Node {
    pub name: Name,
    pub ranges: Vec<Range<u32>>,
    pub children: Vec<usize>,
    outer: Option<usize>,
}

/// The function itself comes first. What has no code is left out.
pub(super) fn tree(code: &Code, end: u32, outlines: &[Outline]) -> Vec<Node> {
    let mut builder = Builder { code, outlines, nodes: Vec::new(), numbers: FxHashMap::default() };
    builder.node((0, None));
    let mut positions = code.positions().take_while(|&(offset, _)| offset < end).peekable();
    while let Some((start, pos)) = positions.next() {
        let end = positions.peek().map_or(end, |next| next.0);
        let mut around = Some(builder.node(builder.innermost(pos)));
        while let Some(Node { ranges, outer, .. }) = around.map(|number| &mut builder.nodes[number]) {
            match ranges.last_mut() {
                Some(last) if last.end == start => last.end = end,
                _ => ranges.push(start..end),
            }
            around = *outer;
        }
    }
    builder.nodes
}

struct Builder<'a> {
    code: &'a Code,
    outlines: &'a [Outline],
    nodes: Vec<Node>,
    numbers: FxHashMap<Name, usize>,
}

impl Builder<'_> {
    fn innermost(&self, Pos { node, frame }: Pos) -> Name {
        (frame, self.outlines[frame as usize].scopes.iter().rposition(|scope| scope.nodes.contains(&node)))
    }

    fn node(&mut self, name: Name) -> usize {
        if let Some(&known) = self.numbers.get(&name) {
            return known;
        }
        let outer = match name {
            (0, None) => None,
            (frame, None) => Some(self.innermost(self.code.inlined[frame as usize - 1].call)),
            (frame, Some(scope)) => Some((frame, self.outlines[frame as usize].scopes[scope].outer)),
        };
        let (outer, number) = (outer.map(|outer| self.node(outer)), self.nodes.len());
        outer.inspect(|&outer| self.nodes[outer].children.push(number));
        self.nodes.push(Node { name, ranges: Vec::new(), children: Vec::new(), outer });
        self.numbers.insert(name, number);
        number
    }
}
