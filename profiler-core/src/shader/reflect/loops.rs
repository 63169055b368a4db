//! Finds what wgpu's runtime checks guard in an entry point: its loops and its computed indices.
//! Of each loop it tries to prove that it ends.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::interface::Reflection;
use crate::naga::{
    BinaryOperator as Op, Block, Expression, Function, Handle, Literal, Module, Statement,
};

/// One loop of a shader.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Loop {
    pub lines: RangeInclusive<u32>,
    /// Whether it is proved to end, whatever the data.
    pub ends: bool,
}

/// What the entry point and the functions that it calls have for the checks to guard.
#[derive(Clone, Debug, Default)]
pub(crate) struct Guarded {
    /// An outer loop comes before those inside it.
    pub loops: Vec<Loop>,
    /// Whether an array, vector or texture is indexed with a computed value.
    pub has_indices: bool,
}

pub(crate) fn guarded(shader: &Reflection) -> Guarded {
    let module = &shader.module;
    let (mut found, mut seen) = (Guarded::default(), BTreeSet::new());
    let mut functions = vec![&module.entry_points[0].function];
    while let Some(function) = functions.pop() {
        found.has_indices |= function.expressions.iter().any(|(_, expression)| {
            matches!(expression, Expression::Access { .. } | Expression::ImageLoad { .. })
        });
        visit(&function.body, &mut |statement, span| match statement {
            Statement::Call { function, .. } if seen.insert(function.index()) => {
                functions.push(&module.functions[*function]);
            }
            Statement::Loop { body, continuing, .. } => {
                let bytes = span.to_range().unwrap_or(0..0);
                found.loops.push(Loop {
                    lines: shader.line(bytes.start)..=shader.line(bytes.end),
                    ends: Prover { module, function }.ends(body, continuing).unwrap_or(false),
                });
            }
            _ => {}
        });
    }
    found
}

/// Calls `each` for every statement, however deep it lies in `block`.
fn visit<'m>(block: &'m Block, each: &mut impl FnMut(&'m Statement, crate::naga::Span)) {
    for (statement, span) in block.span_iter() {
        each(statement, *span);
        match statement {
            Statement::Block(inner) => visit(inner, each),
            Statement::If { accept: first, reject: second, .. }
            | Statement::Loop { body: first, continuing: second, .. } => {
                visit(first, each);
                visit(second, each);
            }
            Statement::Switch { cases, .. } => cases.iter().for_each(|it| visit(&it.body, each)),
            _ => {}
        }
    }
}

/// A constant integer, with the range of its type.
struct Integer {
    value: i64,
    range: RangeInclusive<i64>,
}

struct Prover<'m> {
    module: &'m Module,
    function: &'m Function,
}

impl Prover<'_> {
    fn integer(&self, handle: Handle<Expression>) -> Option<Integer> {
        let mut expression = &self.function.expressions[handle];
        while let Expression::Constant(constant) = *expression {
            expression = &self.module.global_expressions[self.module.constants[constant].init];
        }
        match *expression {
            Expression::Literal(Literal::U32(value)) => {
                Some(Integer { value: value.into(), range: 0..=u32::MAX.into() })
            }
            Expression::Literal(Literal::I32(value)) => {
                Some(Integer { value: value.into(), range: i32::MIN.into()..=i32::MAX.into() })
            }
            _ => None,
        }
    }

    /// Takes `variable OP right` apart, and gives the pointer to the local variable.
    fn operation(
        &self,
        handle: Handle<Expression>,
    ) -> Option<(Handle<Expression>, Op, Handle<Expression>)> {
        let expressions = &self.function.expressions;
        let Expression::Binary { op, left, right } = expressions[handle] else { return None };
        let Expression::Load { pointer } = expressions[left] else { return None };
        matches!(expressions[pointer], Expression::LocalVariable(_)).then_some((pointer, op, right))
    }

    /// Whether a `for` loop's counter must reach its bound. `None` for a loop of another shape.
    fn ends(&self, body: &Block, continuing: &Block) -> Option<bool> {
        let acts = |statement: &&Statement| !matches!(statement, Statement::Emit(_));
        let Statement::If { condition, reject, .. } = body.iter().find(acts)? else { return None };
        let [&Statement::Store { pointer, value }] =
            Vec::from_iter(continuing.iter().filter(acts))[..]
        else {
            return None;
        };
        let (counter, comparison, bound) = self.operation(*condition)?;
        let (stepped, step_op, step) = self.operation(value)?;
        let expressions = &self.function.expressions;
        let is_counter = |other: &Handle<Expression>| expressions[*other] == expressions[counter];
        let mut is_disturbed = false;
        visit(body, &mut |statement, _| match statement {
            Statement::Store { pointer, .. } => is_disturbed |= is_counter(pointer),
            Statement::Call { arguments, .. } => is_disturbed |= arguments.iter().any(is_counter),
            _ => {}
        });
        // A value that was loaded before the loop does not follow the counter.
        let is_fresh = |block: &Block, operation: Handle<Expression>| {
            let Expression::Binary { left, .. } = expressions[operation] else { return false };
            block.iter().any(|statement| {
                matches!(statement, Statement::Emit(range) if range.clone().any(|it| it == left))
            })
        };
        let is_counting = matches!(reject[..], [Statement::Break])
            && is_counter(&pointer)
            && is_counter(&stepped)
            && is_fresh(body, *condition)
            && is_fresh(continuing, value)
            && !is_disturbed;
        let (Integer { value: step, range }, bound) = (self.integer(step)?, self.integer(bound));
        let bound = bound.map(|bound| bound.value);
        // The last value that passes the test must not wrap around when it is stepped.
        let arrives = match (comparison, step_op) {
            (Op::Less, Op::Add) => {
                step > 0 && bound.unwrap_or(*range.end()) - 1 + step <= *range.end()
            }
            (Op::LessEqual, Op::Add) => step > 0 && bound? + step <= *range.end(),
            (Op::Greater, Op::Subtract) => {
                step > 0 && bound.unwrap_or(*range.start()) + 1 - step >= *range.start()
            }
            (Op::GreaterEqual, Op::Subtract) => step > 0 && bound? - step >= *range.start(),
            (Op::Greater, Op::ShiftRight) => (1..32).contains(&step) && bound? >= 0,
            (Op::Greater, Op::Divide) => step > 1 && bound? >= 0,
            _ => false,
        };
        Some(is_counting && arrives)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shader::reflect::read::reflect;

    fn survey(body: &str) -> Guarded {
        let source = format!(
            "const N = 16u; override M = 8u;
             @group(0) @binding(0) var<storage, read_write> n: u32;
             fn reset(p: ptr<function, u32>) {{ *p = 0u; }}
             fn unused() {{ loop {{ if n == 0u {{ break; }} }} }}
             @compute @workgroup_size(1) fn main() {{ {body} }}"
        );
        guarded(&reflect(&source, None, &Default::default()).unwrap())
    }

    #[test]
    fn only_a_loop_that_must_reach_its_bound_is_proved_to_end() {
        for (header, body, ends) in [
            ("var i = 0u; i < N; i += 4u", "", true),
            ("var i = 0u; i <= M; i++", "if n == 1u { continue; }", true),
            ("var i = 0u; i < n; i++", "n++;", true),
            ("var i = 9; i >= 0; i--", "", true),
            ("var i = n; i > 0u; i >>= 1u", "", true),
            ("var i = 0u; i < n; i += 2u", "", false),
            ("var i = 0u; i <= n; i++", "", false),
            ("var i = 0u; i <= 0xffffffffu; i++", "", false),
            ("var i = 9u; i >= 0u; i--", "", false),
            ("var i = 0u; i < N; i += 0u", "", false),
            ("var i = 0u; i < N; i++", "if n == 1u { i = 0u; }", false),
            ("var i = 0u; i < N; i++", "reset(&i);", false),
            ("var i = 0u; i < N; j++", "", false),
            ("var i = 0u; old < N; j++", "", false),
            ("; j < N; j = old + 1u", "", false),
            ("var x = 0.0; x < 1e9; x += 1.0", "", false),
        ] {
            let found = survey(&format!("var j = n; let old = j; for ({header}) {{ {body} }}"));
            assert_eq!(found.loops, [Loop { lines: 5..=5, ends }], "{header} {body}");
        }
    }

    #[test]
    fn what_the_entry_point_never_calls_is_left_out() {
        let found = survey("n = 1u;");
        assert!(found.loops.is_empty() && !found.has_indices);
        assert!(survey("var a: array<u32, 4>; n = a[n];").has_indices);
    }
}
