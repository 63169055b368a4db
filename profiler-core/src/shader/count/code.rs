//! Appends statements on `u32` values to a function.

use naga::{
    AtomicFunction, BinaryOperator, Block, Expression, GlobalVariable, Handle, Literal, Span,
    Statement,
};

/// The value of an expression, or a pointer.
pub(super) type Operand = Handle<Expression>;

/// A block that is being written, in the function that will hold it.
pub(super) struct Code<'a> {
    pub function: &'a mut naga::Function,
    /// The type `u32`.
    word: Handle<naga::Type>,
    block: Block,
}

impl<'a> Code<'a> {
    /// Replaces the body of `function` by what `write` appends.
    pub fn write_body(
        function: &'a mut naga::Function,
        word: Handle<naga::Type>,
        write: impl FnOnce(&mut Self),
    ) {
        let mut code = Self { function, word, block: Block::new() };
        write(&mut code);
        code.function.body = code.block;
    }

    /// The statements that `write` appends, as a block of their own.
    pub fn nested(&mut self, write: impl FnOnce(&mut Self)) -> Block {
        let outer = std::mem::take(&mut self.block);
        write(self);
        std::mem::replace(&mut self.block, outer)
    }

    pub fn push(&mut self, statement: Statement) {
        self.block.push(statement, Span::UNDEFINED);
    }

    /// Adds an expression that needs no `Emit`, such as the result of a statement.
    pub fn declare(&mut self, expression: Expression) -> Operand {
        self.function.expressions.append(expression, Span::UNDEFINED)
    }

    pub fn emit(&mut self, expression: Expression) -> Operand {
        let value = self.declare(expression);
        self.push(Statement::Emit(naga::Range::new_from_bounds(value, value)));
        value
    }

    pub fn number(&mut self, number: u32) -> Operand {
        self.declare(Expression::Literal(Literal::U32(number)))
    }

    /// A pointer to `variable`.
    pub fn global(&mut self, variable: Handle<GlobalVariable>) -> Operand {
        self.declare(Expression::GlobalVariable(variable))
    }

    /// A pointer to a new variable, which holds `value` each time that this code runs.
    pub fn local(&mut self, value: Operand) -> Operand {
        self.local_of(self.word, value)
    }

    /// The same for a value of another type than `u32`.
    pub fn local_of(&mut self, ty: Handle<naga::Type>, value: Operand) -> Operand {
        let variable = naga::LocalVariable { name: None, ty, init: None };
        let variable = self.function.local_variables.append(variable, Span::UNDEFINED);
        let pointer = self.declare(Expression::LocalVariable(variable));
        self.store(pointer, value);
        pointer
    }

    pub fn load(&mut self, pointer: Operand) -> Operand {
        self.emit(Expression::Load { pointer })
    }

    pub fn load_global(&mut self, variable: Handle<GlobalVariable>) -> Operand {
        let pointer = self.global(variable);
        self.load(pointer)
    }

    pub fn store(&mut self, pointer: Operand, value: Operand) {
        self.push(Statement::Store { pointer, value });
    }

    pub fn store_global(&mut self, variable: Handle<GlobalVariable>, value: Operand) {
        let pointer = self.global(variable);
        self.store(pointer, value);
    }

    /// Adds 1 to what `pointer` points to, and returns the value before.
    pub fn increment(&mut self, pointer: Operand) -> Operand {
        let before = self.load(pointer);
        let after = self.with(before, BinaryOperator::Add, 1);
        self.store(pointer, after);
        before
    }

    pub fn member(&mut self, base: Operand, index: u32) -> Operand {
        self.emit(Expression::AccessIndex { base, index })
    }

    pub fn binary(&mut self, left: Operand, op: BinaryOperator, right: Operand) -> Operand {
        self.emit(Expression::Binary { op, left, right })
    }

    /// A binary operation whose right operand is a number.
    pub fn with(&mut self, left: Operand, op: BinaryOperator, right: u32) -> Operand {
        let right = self.number(right);
        self.binary(left, op, right)
    }

    /// `sum + value * factor`
    pub fn add_product(&mut self, sum: Operand, value: Operand, factor: u32) -> Operand {
        let product = self.with(value, BinaryOperator::Multiply, factor);
        self.binary(sum, BinaryOperator::Add, product)
    }

    pub fn select(&mut self, condition: Operand, accept: Operand, reject: Operand) -> Operand {
        self.emit(Expression::Select { condition, accept, reject })
    }

    /// Converts a scalar of any type to `u32`.
    pub fn convert(&mut self, expr: Operand) -> Operand {
        #[cfg(wgpu_31)]
        let conversion = Expression::As { expr, target: naga::Scalar::U32 };
        #[cfg(not(wgpu_31))]
        let conversion = Expression::As { expr, kind: naga::ScalarKind::Uint, convert: Some(4) };
        self.emit(conversion)
    }

    /// Returns the value before the operation.
    pub fn atomic(&mut self, pointer: Operand, fun: AtomicFunction, value: Operand) -> Operand {
        let result = self.declare(Expression::AtomicResult { ty: self.word, comparison: false });
        self.push(Statement::Atomic { pointer, fun, value, result: Some(result) });
        result
    }

    /// The position of the lowest bit that is set.
    pub fn lowest_bit(&mut self, arg: Operand) -> Operand {
        let fun = naga::MathFunction::FirstTrailingBit;
        self.emit(Expression::Math { fun, arg, arg1: None, arg2: None, arg3: None })
    }

    /// Runs what `write` appends until it breaks.
    pub fn repeat(&mut self, write: impl FnOnce(&mut Self)) {
        let body = self.nested(write);
        self.push(Statement::Loop { body, continuing: Block::new(), break_if: None });
    }

    pub fn break_if_equal(&mut self, value: Operand, number: u32) {
        let is_equal = self.with(value, BinaryOperator::Equal, number);
        self.when(is_equal, |code| code.push(Statement::Break));
    }

    /// Runs what `write` appends only where `condition` holds.
    pub fn when(&mut self, condition: Operand, write: impl FnOnce(&mut Self)) {
        let accept = self.nested(write);
        self.push(Statement::If { condition, accept, reject: Block::new() });
    }
}
