// Finding rows by any text, by a number in any column, or by their own number.

import { byId } from "dom.js";
import { openRow } from "row.js";
import { picked, pickRows, selection, unpick } from "selection.js";
import { columns, numbers, rowsWhere } from "table.js";
import { addView, turnTo } from "views.js";

const [PART, WHOLE] = [1, 2];
const box = byId("search");

// Text without case or accents.
export const folded = (text) =>
  /[^\0-\x7f]/.test(text) ? text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase() : text.toLowerCase();

export const foldedTexts = (column) => (column.folded ??= column.texts.map(folded));

// For each row, whether a phrase is PART of a cell, or the WHOLE of one.
function matches(phrase) {
  const found = new Uint8Array(numbers.length);
  const wanted = Number(/^-?\d{1,3}(,\d{3})+(\.\d*)?$/.test(phrase) ? phrase.replaceAll(",", "") : phrase);
  for (const column of columns) {
    const { texts, codes, values, rounded } = column;
    if (texts) {
      const own = Uint8Array.from(foldedTexts(column), (text) => (text === phrase ? WHOLE : +text.includes(phrase)));
      for (let row = 0; row < found.length; row++) if (codes[row] >= 0) found[row] |= own[codes[row]];
    }
    if (values && !Number.isNaN(wanted)) {
      const held = values instanceof Float32Array ? Math.fround(wanted) : rounded >= 0 ? Number(wanted.toFixed(rounded)) : wanted;
      for (let row = values.indexOf(held); row >= 0; row = values.indexOf(held, row + 1)) found[row] |= WHOLE;
    }
  }
  return found;
}

// If no cell has the phrase, the rows that have each of its words somewhere will do.
function find(phrase) {
  const rowNumber = /^(?:#|row )([\d,]+)$/.exec(phrase)?.[1].replaceAll(",", "");
  const found = matches(phrase);
  if (rowNumber) found[numbers.indexOf(Number(rowNumber))] = WHOLE;
  const words = phrase.split(/\s+/);
  if (words.length === 1 || found.some(Boolean)) return found;
  return words.slice(0, 8).map(matches).reduce((all, own) => all.map((has, row) => (has && own[row] ? PART : 0)));
}

const labelOf = () => `search for “${box.value.trim()}”`;

function search() {
  const phrase = folded(box.value.trim());
  if (!phrase) return unpick();
  const found = find(phrase);
  const first = rowsWhere((row) => found[row] >= WHOLE);
  turnTo("selection");
  pickRows(rowsWhere((row) => found[row]), { label: labelOf(), first, replace: true });
}

if (box) {
  let waiting;
  box.oninput = () => {
    clearTimeout(waiting);
    waiting = setTimeout(search); // Keys that were pressed during a search share the next one.
  };
  box.onkeydown = ({ key }) => {
    if (key !== "Enter" || !box.value.trim()) return;
    clearTimeout(waiting);
    search();
    const best = picked.first.find((row) => selection.mask[row]) ?? selection.rows[0];
    if (best !== undefined) openRow(best);
  };
  addView("search", ["selection"], () => picked.label === labelOf() || document.activeElement === box || (box.value = ""));
  setTimeout(() => columns.forEach((column) => column.texts && foldedTexts(column)));
}
