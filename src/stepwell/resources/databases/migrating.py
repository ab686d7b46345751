"""Brings a table in line with its definition, in the transaction that saves it."""

from collections import Counter
from dataclasses import dataclass, field

from stepwell.core.databases.cells import Cell, ColumnType, converted
from stepwell.core.databases.definition import Key
from stepwell.core.errors import Location, Problem
from stepwell.core.phrases import count
from stepwell.resources.change import Change
from stepwell.resources.databases import shape_store
from stepwell.resources.databases.shape_store import ColumnInUse
from stepwell.resources.databases.store import DuplicateKey, KeyTooLong
from stepwell.resources.databases.table_store import SQL_TYPES, Table, hold_shape
from stepwell.resources.definitions.store import Stored
from stepwell.resources.errands.store import Errand


async def migrate(
    change: Change, old: Stored | None, new: Stored, *, allow_data_loss: bool
) -> list[Problem]:
    """Create or alter the table to fit the new definition, and return the problems found.

    The caller must roll the transaction back if any of them is more than a warning.
    """
    await hold_shape(change.sql, new.name, to_change=True)
    migration = _Migration(change, Table.of(old or new), Table.of(new), allow_data_loss)
    if old is None:
        await shape_store.create(change.sql, migration.new)
        await migration.add_keys(migration.new.definition.keys)
        return migration.problems
    try:
        async with shape_store.altering(change.sql):
            await migration.run()
    except ColumnInUse as cause:
        return [Problem(("columns",), f"in PostgreSQL, {cause}. Drop that first.")]
    return migration.problems


@dataclass(frozen=True)
class _Migration:
    change: Change
    old: Table
    new: Table
    allow_data_loss: bool
    problems: list[Problem] = field(default_factory=list)

    async def run(self) -> None:
        sql, table, before, after = (
            self.change.sql,
            self.new,
            self.old.definition,
            self.new.definition,
        )
        sources = after.sources_in(before)
        retyped = [name for name in sources if after.type_of(name) != before.type_of(sources[name])]
        untouched = {name for name in sources if sources[name] == name and name not in retyped}
        kept_keys = [key for key in before.keys if key in after.keys and untouched >= set(key)]
        for key in before.keys:
            if key not in kept_keys:
                await shape_store.drop_key(sql, table, key)
        for name in before.columns:
            if name not in sources.values():
                await self._drop(name)
        await shape_store.rename(
            sql, table, {old: new for new, old in sources.items() if old != new}
        )
        for name in retyped:
            await self._retype(name, before.type_of(sources[name]))
        for name in after.columns:
            if name not in sources:
                await shape_store.add_column(sql, table, name)
        await self.add_keys([key for key in after.keys if key not in kept_keys])
        if before.file_columns:
            await Errand.RELEASE_CELL_FILES.send(self.change, table.id)

    async def add_keys(self, keys: list[Key]) -> None:
        for key in keys:
            at = ("columns", *key) if len(key) == 1 else ("unique",)
            cannot = f"({', '.join(key)}) cannot be a unique key"
            try:
                async with self.change.sql.transaction():
                    await shape_store.add_key(self.change.sql, self.new, key)
            except DuplicateKey:
                self.problems.append(Problem(at, f"{cannot}: some rows share a value. Mend them."))
            except KeyTooLong:
                self.problems.append(Problem(at, f"{cannot}: some rows' values are too long."))

    async def _drop(self, name: str) -> None:
        if lost := await shape_store.count_values(self.change.sql, self.new, name):
            advice = f'If it has a new name, give that column "renamedFrom: {name}". '
            self._report_loss(
                ("columns",), f'dropping "{name}" loses {count(lost, "value")}.', advice
            )
        await shape_store.drop_column(self.change.sql, self.new, name)

    async def _retype(self, name: str, old_type: ColumnType) -> None:
        new_type, lost = self.new.definition.type_of(name), Counter[str]()

        def convert(cell: Cell) -> Cell:
            result, is_exact = converted(cell, old_type, new_type)
            if not is_exact:
                lost["empties" if result is None else "alters"] += 1
            return result

        await shape_store.retype(self.change.sql, self.new, name, SQL_TYPES[old_type], convert)
        if lost:
            loss = " and ".join(f"{verb} {count(lost[verb], 'value')}" for verb in sorted(lost))
            self._report_loss(("columns", name, "type"), f'changing "{name}" to {new_type} {loss}.')

    def _report_loss(self, at: Location, loss: str, advice: str = "") -> None:
        if not self.allow_data_loss:
            loss += f" {advice}To go ahead, apply with --allow-data-loss (allowDataLoss=true)."
        self.problems.append(Problem(at, loss, is_warning=self.allow_data_loss))
