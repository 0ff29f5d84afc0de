"""What a person leaves to the reader: the unit beside a number, and the year of a date."""

from .dates import with_the_year, year_in
from .layout import Table
from .sql import quoted
from .units import by_unit


def fill_in(table: Table, file_name: str) -> dict[str, str]:
    """Rewrites such columns so that they can be typed. Returns what a result must say of each."""
    said, year = {}, year_in(f"{file_name}\n{table.title}")
    for n, name in enumerate(list(table.names)):
        cells = [row[n] for row in table.rows]
        if year and (dated := with_the_year(cells, year)):
            cells, said[name] = dated, f"{quoted(name)} gives no year, so it is taken to be {year}."
        elif len(units := by_unit(cells, name)) == 1:
            unit, cells = units.popitem()
            said[name] = f"{quoted(name)} is in {unit}." * (unit != name)
        elif units and not any(f"{name}_{unit}" in table.names for unit in units):
            table.names += [f"{name}_{unit}" for unit in units]
            said |= {f"{name}_{unit}": f"{quoted(name)} mixes {' and '.join(units)}." for unit in units}
            for row, *numbers in zip(table.rows, *units.values(), strict=True):
                row += numbers
        for row, cell in zip(table.rows, cells, strict=True):
            row[n] = cell
    return said
