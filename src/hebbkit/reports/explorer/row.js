// One row: its values beside the usual ones, and the rows that are most like it.

import { clusterOf, members, titleOfCluster } from "clusters.js";
import { button, byId, deviationBar, Excerpt, headings, make } from "dom.js";
import { classCounts, measureOf, ranked, total } from "measures.js";
import { pickRows, pickUnits } from "selection.js";
import { mostLike } from "similar.js";
import {
  allRows,
  columns,
  named,
  naming,
  report,
  results,
  titleOf,
  units,
  weights,
} from "table.js";
import { cellOf, clusterCell, rowButton } from "cells.js";
import { addView, changed, turnTo } from "views.js";
import { count, number, percent, shortened } from "words.js";

export let opened = -1;

export function openRow(row) {
  opened = row;
  turnTo("row");
  changed("row");
  byId("row").scrollTop = 0;
}

function standing(row) {
  if (units[row] < 0) return ["It has no value that the map can use, so it has no unit."];
  const score = results.anomaly[row];
  const above = weights.reduce(
    (sum, weight, other) => (results.anomaly[other] > score ? sum + weight : sum),
    0,
  );
  const rank =
    above < 100
      ? `number ${count(above + 1)} among the most unusual`
      : `${percent(above / report.n_rows)} of the rows are more unusual`;
  const select = () => {
    turnTo("selection");
    pickUnits([units[row]]);
  };
  const unit = button(`unit ${units[row]}`, select, { class: "link", title: "Select this unit" });
  return [
    "It lies in ",
    unit,
    ` (the star), in ${titleOfCluster(clusterOf(row))}. Its anomaly score is ${number(score)}: ${rank}.`,
  ];
}

function commonest(column, rows) {
  const counts = classCounts(column, rows);
  const [first] = ranked(counts);
  return counts[first]
    ? `${column.classes[first]} (${percent(counts[first] / total(counts))})`
    : "";
}

// Text comes first, and then the numbers from the furthest out.
function values(row) {
  const fellows = members()[clusterOf(row)]?.rows ?? [];
  const deviations = columns.map((column) =>
    measureOf(column)?.deviations({ scaledMean: measureOf(column).scaled[row] }),
  );
  const order = ranked(
    columns.map((column, at) => (column.values ? Math.abs(deviations[at]) : 1e300)),
  );
  return someColumns.of(order).map((at) => {
    const column = columns[at];
    const measure = measureOf(column);
    const usual = (rows) =>
      measure
        ? measure.write(measure.typical(measure.summary(rows)))
        : column.classes
          ? commonest(column, rows)
          : "";
    const kind = column.values ? "number" : "wrap";
    const own = make(
      "td",
      { class: kind, title: column.values && column.text(row) },
      column.brief(row) || make("em", {}, "missing"),
    );
    const others = [fellows, allRows].map((rows) => make("td", { class: kind }, usual(rows)));
    if (!column.values && !column.classes) own.colSpan = 4;
    const name = make("th", { scope: "row" }, named(column.name));
    return own.colSpan > 1
      ? make("tr", {}, name, own)
      : make("tr", {}, name, own, others, deviationBar(deviations[at]));
  });
}

function drawSimilar(row) {
  const found = mostLike(row, 10);
  const shown = [...new Set([...naming, ...columns])].slice(0, 24);
  const line = ({ row: other, distance }) =>
    make(
      "tr",
      {},
      make("td", { class: "number" }, rowButton(other, openRow)),
      make("td", { class: "number" }, number(distance)),
      clusterCell(other),
      shown.map((column) => cellOf(column, other)),
    );
  byId("similar").replaceChildren(
    make(
      "thead",
      {},
      headings(
        "Row",
        "Distance",
        "Cluster",
        shown.map(({ name }) => named(name)),
      ),
    ),
    make("tbody", {}, found.map(line)),
  );
  byId("select-similar").onclick = () => {
    const rows = [row, ...found.map((other) => other.row)];
    turnTo("selection");
    pickRows(rows, { label: `${shortened(titleOf(row), 60)} and those most like it`, first: rows });
  };
}

function draw() {
  byId("row-title").textContent = shortened(titleOf(opened), 200);
  byId("row-standing").replaceChildren(...standing(opened));
  byId("row-reasons").replaceChildren(
    ...(report.reasons[opened] ?? []).map((reason) => make("li", {}, reason)),
  );
  byId("row-values").replaceChildren(
    headings("Column", "This row", "Usual in its cluster", "Usual in all rows", "Deviations"),
    ...values(opened),
  );
  drawSimilar(opened);
}

const someColumns = report.has_rows && new Excerpt("more-values", "columns", 40, draw);
if (report.has_rows) addView("row", ["row", "names"], draw);
