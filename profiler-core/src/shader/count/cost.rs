//! The arithmetic in one expression, as the source has it.

use naga::valid::FunctionInfo;
use naga::{BinaryOperator, Expression, Handle, MathFunction, ScalarKind, TypeInner};

use crate::timeline::{Metric, Metrics};

/// The expressions of one function, with their types.
pub(super) struct Typed<'a> {
    pub module: &'a naga::Module,
    pub function: &'a naga::Function,
    pub info: &'a FunctionInfo,
    /// For each expression, whether its value is known once the pipeline is made.
    is_fixed: Vec<bool>,
}

impl<'a> Typed<'a> {
    pub fn new(
        module: &'a naga::Module,
        function: &'a naga::Function,
        info: &'a FunctionInfo,
    ) -> Self {
        use Expression as E;
        let mut is_fixed = Vec::with_capacity(function.expressions.len());
        for (_, expression) in function.expressions.iter() {
            let fixed = |operand: &Handle<Expression>| is_fixed[operand.index()];
            is_fixed.push(match expression {
                E::Literal(_) | E::Constant(_) | E::Override(_) | E::ZeroValue(_) => true,
                E::Unary { expr, .. } | E::As { expr, .. } => fixed(expr),
                E::Splat { value, .. } => fixed(value),
                E::Compose { components, .. } => components.iter().all(fixed),
                E::Binary { left, right, .. } => fixed(left) && fixed(right),
                E::Select { condition, accept, reject } => {
                    [condition, accept, reject].into_iter().all(fixed)
                }
                E::Math { arg, arg1, arg2, arg3, .. } => {
                    fixed(arg) && [arg1, arg2, arg3].into_iter().flatten().all(fixed)
                }
                _ => false,
            });
        }
        Self { module, function, info, is_fixed }
    }

    pub fn type_of(&self, value: Handle<Expression>) -> &'a TypeInner {
        self.info[value].ty.inner_with(&self.module.types)
    }

    /// What it costs to evaluate `value` from its operands. Loads are not counted here.
    pub fn cost(&self, value: Handle<Expression>) -> Metrics {
        use Expression as E;
        let components = self.components(value);
        match self.function.expressions[value] {
            _ if self.is_fixed[value.index()] => Metrics::default(),
            E::Unary { .. } | E::Derivative { .. } => self.operations(value, components, 0),
            E::Binary { op, left, right } => self.binary(value, op, left, right),
            E::Math { fun, arg, .. } => self.math(value, fun, arg),
            #[cfg(not(wgpu_31))]
            E::As { convert: None, .. } => Metrics::default(),
            E::As { .. } | E::Select { .. } => amounts([(Metric::IntegerOps, components)]),
            E::Relational { argument, .. } => {
                amounts([(Metric::IntegerOps, self.components(argument))])
            }
            E::ImageSample { gather: Some(_), .. } => amounts([(Metric::Texels, 4)]),
            E::ImageSample { .. } | E::ImageLoad { .. } => amounts([(Metric::Texels, 1)]),
            _ => Metrics::default(),
        }
    }

    /// What it costs to exchange `value` within a subgroup, or with `combines` to reduce or scan it.
    pub fn subgroup_cost(&self, value: Handle<Expression>, combines: bool) -> Metrics {
        let components = self.components(value);
        if combines {
            self.operations(value, components, components)
        } else {
            amounts([(Metric::IntegerOps, components)])
        }
    }

    fn binary(
        &self,
        result: Handle<Expression>,
        op: BinaryOperator,
        left: Handle<Expression>,
        right: Handle<Expression>,
    ) -> Metrics {
        use TypeInner::{Matrix, Vector};
        let components = self.components(result);
        match (op, self.type_of(left), self.type_of(right)) {
            (
                BinaryOperator::Multiply,
                &Matrix { columns: terms, .. },
                Matrix { .. } | Vector { .. },
            )
            | (BinaryOperator::Multiply, &Vector { size: terms, .. }, Matrix { .. }) => {
                self.operations(result, components * (2 * terms as u64 - 1), 0)
            }
            // Compilers turn a division by a constant into a multiplication.
            (BinaryOperator::Divide | BinaryOperator::Modulo, ..)
                if !self.is_fixed[right.index()] =>
            {
                self.operations(result, components, components)
            }
            _ => self.operations(result, components, 0),
        }
    }

    fn math(
        &self,
        result: Handle<Expression>,
        function: MathFunction,
        argument: Handle<Expression>,
    ) -> Metrics {
        use MathFunction as M;
        let n = self.components(argument).max(self.components(result));
        let by_matrix = |[two, three, four]: [u64; 3]| match n {
            4 => two,
            9 => three,
            _ => four,
        };
        let (all, slow) = match function {
            M::Transpose => (0, 0),
            M::Clamp | M::Fma => (2 * n, 0),
            M::Mix | M::FaceForward => (3 * n, 0),
            M::Reflect => (4 * n, 0),
            M::SmoothStep => (9 * n, n),
            M::Dot => (2 * n - 1, 0),
            M::Dot4I8Packed | M::Dot4U8Packed => (7, 0),
            M::Cross => (9, 0),
            M::Length => (2 * n, 1),
            M::Distance | M::Normalize => (3 * n, 1),
            M::Refract => (5 * n + 7, 1),
            M::Determinant => (by_matrix([3, 14, 47]), 0),
            M::Inverse => (by_matrix([8, 42, 140]), 1),
            M::Sin | M::Cos | M::Tan | M::Sinh | M::Cosh | M::Tanh => (n, n),
            M::Asin | M::Acos | M::Atan | M::Atan2 | M::Asinh | M::Acosh | M::Atanh => (n, n),
            M::Exp | M::Exp2 | M::Log | M::Log2 | M::Pow | M::Sqrt | M::InverseSqrt => (n, n),
            _ => (n, 0),
        };
        self.operations(argument, all, slow)
    }

    /// `all` operations of the kind that suits the type of `value`. `slow` of them are slow.
    fn operations(&self, value: Handle<Expression>, all: u64, slow: u64) -> Metrics {
        let kind = self.type_of(value).scalar().map(|scalar| scalar.kind);
        let metric =
            if kind == Some(ScalarKind::Float) { Metric::Flops } else { Metric::IntegerOps };
        amounts([(metric, all), (Metric::SlowOps, slow)])
    }

    fn components(&self, value: Handle<Expression>) -> u64 {
        match *self.type_of(value) {
            TypeInner::Vector { size, .. } => size as u64,
            TypeInner::Matrix { columns, rows, .. } => columns as u64 * rows as u64,
            _ => 1,
        }
    }
}

/// The metrics of `list` that are not 0.
pub(super) fn amounts<const N: usize>(list: [(Metric, u64); N]) -> Metrics {
    list.into_iter().filter(|&(_, amount)| amount > 0).collect()
}
