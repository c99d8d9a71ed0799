//! Runs a rule's expressions on the values that stand for its pattern's nodes.

use ingot_ssa::checked::Expr;

use super::Case;
use crate::symbolic::{Id, Item, Run};
use crate::term::Term;

impl Case<'_> {
    pub(super) fn word(&mut self, expr: &Expr, nodes: &[Id]) -> Run<Term> {
        match self.evaluate(expr, nodes)? {
            Item::Word(word) => Ok(word),
            _ => unreachable!("rules are type-checked"),
        }
    }

    pub(super) fn truth(&mut self, expr: &Expr, nodes: &[Id]) -> Run<Term> {
        let word = self.word(expr, nodes)?;
        Ok(self.state.terms.is_set(word))
    }

    pub(super) fn evaluate(&mut self, expr: &Expr, nodes: &[Id]) -> Run<Item> {
        let id = |node: u8| nodes[usize::from(node)];
        let word = match *expr {
            Expr::Constant(datum) => return Ok(self.state.of_datum(datum)),
            Expr::Node(node) => return Ok(Item::Value(id(node))),
            Expr::TypeOf(node) => return Ok(Item::Type(self.state[id(node)].ty)),
            Expr::AuxOf(node) => self.state[id(node)].aux,
            Expr::ImmOf(node) => self.state.pinned(self.state[id(node)].imm),
            Expr::FirstImmOf(node) | Expr::SecondImmOf(node) => {
                let from = if matches!(expr, Expr::FirstImmOf(_)) { 0 } else { 32 };
                let half = self.state.terms.extract(self.state.values[id(node).0].imm, from, 32);
                self.state.terms.sext(half, 64)
            }
            Expr::Arithmetic(mark, _, ref sides) | Expr::Compare(mark, _, ref sides) => {
                let sides = [self.word(&sides[0], nodes)?, self.word(&sides[1], nodes)?];
                match mark {
                    "," => self.pair(sides, matches!(expr, Expr::Compare(..))),
                    _ => self.state.operator(mark, sides[0], sides[1]),
                }
            }
            Expr::Equal(ref sides) => {
                let (a, b) = (self.evaluate(&sides[0], nodes)?, self.evaluate(&sides[1], nodes)?);
                self.equal(a, b)?
            }
            Expr::If(ref parts) => return self.either(parts, nodes),
            Expr::Call(ref helper, ref args) => {
                let args = args.iter().map(|arg| self.evaluate(arg, nodes)).collect::<Run<_>>()?;
                return self.state.call_helper(helper.name, args);
            }
        };
        Ok(Item::Word(self.state.terms.zext(word, 64)))
    }

    /// Two numbers as one `imm`, or whether they fit.
    fn pair(&mut self, numbers: [Term; 2], is_test: bool) -> Term {
        let terms = &mut self.state.terms;
        let halves = numbers.map(|number| terms.low(number, 32));
        if !is_test {
            return terms.concat(halves[1], halves[0]);
        }
        let fit = [0, 1].map(|index| {
            let extended = terms.sext(halves[index], 64);
            terms.eq(extended, numbers[index])
        });
        terms.all(fit)
    }

    fn either(&mut self, [condition, first, second]: &[Expr; 3], nodes: &[Id]) -> Run<Item> {
        let holds = self.truth(condition, nodes)?;
        if let Some(bit) = self.state.terms.value(holds) {
            return self.evaluate(if bit != 0 { first } else { second }, nodes);
        }
        Ok(match (self.evaluate(first, nodes)?, self.evaluate(second, nodes)?) {
            (Item::Word(first), Item::Word(second)) => Item::Word(self.state.terms.ite(holds, first, second)),
            (first, second) => [second, first][usize::from(self.state.decide(holds)?)].clone(),
        })
    }

    fn equal(&mut self, a: Item, b: Item) -> Run<Term> {
        let state = &mut self.state;
        Ok(match (a, b) {
            (Item::Word(a), Item::Word(b)) => state.terms.eq(a, b),
            (Item::Type(a), Item::Type(b)) if state.are_same_type(a, b) => Term::TRUE,
            (Item::Value(a), Item::Value(b)) if state[a].identity == state[b].identity => Term::TRUE,
            (Item::Value(a), Item::Value(b)) => {
                let mut keys = [a, b].map(|id| state.terms.word(state.values[id.0].identity as i64));
                keys.sort_unstable();
                // Of two values that are one, only their own bits are said to be equal.
                let is_one = state.fact("are_one_value".into(), keys.into(), 1);
                let width = [a, b].map(|id| state.possible(state[id].ty).members().map(|ty| ty.bits()).min());
                if let Some(width @ 1..) = width[0].max(width[1]) {
                    let [a, b] = [a, b].map(|id| {
                        let word = state.part(id, 0);
                        state.terms.low(word, width.min(64))
                    });
                    let equal = state.terms.eq(a, b);
                    let follows = state.terms.implies(is_one, equal);
                    state.assume(follows)?;
                }
                is_one
            }
            _ => Term::FALSE,
        })
    }
}
