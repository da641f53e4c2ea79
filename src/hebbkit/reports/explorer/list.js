// The selected rows, in a table that sorts and turns pages.

import { cellOf, clusterCell, rowButton } from "cells.js";
import { clusterOf } from "clusters.js";
import { button, byId, Excerpt, make } from "dom.js";
import { openRow } from "row.js";
import { picked, selection } from "selection.js";
import { allRows, Column, columns, named, naming, numbers, report, results, units } from "table.js";
import { addView } from "views.js";
import { count, number } from "words.js";

const collator = new Intl.Collator("en", { numeric: true, sensitivity: "base" });
const rowNumber = Column.ofValues("Row", numbers);
const cluster = { name: "Cluster" };
const unit = Column.ofValues("Unit", units);
const anomaly = Object.assign(Column.ofValues("Anomaly", results.anomaly), {
  brief: (row) => number(results.anomaly[row]),
});
const others = columns.filter((column) => !naming.includes(column));

let sorting = null;
let page = 0;
let listed = allRows;

// A number for each row that sorts as its cell does, or NaN if that is empty.
function keysOf(column) {
  if (column === cluster) return allRows.map(clusterOf);
  if (column.values) return column.values;
  const { texts, codes } = column;
  const values = texts.map(Number);
  const areNumbers = values.every((value) => Math.abs(value) < 2 ** 53);
  const order = [...texts.keys()].sort((a, b) =>
    areNumbers ? values[a] - values[b] : collator.compare(texts[a], texts[b]),
  );
  const ranks = new Float64Array(texts.length);
  order.forEach((code, rank) => (ranks[code] = rank));
  return Float64Array.from(codes, (code) => ranks[code] ?? NaN);
}

// All the rows in the order of a column, with empty cells last either way.
function sorted({ column, sign }) {
  const keys = keysOf(column);
  const known = allRows.filter((row) => !Number.isNaN(keys[row]));
  known.sort((a, b) => sign * (keys[a] - keys[b]) || a - b);
  const order = new Int32Array(allRows.length);
  order.set(known);
  order.set(
    allRows.filter((row) => Number.isNaN(keys[row])),
    known.length,
  );
  return order;
}

function selectedAmong(rows, skipped) {
  const { mask } = selection;
  const found = new Int32Array(rows.length);
  let length = 0;
  for (let at = 0; at < rows.length; at++)
    if (mask[rows[at]] && !skipped?.[rows[at]]) found[length++] = rows[at];
  return found.subarray(0, length);
}

// The selected rows, in the order in which they are listed.
export function listedRows() {
  if (sorting) return selectedAmong((sorting.order ??= sorted(sorting)));
  const first = selectedAmong(picked.first);
  const isFirst = new Uint8Array(allRows.length);
  for (const row of first) isFirst[row] = 1;
  const rows = new Int32Array(selection.rows.length);
  rows.set(first);
  rows.set(selectedAmong(selection.rows, isFirst), first.length);
  return rows;
}

function heading(column, place) {
  const sign = sorting?.column === column ? sorting.sign : 0;
  const sort = () => {
    sorting = sign < 0 ? null : { column, sign: sign ? -1 : 1 };
    relist();
    byId("rows").querySelectorAll("th button")[place].focus();
  };
  const attributes = {
    scope: "col",
    class: column.values && "number",
    "aria-sort": { 1: "ascending", "-1": "descending" }[sign],
  };
  return make("th", attributes, button(named(column.name), sort, { class: "plain" }));
}

function cell(column, row) {
  if (column === rowNumber) return make("td", { class: "number" }, rowButton(row, openRow));
  return column === cluster ? clusterCell(row) : cellOf(column, row);
}

function drawPage() {
  const size = Number(byId("page-size").value);
  const shown = [rowNumber, ...naming, cluster, unit, anomaly, ...width.of(others)];
  const rows = [...listed.subarray(page * size, (page + 1) * size)];
  byId("rows").replaceChildren(
    make("thead", {}, make("tr", {}, shown.map(heading))),
    make(
      "tbody",
      {},
      rows.map((row) =>
        make(
          "tr",
          {},
          shown.map((column) => cell(column, row)),
        ),
      ),
    ),
  );
  const place = rows.length
    ? `${count(page * size + 1)}–${count(page * size + rows.length)} of ${count(listed.length)}`
    : "No rows";
  byId("page-place").textContent = place + (report.is_sample ? " in this page's sample" : "");
  byId("previous").disabled = page === 0;
  byId("next").disabled = (page + 1) * size >= listed.length;
}

function relist() {
  listed = listedRows();
  turnPage(0);
}

function turnPage(to) {
  page = to;
  drawPage();
}

const width = report.has_rows && new Excerpt("more-columns", "columns", 40, drawPage);
if (report.has_rows) {
  byId("previous").onclick = () => turnPage(page - 1);
  byId("next").onclick = () => turnPage(page + 1);
  byId("page-size").onchange = () => turnPage(0);
  addView("rows", ["cut"], () => {
    if (sorting?.column === cluster) sorting.order = null;
  });
  addView("rows", ["selection", "names"], relist);
}
