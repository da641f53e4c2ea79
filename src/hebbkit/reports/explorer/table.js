// The rows that the page holds. A row is known by its place among them, from 0.

import { byId, make } from "dom.js";
import { unpackEach, unpackNumbers, unpackTexts, unpackWhole } from "unpacking.js";

export const report = JSON.parse(byId("data").textContent);
byId("data").remove();

const briefs = new Map(report.briefs);

// A column's or feature's name without the words that it shares with others, and the same as an
// element whose tooltip has the whole name.
export const briefName = (name) => briefs.get(name) ?? name;
export const named = (name) =>
  briefs.has(name) ? make("span", { title: name }, briefs.get(name)) : name;

// A quantity has `values`, a category has `classes`, and any column may have `texts`.
export class Column {
  static async unpack({ values, texts, codes, class_of_text: classOfText, ...about }) {
    const column = Object.assign(new Column(), about);
    if (values) column.values = await unpackNumbers(values);
    if (texts) {
      let next = 0;
      column.texts = await unpackTexts(texts);
      column.codes = (await unpackWhole(codes)).map((code) => (code ? code - 2 : next++));
    }
    if (classOfText)
      column.classOf = column.codes.map((code) => (code < 0 ? -1 : classOfText[code]));
    return column;
  }

  static ofValues(name, values, decimals = 0) {
    return Object.assign(new Column(), { name, values, decimals });
  }

  // The cell as it was written.
  text(row) {
    if (this.codes?.[row] >= 0) return this.texts[this.codes[row]];
    const value = this.values?.[row] ?? NaN;
    if (Number.isNaN(value)) return "";
    const text = String(this.values instanceof Float32Array ? withFewestDigits(value) : value);
    const isShort =
      this.decimals && !text.includes("e") && (text.split(".")[1] ?? "").length < this.decimals;
    return isShort ? Number(text).toFixed(this.decimals) : text;
  }

  // The same, without more decimals than anyone reads.
  brief(row) {
    const text = this.text(row);
    if (this.codes?.[row] >= 0 || !/\.\d{8}/.test(text)) return text;
    const value = this.values[row];
    return String(Number(Math.abs(value) < 1 ? value.toPrecision(6) : value.toFixed(6)));
  }
}

function withFewestDigits(single) {
  for (let digits = 6; digits < 9; digits++) {
    const value = Number(single.toPrecision(digits));
    if (Math.fround(value) === single) return value;
  }
  return Number(single.toPrecision(9));
}

export const columns = await Promise.all(report.sheet.columns.map(Column.unpack));
export const results = await unpackEach(report.sheet.results);
export const units = new Int32Array(results.unit);
export const hits = await unpackNumbers(report.cells.hits);
export const unusual = await unpackWhole(report.unusual);
export const allRows = units.map((_, row) => row);
export const naming = report.naming.map((name) => columns.find((column) => column.name === name));
export const categories = columns.filter((column) => column.classes?.length);

// Each row's number in the table, from 1.
export const numbers = await unpackNumbers(report.sheet.steps);
for (let row = 1; row < numbers.length; row++) numbers[row] += numbers[row - 1];

// How many of the table's rows each one stands for. Those of a unit add up to its hits.
export const weights = weigh();

// An unusual row stands for itself, unless its unit has no other row in the sample.
function weigh() {
  const unplaced = report.n_rows - hits.reduce((a, b) => a + b);
  const sizes = Float64Array.of(unplaced, ...hits);
  const [held, odd] = [units, unusual.map((row) => units[row])].map((some) => {
    const counts = new Float64Array(sizes.length);
    for (const unit of some) counts[unit + 1]++;
    return counts;
  });
  const shares = sizes.map((size, at) => (size - odd[at]) / (held[at] - odd[at]));
  const found = new Float64Array(units).map((unit) => shares[unit + 1]);
  for (const row of unusual) {
    const at = units[row] + 1;
    found[row] = held[at] > odd[at] ? 1 : sizes[at] / odd[at];
  }
  return found;
}

// The rows for which a test holds.
export function rowsWhere(test) {
  const found = new Int32Array(units.length);
  let length = 0;
  for (let row = 0; row < found.length; row++) if (test(row)) found[length++] = row;
  return found.subarray(0, length);
}

export function titleOf(row) {
  const names = naming.map((column) => column.text(row)).filter(Boolean);
  return `Row ${numbers[row].toLocaleString("en")}${names.length ? ": " : ""}${names.join(", ")}`;
}
