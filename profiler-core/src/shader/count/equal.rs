//! Finds the indices that are equal, so that accesses like `data[at]` and `data[at + 1]` need only
//! one record. Each record makes a shader slower to compile and to run.

use std::collections::{BTreeMap, HashMap};

use naga::{AddressSpace, BinaryOperator, Block, Expression, Handle, Literal, Statement};

use super::cost::Typed;

/// The equal expressions of one function.
pub(super) struct Equalities<'a> {
    typed: &'a Typed<'a>,
    firsts: BTreeMap<Handle<Expression>, Handle<Expression>>,
    known: HashMap<Recipe, Handle<Expression>>,
    /// Grows wherever one of the invocation's own variables may change.
    epoch: u32,
}

/// Two expressions with the same recipe have the same value within one round of a loop.
#[derive(PartialEq, Eq, Hash)]
enum Recipe {
    Number(u32),
    Global(Handle<naga::GlobalVariable>),
    Member(Handle<Expression>, u32),
    Binary(BinaryOperator, Handle<Expression>, Handle<Expression>),
    Load { pointer: Handle<Expression>, epoch: u32 },
}

impl<'a> Equalities<'a> {
    pub fn new(typed: &'a Typed<'a>) -> Self {
        let mut equalities =
            Self { typed, firsts: BTreeMap::new(), known: HashMap::new(), epoch: 0 };
        for (value, expression) in typed.function.expressions.iter() {
            if expression.needs_pre_emit() {
                equalities.note(value);
            }
        }
        equalities.block(&typed.function.body);
        equalities
    }

    /// The first expression that is known to equal `value`.
    pub fn first(&self, value: Handle<Expression>) -> Handle<Expression> {
        self.firsts.get(&value).copied().unwrap_or(value)
    }

    /// Splits `index + 3` into `index` and 3. The constant wraps if it is negative.
    pub fn split_constant(&self, sum: Handle<Expression>) -> (Handle<Expression>, u32) {
        let Expression::Binary { op, left, right } = self.typed.function.expressions[sum] else {
            return (sum, 0);
        };
        let constant = match (op, self.number(right)) {
            (BinaryOperator::Add, Some(number)) => number,
            (BinaryOperator::Subtract, Some(number)) => number.wrapping_neg(),
            _ => return (sum, 0),
        };
        let (value, more) = self.split_constant(left);
        (value, constant.wrapping_add(more))
    }

    fn number(&self, value: Handle<Expression>) -> Option<u32> {
        let module = self.typed.module;
        let expression = match self.typed.function.expressions[value] {
            Expression::Constant(item) => &module.global_expressions[module.constants[item].init],
            ref expression => expression,
        };
        match *expression {
            Expression::Literal(Literal::U32(number)) => Some(number),
            Expression::Literal(Literal::I32(number)) => Some(number.cast_unsigned()),
            _ => None,
        }
    }

    fn block(&mut self, block: &Block) {
        for statement in block {
            match statement {
                Statement::Emit(range) => range.clone().for_each(|value| self.note(value)),
                Statement::Block(block) => self.block(block),
                Statement::If { accept, reject, .. } => {
                    self.block(accept);
                    self.block(reject);
                }
                Statement::Switch { cases, .. } => cases.iter().for_each(|c| self.block(&c.body)),
                Statement::Loop { body, continuing, .. } => {
                    self.epoch += 1;
                    self.block(body);
                    self.block(continuing);
                }
                Statement::Store { pointer, .. } => self.epoch += u32::from(self.is_own(*pointer)),
                Statement::Call { .. } => self.epoch += 1,
                _ => {}
            }
        }
    }

    fn note(&mut self, value: Handle<Expression>) {
        let recipe = match self.typed.function.expressions[value] {
            Expression::GlobalVariable(variable) => Some(Recipe::Global(variable)),
            Expression::AccessIndex { base, index } => {
                Some(Recipe::Member(self.first(base), index))
            }
            Expression::Binary { op, left, right } => {
                Some(Recipe::Binary(op, self.first(left), self.first(right)))
            }
            Expression::Load { pointer } => {
                let space = self.typed.type_of(pointer).pointer_space();
                let is_constant =
                    matches!(space, Some(AddressSpace::Uniform | AddressSpace::Immediate));
                let epoch = is_constant.then_some(0).or(self.is_own(pointer).then_some(self.epoch));
                epoch.map(|epoch| Recipe::Load { pointer: self.first(pointer), epoch })
            }
            _ => self.number(value).map(Recipe::Number),
        };
        if let Some(recipe) = recipe {
            self.firsts.insert(value, *self.known.entry(recipe).or_insert(value));
        }
    }

    /// Whether `pointer` points to a variable that no other invocation can change.
    fn is_own(&self, pointer: Handle<Expression>) -> bool {
        let space = self.typed.type_of(pointer).pointer_space();
        matches!(space, Some(AddressSpace::Function | AddressSpace::Private))
    }
}
