"""Turn the nodes of a formula into variables, given a panel and the user's `env`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from tslm import data
from tslm.data.arrays import distinct
from tslm.errors import FormulaError, suggest
from tslm.formula.call import Call
from tslm.formula.constants import TIME_WRAPPERS, constant, is_number
from tslm.formula.formula import unknown_function
from tslm.formula.history import sheets_of
from tslm.formula.operations import OPERATIONS
from tslm.formula.sheet import learn_variables
from tslm.formula.terms import TERMS
from tslm.formula.terms.column import Column, Constant
from tslm.formula.terms.elementwise import Elementwise, UserFunction
from tslm.formula.terms.factor import Factor, IsLevel, level_text
from tslm.formula.terms.lag import Lag
from tslm.formula.tree import Node, error_in
from tslm.formula.variable import Variable

_LEVEL_TESTS = (("==",), ("!=",), ("%in%",))


class Scope:
    """What is known while one formula is bound to one panel."""

    def __init__(
        self, text: str, panel: data.Panel, env: Mapping[str, Any], response: str, intercept: bool
    ) -> None:
        self.text = text
        self.panel = panel
        self.env = env
        self.response = response
        self.intercept = intercept
        self._is_looking_back = False

    def error(self, node: Node, message: str) -> FormulaError:
        """Return an error that points at a node."""
        return error_in(self.text, node, message)

    @property
    def step_range(self) -> tuple[int, int]:
        """The first and last step of any series."""
        return int(self.panel.first.min()), int(self.panel.last.max())

    @contextmanager
    def looking_back(self) -> Iterator[None]:
        """Bind a lagged expression, which also reads the rows that have no response."""
        outer, self._is_looking_back = self._is_looking_back, True
        try:
            yield
        finally:
            self._is_looking_back = outer

    def _observed_rows(self) -> np.ndarray | None:
        """Return the flat rows that can teach a level, or None for all. R ignores the rest too."""
        is_used = None
        if not self._is_looking_back and self.response in self.panel.columns:
            y = self.panel.column(self.response)
            is_missing = y.codes < 0 if isinstance(y, data.Factor) else np.isnan(y)
            is_used = ~is_missing if is_missing.any() and not is_missing.all() else None
        return is_used

    def _own(self, flat: np.ndarray, is_used: np.ndarray | None) -> np.ndarray:
        """Return the values of used rows, of which a view may hold only some."""
        if self.panel.is_whole:
            return flat if is_used is None else flat[is_used]
        edges = [
            np.bincount(x, minlength=len(flat) + 1) for x in (self.panel.starts, self.panel.stops)
        ]
        is_held = np.cumsum(edges[0] - edges[1])[:-1] > 0
        return flat[is_held if is_used is None else is_held & is_used]

    def observed_steps(self) -> np.ndarray:
        """Return the distinct steps at which some series has a response."""
        rows = self._observed_rows()
        if rows is None:
            return self.panel.distinct_steps()
        return distinct(self._own(self.panel.steps, rows))

    def values_by_block(self, variable: Variable, observed_only: bool = False) -> list[np.ndarray]:
        """Return a variable's values over the whole panel, in flat pieces."""
        rows = self._observed_rows() if observed_only else None
        if isinstance(variable, Column) and variable.numbers is None:
            values = np.asarray(self.panel.column(variable.name))
            return [self._own(values, rows)]
        pieces = []
        for sheet in sheets_of(self.panel):
            values = variable.columns(sheet, learn_variables([variable], sheet))[0]
            counts = sheet.present if rows is None else sheet.grid.gather(rows, False)
            values, counts = np.broadcast_arrays(values, counts)
            pieces.append(values[counts])
        return pieces

    def constant(self, node: Node) -> Any:
        """Return the value of a node that must not depend on the data."""
        return constant(self.text, node, self.env)

    def variable(self, node: Node) -> Variable:
        """Bind a node, which may give several columns or be a factor."""
        if node.kind == "name":
            return self._named(node)
        if node.kind == "call":
            return self._called(node)
        if node.kind == "group":
            return self.variable(node.args[0])
        if node.kind == "dot":
            raise self.error(node, "`.` stands for other columns only among the terms.")
        if self._is_constant(node):
            return self._number(node)
        if node.marks in _LEVEL_TESTS and (test := self._level_test(node)):
            return test
        operations = node.marks or ("unary" + node.value,)
        for operation in operations:
            if operation not in OPERATIONS:
                advice = "It goes with constants, as in lag(x, 1:3) or I(x %in% c(1, 2))."
                raise self.error(node, f"`{operation}` cannot be used here. {advice}")
        return Elementwise(node.label, tuple(map(self.numeric, node.args)), operations)

    def numeric(self, node: Node) -> Variable:
        """Bind a node that must be one column of numbers. True counts as 1."""
        variable = self.variable(node)
        if variable.factor is not None:
            variable = self._as_numbers(node, variable)
        if len(variable.names) != 1:
            count = len(variable.names)
            raise self.error(node, f"{node.label} gives {count} columns, but one is needed here.")
        return variable

    def _as_numbers(self, node: Node, variable: Variable) -> Variable:
        source = variable.inputs[0] if variable.inputs else None
        if isinstance(variable, Lag) and source:
            return replace(variable, inputs=(self._as_numbers(node, source),))
        if isinstance(source, Column) and source.numbers is not None:
            return source
        advice = 'Test for a level, as in I(f == "a"), or cross it with a term, as in f:x.'
        if isinstance(source, Column) and source.name == self.response:
            advice = "The response must hold numbers, or True and False."
        raise self.error(node, f"{node.label} holds categories, but numbers are needed. {advice}")

    def is_column(self, name: str) -> bool:
        """Return whether the panel can give a name's values."""
        panel = self.panel
        return name in panel.columns or name in panel.keys or name == panel.layout.time_name

    def is_known(self, name: str) -> bool:
        """Return whether the user's frame has a name, whether or not the panel took it."""
        return name in self.panel.layout.available

    def _is_constant(self, node: Node) -> bool:
        if node.kind == "name":
            is_given = node.value in self.env or node.value == "pi"
            return is_given and not self.is_known(node.value)
        if node.kind == "call" and node.value in ("c", *TIME_WRAPPERS):
            return True
        if node.kind == "call" and (node.value in self.env or node.value not in OPERATIONS):
            return False
        return node.kind != "dot" and all(map(self._is_constant, node.args))

    def _number(self, node: Node) -> Constant:
        value = self.constant(node)
        if not isinstance(value, int | float):
            advice = "Values that vary by row belong in a column of the data."
            raise self.error(node, f"{node.label} must be one number here. {advice}")
        return Constant(node.label, (), float(value))

    def unknown_name(self, node: Node) -> FormulaError:
        """Return the error for a name that is neither a column nor in `env`."""
        name = node.value
        near = suggest(name, [*self.panel.layout.available, *self.env])
        if self.is_known(name):
            return self.error(node, f"The column {name!r} was not read with these data.")
        if name in TERMS or callable(self.env.get(name)):
            near = f" For the function, write {name}(...)."
        return self.error(node, f"The data have no column {name!r}.{near}")

    def _named(self, node: Node) -> Variable:
        name = node.value
        in_env = name in self.env and not callable(self.env[name])
        if in_env and self.is_known(name):
            raise self.error(node, f"{name!r} is both a column and in env. Rename one of them.")
        if not self.is_column(name):
            if in_env or name == "pi":
                return self._number(node)
            raise self.unknown_name(node)
        stored = self.panel.column(name)
        if not isinstance(stored, data.Factor):
            return Column(node.label, (), name)
        labels = tuple(map(level_text, stored.levels))
        is_numeric = all(isinstance(level, int | float | np.number) for level in stored.levels)
        numbers = tuple(map(float, stored.levels)) if is_numeric or stored.is_boolean else None
        if name == self.response and numbers is not None:
            return Column(node.label, (), name, numbers)  # its forecasts need not be levels
        levels = labels
        if not stored.is_boolean:
            codes = self._own(stored.codes, self._observed_rows())
            counts = np.bincount(codes.astype(np.intp) + 1, minlength=len(labels) + 1)[1:]
            levels = tuple(labels[i] for i in np.flatnonzero(counts))
        if not levels:
            raise self.error(node, f"Column {name!r} has no values.")
        return Factor(
            node.label, (Column(node.label, (), name, numbers),), name, levels, True, labels
        )

    def _called(self, node: Node) -> Variable:
        if callable(self.env.get(node.value)):
            return self._user_function(node)
        if self._is_constant(node):
            return self._number(node)
        if node.value not in TERMS:
            raise unknown_function(self.text, node, self.env)
        term = TERMS[node.value]
        return term.bind(Call(self, node, term))

    def _user_function(self, node: Node) -> Variable:
        inputs: list[Variable] = []
        arguments = []
        for keyword, arg in zip(node.marks, node.args, strict=True):
            is_data = not self._is_constant(arg)
            arguments.append((keyword, is_data, len(inputs) if is_data else self.constant(arg)))
            inputs += [self.numeric(arg)] if is_data else []
        if not inputs:
            raise self.error(node, f"{node.value}() needs a column or a term among its arguments.")
        function = {node.value: self.env[node.value]}
        variable = UserFunction(node.label, tuple(inputs), function, tuple(arguments))
        sheet = next(sheets_of(self.panel))
        variable.check_elementwise(sheet, learn_variables(inputs, sheet))
        return variable

    def _level_test(self, node: Node) -> Variable | None:
        """Bind `f == "a"`, `f != "a"` or `x %in% c(...)`, or return None for other comparisons."""
        subject, given = node.args
        is_membership = node.marks == ("%in%",)
        if self._is_constant(subject) and not is_membership:
            subject, given = given, subject
        if not self._is_constant(given):
            return None
        value = self.constant(given)
        if not (is_membership or isinstance(value, str)):
            return None
        values, x = value if isinstance(value, tuple) else (value,), self.variable(subject)
        factor = x.factor
        if factor is None and all(map(is_number, values)):
            factor = x = Factor(subject.label, (self.numeric(subject),), "", (), True, None)
        elif factor is None or len(x.names) > len(factor.levels):
            raise self.error(subject, f"{subject.label} is not one factor, so it has no levels.")
        wanted = tuple(map(level_text, values))
        for label in wanted if factor.levels else ():
            if label not in factor.levels:
                near = suggest(label, factor.levels)
                raise self.error(given, f"{subject.label} has no level {label!r}.{near}")
        return IsLevel(node.label, (x,), wanted, node.marks == ("!=",))
