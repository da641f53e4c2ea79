// What is selected: the rows that were picked, or else all, that pass every filter.

import { byId } from "dom.js";
import { allRows, hits, report, rowsWhere, units, weights } from "table.js";
import { changed, isShown, turnTo } from "views.js";
import { count, counted, percent } from "words.js";

const nothing = () => ({ label: "", units: new Set(), rows: null, first: [] });

// Whole `units` and single `rows`, as a mask. Those that are `first` lead the list of rows.
export let picked = nothing();
export let selection;
const filters = new Map();

function update() {
  const tests = [...filters.values()].map(({ test }) => test);
  if (picked.label) {
    const hasUnit = new Uint8Array(hits.length + 1);
    for (const unit of picked.units) hasUnit[unit + 1] = 1;
    const single = picked.rows;
    tests.unshift((row) => hasUnit[units[row] + 1] || (single && single[row]));
  }
  const mask = new Uint8Array(units.length).fill(1);
  for (const test of tests) {
    for (let row = 0; row < mask.length; row++) if (mask[row] && !test(row)) mask[row] = 0;
  }
  const rows = tests.length ? rowsWhere((row) => mask[row]) : allRows;
  const byUnit = new Float64Array(hits.length);
  let size = 0;
  for (let at = 0; at < rows.length; at++) {
    size += weights[rows[at]];
    if (units[rows[at]] >= 0) byUnit[units[rows[at]]] += weights[rows[at]];
  }
  const labels = [picked.label, ...[...filters.values()].map(({ label }) => label)];
  selection = {
    exists: tests.length > 0,
    isWholeUnits: !picked.rows && !filters.size,
    label: labels.filter(Boolean).join("; "),
    rows,
    mask,
    size,
    byUnit,
  };
}

function announce() {
  update();
  if (selection.exists && isShown("summary")) turnTo("selection");
  changed("selection");
}

const isAdding = (shift) => (shift || byId("adding").checked) && Boolean(picked.label);

// Picks units. When adding, units that are all picked already are taken out instead.
export function pickUnits(chosen, { shift = false, label = "" } = {}) {
  const adding = isAdding(shift);
  const isRemoving = adding && chosen.length > 0 && chosen.every((unit) => picked.units.has(unit));
  if (!adding) picked = nothing();
  for (const unit of chosen) picked.units[isRemoving ? "delete" : "add"](unit);
  picked.label = (!adding && label) || describe();
  announce();
}

export function pickRows(chosen, { shift = false, label, first = [], replace = false }) {
  const adding = !replace && isAdding(shift);
  if (!adding) picked = nothing();
  picked.rows ??= new Uint8Array(units.length);
  for (let at = 0; at < chosen.length; at++) picked.rows[chosen[at]] = 1;
  picked.first = first;
  picked.label = adding ? describe() : label;
  announce();
}

function describe() {
  const { size } = picked.units;
  const whole = size === 1 ? `unit ${[...picked.units]}` : size ? counted(size, "unit") : "";
  return [whole, picked.rows && "chosen rows"].filter(Boolean).join(" and ");
}

// Sets the filter that belongs to an owner, as {label, test}, or removes it.
export function setFilter(owner, filter) {
  if (filter) filters.set(owner, filter);
  else filters.delete(owner);
  announce();
}

export function unpick() {
  picked = nothing();
  announce();
}

export function clearSelection() {
  filters.clear();
  unpick();
}

// How many rows are selected, and by what.
export function inWords() {
  const { exists, isWholeUnits, label, size, rows } = selection;
  if (!exists) return "Nothing selected";
  const isSampled = report.is_sample && !isWholeUnits;
  if (isSampled && !rows.length) return `No row of the sample: ${label}`;
  const about = count(Number(size.toPrecision(3)));
  const isEstimate = isSampled && Math.round(size) !== rows.length;
  const amount = isEstimate
    ? `${counted(rows.length, "row")} of the sample, for about ${about}`
    : counted(size, "row");
  return `${amount}${rows.length ? ` (${percent(size / report.n_rows)})` : ""}: ${label}`;
}

update();
