// Filters on a column's range, categories, dates or text.

import { button, byId, make } from "dom.js";
import { limits } from "colours.js";
import { classCounts } from "measures.js";
import { folded, foldedTexts } from "search.js";
import { setFilter } from "selection.js";
import { allRows, briefName, Column, columns, report, results } from "table.js";
import { count, number, shortened } from "words.js";

const MOST_LISTED = 500;
const DATE = /^\d{4}-\d\d-\d\d/;

// Each editor returns its fields, and a function that reads them as [words, test], or as nothing.
function between(type, hints, keyOf, read) {
  const [from, to] = ["from", "to"].map((name, end) =>
    make("input", { type, step: "any", placeholder: hints[end], "aria-label": name }),
  );
  const filter = () => {
    if (!from.value && !to.value) return undefined;
    const [low, high] = [from, to].map(({ value }) => (value ? read(value) : null));
    const words = !to.value
      ? `≥ ${from.value}`
      : !from.value
        ? `≤ ${to.value}`
        : `${from.value} to ${to.value}`;
    return [
      words,
      (row) => (low === null || keyOf(row) >= low) && (high === null || keyOf(row) <= high),
    ];
  };
  return [[from, " to ", to], filter];
}

function range({ values }) {
  const { least, most } = limits(values);
  const read = values instanceof Float32Array ? Math.fround : Number;
  return between("number", [number(least), number(most)], (row) => values[row], read);
}

function dates({ texts, codes }) {
  const days = texts.map((text) => text.slice(0, 10));
  return between("date", [], (row) => days[codes[row]], String);
}

function classes(column) {
  const counts = classCounts(column, allRows);
  const choices = column.classes.map((name, own) => [own, name, `${name} (${count(counts[own])})`]);
  if (column.classOf.includes(-1)) choices.push([-1, "missing", make("em", {}, "missing")]);
  const boxes = choices.map(() => make("input", { type: "checkbox" }));
  const filter = () => {
    const ticked = choices.filter((_, at) => boxes[at].checked);
    const wanted = new Uint8Array(column.classes.length + 1);
    for (const [own] of ticked) wanted[own + 1] = 1;
    const words =
      ticked.length > 3
        ? `is one of ${ticked.length}`
        : `is ${ticked.map(([, name]) => name).join(" or ")}`;
    return ticked.length ? [words, (row) => wanted[column.classOf[row] + 1]] : undefined;
  };
  return [
    [
      make(
        "div",
        { class: "choices" },
        choices.map(([, , text], at) => make("label", {}, boxes[at], text)),
      ),
    ],
    filter,
  ];
}

function containing(column) {
  const box = make("input", { type: "text", placeholder: "contains", "aria-label": "contains" });
  const filter = () => {
    const phrase = folded(box.value.trim());
    const has = foldedTexts(column).map((text) => text.includes(phrase));
    return phrase ? [`contains “${box.value.trim()}”`, (row) => has[column.codes[row]]] : undefined;
  };
  return [[box], filter];
}

function editorFor(column) {
  if (column.values) return range;
  if (column.texts.length && column.texts.every((text) => DATE.test(text))) return dates;
  return column.classes?.length <= MOST_LISTED ? classes : containing;
}

function addFilter(column) {
  const [fields, read] = editorFor(column)(column);
  const remove = () => {
    card.remove();
    setFilter(card);
    byId("add-filter").focus();
  };
  const close = button("×", remove, { "aria-label": `Remove the filter on ${column.name}` });
  const card = make(
    "fieldset",
    {},
    make("legend", { title: column.name }, shortened(briefName(column.name), 50)),
    fields,
    close,
  );
  card.oninput = () => {
    const [words, test] = read() ?? [];
    setFilter(card, test && { label: `${briefName(column.name)} ${words}`, test });
  };
  byId("filters").append(card);
  byId("clear").disabled = false;
  card.querySelector("input")?.focus();
}

if (report.has_rows) {
  const choices = [...columns, Column.ofValues("anomaly score", results.anomaly)];
  const menu = byId("add-filter");
  menu.append(
    ...choices.map(({ name }, at) => make("option", { value: at }, shortened(briefName(name), 90))),
  );
  const add = () => {
    if (menu.value) addFilter(choices[menu.value]);
    menu.value = "";
  };
  // Arrow keys change a closed menu at every step, so the keyboard confirms with Enter.
  let isStepping = false;
  menu.onkeydown = ({ key }) => (key === "Enter" ? add() : (isStepping = true));
  menu.onkeyup = menu.onpointerdown = () => (isStepping = false);
  menu.onchange = () => isStepping || add();
}
