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
  /[^\0-\x7f]/.test(text)
    ? text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase()
    : text.toLowerCase();

export const foldedTexts = (column) => (column.folded ??= column.texts.map(folded));

function markTexts(found, texts, codes, phrase) {
  const own = new Uint8Array(texts.length + 1);
  for (let code = 0; code < texts.length; code++) {
    if (texts[code].includes(phrase))
      own[code + 1] = texts[code].length === phrase.length ? WHOLE : PART;
  }
  for (let row = 0; row < found.length; row++) found[row] |= own[codes[row] + 1];
}

function markValues(found, values, wanted) {
  for (let row = 0; row < found.length; row++) if (values[row] === wanted) found[row] |= WHOLE;
}

// For each row, whether a phrase is PART of a cell, or the WHOLE of one.
function matches(phrase) {
  const found = new Uint8Array(numbers.length);
  const wanted = Number(
    /^-?\d{1,3}(,\d{3})+(\.\d*)?$/.test(phrase) ? phrase.replaceAll(",", "") : phrase,
  );
  for (const column of columns) {
    const { texts, codes, values, rounded } = column;
    if (texts) {
      markTexts(found, foldedTexts(column), codes, phrase);
    }
    if (values && !Number.isNaN(wanted)) {
      const held =
        values instanceof Float32Array
          ? Math.fround(wanted)
          : rounded >= 0
            ? Number(wanted.toFixed(rounded))
            : wanted;
      markValues(found, values, held);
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
  if (words.length === 1 || rowsWhere((row) => found[row]).length) return found;
  return words
    .slice(0, 8)
    .map(matches)
    .reduce((all, own) => all.map((has, row) => (has && own[row] ? PART : 0)));
}

const labelOf = () => `search for “${box.value.trim()}”`;

function search() {
  const phrase = folded(box.value.trim());
  if (!phrase) return unpick();
  const found = find(phrase);
  const first = rowsWhere((row) => found[row] >= WHOLE);
  turnTo("selection");
  pickRows(
    rowsWhere((row) => found[row]),
    { label: labelOf(), first, replace: true },
  );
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
  addView("search", ["selection"], () => {
    if (picked.label !== labelOf() && document.activeElement !== box) box.value = "";
  });
  setTimeout(() => columns.forEach((column) => column.texts && foldedTexts(column)));
}
