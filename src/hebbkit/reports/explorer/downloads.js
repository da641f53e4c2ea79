// Selections as CSV files.

import { clusterOf, cut } from "clusters.js";
import { download } from "dom.js";
import { allUnits, nColumns } from "grid.js";
import { picked, selection } from "selection.js";
import { Column, columns, report, results, units } from "table.js";

const FORMULA = /^\s*[=+\-@]|^[\t\r]/;
const NUMBER =
  /^\s*[-+]?\p{Sc}?\s?([\d.,]+( \d{3})*([.,]\d+)?(e[-+]?\d+)?|inf|infinity|nan)?\s?[%\p{Sc}]?\s*$/iu;

// As in rows.csv, text that a spreadsheet would run as a formula gets a leading apostrophe.
function cell(text) {
  const safe = FORMULA.test(text) && !NUMBER.test(text) ? `'${text}` : text;
  return /[",\n\r]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

function save(name, headers, rows, cellsOf) {
  const blocks = [`${headers.map(cell).join(",")}\n`];
  for (let start = 0; start < rows.length; start += 1000) {
    const lines = Array.from(
      rows.slice(start, start + 1000),
      (row) => `${cellsOf(row).join(",")}\n`,
    );
    blocks.push(lines.join(""));
  }
  download(name, new Blob(blocks, { type: "text/csv" }));
}

// The columns of rows.csv, with the clusters and names that are shown.
export function downloadRows(rows) {
  const floats = (name) => {
    const column = Column.ofValues(name, results[name], 1);
    return (row) => column.text(row);
  };
  const added = {
    unit: (row) => units[row],
    row: (row) => Math.floor(units[row] / nColumns),
    column: (row) => (units[row] < 0 ? -1 : units[row] % nColumns),
    x: floats("x"),
    y: floats("y"),
    cluster: clusterOf,
    ...(cut.names.some(Boolean) && {
      cluster_name: (row) => cell(cut.names[clusterOf(row)] ?? ""),
    }),
    distance: floats("distance"),
    anomaly: floats("anomaly"),
  };
  const own = columns.map(
    (column) => (row) => (column.codes?.[row] >= 0 ? cell(column.text(row)) : column.text(row)),
  );
  const writers = [...own, ...Object.values(added)];
  const headers = [...report.sheet.headers, ...Object.keys(added).map((name) => `som_${name}`)];
  save("selected-rows.csv", headers, rows, (row) => writers.map((write) => write(row)));
}

export function downloadUnits() {
  const chosen = allUnits.filter(
    (unit) => selection.byUnit[unit] || (selection.isWholeUnits && picked.units.has(unit)),
  );
  save("selected-units.csv", ["som_unit", "som_cluster"], chosen, (unit) => [
    unit,
    cut.units[unit],
  ]);
}
